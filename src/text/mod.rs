//! String kernels.

pub mod whitespace;
