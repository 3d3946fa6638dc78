//! String kernels.

pub mod masks;
pub mod number;
pub mod split;
pub mod whitespace;
