//! What a queue needs of the memory that its threads share.

use super::Block;

/// The most that one queue's storage may grow to.
pub const MAX_BYTES: u32 = 1 << 30;

/// Zeroed at first. The word operations are atomic and sequentially consistent, as JavaScript's `Atomics` are.
/// Plain reads and writes are ordered by them.
pub trait Memory {
    fn load(&self, word: u32) -> u32;
    fn store(&self, word: u32, value: u32);
    /// Returns the value that was there, as do `swap` and `add`.
    fn compare_exchange(&self, word: u32, expected: u32, value: u32) -> u32;
    fn swap(&self, word: u32, value: u32) -> u32;
    fn add(&self, word: u32, value: u32) -> u32;
    /// Wakes every thread that waits on the word. Waking just one is unsafe: a terminated thread can swallow it.
    fn notify(&self, word: u32);

    /// Appends `len` bytes to `out`.
    fn read(&mut self, at: u32, len: u32, out: &mut Vec<u8>);
    fn write(&mut self, at: u32, bytes: &[u8]);
    /// Like `read` for each block. Their lengths are multiples of 8.
    fn gather(&mut self, blocks: &[Block], out: &mut Vec<u8>) {
        blocks.iter().for_each(|block| self.read(block.at, block.len, out));
    }
    /// Likewise for `write`. The blocks' bytes lie end to end.
    fn scatter(&mut self, blocks: &[Block], mut bytes: &[u8]) {
        for block in blocks {
            self.write(block.at, bytes.split_off(..block.len as usize).expect("the blocks fill the bytes"));
        }
    }
    /// Grows to at least `len` bytes. Returns false if the platform refuses.
    fn reserve(&mut self, len: u32) -> bool;
}
