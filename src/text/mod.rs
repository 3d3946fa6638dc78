//! String kernels.

pub mod masks;
pub mod whitespace;
