//! Hands out blocks of a queue's storage. It only counts; the bytes are elsewhere.
//!
//! Sizes round up to powers of two. The unused half of a block is never touched, so it costs no memory, and
//! the block freed last, still in cache, is reused first.

use borsh::{BorshDeserialize, BorshSerialize};

const SMALLEST: u32 = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub struct Block {
    pub at: u32,
    pub len: u32,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct Arena {
    /// Nothing at or past this has been handed out.
    top: u32,
    /// Free blocks, by the logarithm of their size.
    free: Vec<Vec<u32>>,
    /// Blocks that held logs. A log never goes where rows were, as their removal may not be committed yet.
    old_logs: Vec<Block>,
}

fn class(len: u32) -> usize {
    (32 - (len.max(SMALLEST) - 1).leading_zeros()) as usize
}

impl Arena {
    pub fn new(start: u32) -> Self {
        Self { top: start, free: vec![Vec::new(); 33], old_logs: Vec::new() }
    }

    /// How far the storage must reach, at most, for blocks of these lengths.
    pub fn top_after(&self, lens: impl Iterator<Item = u32>) -> u64 {
        let fresh = |(earlier, len)| if earlier < self.free[class(len)].len() { 0 } else { 1u64 << class(len) };
        u64::from(self.top) + lens.enumerate().map(fresh).sum::<u64>()
    }

    pub fn allocate(&mut self, len: u32) -> Block {
        Block { at: self.free[class(len)].pop().unwrap_or_else(|| self.extend(1 << class(len))), len }
    }

    fn extend(&mut self, len: u32) -> u32 {
        self.top += len;
        self.top - len
    }

    pub fn release(&mut self, block: Block) {
        self.free[class(block.len)].push(block.at);
    }

    /// How far the storage must reach for a log of this length.
    pub fn top_for_log(&self, len: u32) -> u64 {
        u64::from(self.top) + if self.old_logs.iter().any(|block| block.len == len) { 0 } else { len.into() }
    }

    /// A block for the log that replaces the one in `old`.
    pub fn replace_log(&mut self, old: Block, len: u32) -> Block {
        let spare =
            self.old_logs.iter().position(|block| block.len == len).map(|index| self.old_logs.swap_remove(index));
        self.old_logs.push(old);
        spare.unwrap_or_else(|| Block { at: self.extend(len), len })
    }
}
