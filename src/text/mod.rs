//! String kernels.

pub mod case;
pub mod decimal;
pub mod masks;
pub mod number;
pub mod split;
pub mod whitespace;
