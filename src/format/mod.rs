//! File formats. Each takes bytes cut anywhere and gives the same rows.

mod decompress;
mod lines;
mod zstd;

use crate::column::Chunk;
use crate::error::Result;
pub use decompress::{Compression, Decompressor};
pub use lines::Lines;

/// The most bytes that one line or record may have.
pub const MAX_RECORD_BYTES: usize = 64 << 20;

/// How much of a file is handled at once. It is small enough to stay in the processor's cache.
pub const BLOCK_BYTES: usize = 256 << 10;

/// Cuts one file into rows.
pub trait Framer {
    /// Takes the file's next bytes, or `None` at its end. The rows before an error are in `out`.
    fn feed(&mut self, block: Option<&[u8]>, out: &mut Vec<Chunk>) -> Result<()>;

    /// The line or record being read, from zero.
    fn position(&self) -> u64;
}

/// Turns text in another encoding into UTF-8.
pub trait Transcoder {
    /// Takes the next bytes, or `None` at the end. Gives `None` if they are not valid.
    fn feed(&mut self, block: Option<&[u8]>) -> Option<Vec<u8>>;
}
