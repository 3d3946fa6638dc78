//! A hash index from words to ids, built for short words.
//!
//! A word of up to 15 bytes is its own key: two integers, compared without a loop or a second memory
//! access. Words are placed in vocabulary order, so the frequent ones sit in the first slot probed.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use crate::column::{Span, StringsBuilder};
use crate::text::whitespace::with_block;

const INLINE_BYTES: usize = 15;

/// A word's bytes, then zeros, then its length plus one. All zeros is thus no word.
type Key = [u64; 2];

/// For each length, the bits of a 16-byte load that belong to the word.
static MASKS: [Key; 16] = {
    let mut masks = [[0; 2]; 16];
    let mut len = 0;
    while len < 16 {
        let bits = (1u128 << (8 * len)) - 1;
        masks[len] = [bits as u64, (bits >> 64) as u64];
        len += 1;
    }
    masks
};

#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
struct Slot {
    low: u64,
    high: u64,
    id: i32,
}

pub struct Index {
    /// Linear probing. The length is a power of two, and at most half are in use.
    slots: Vec<Slot>,
    /// Longer words: each one's span in `words`, and its id.
    long: HashTable<(Span, i32)>,
    /// Every word, in the order of insertion.
    pub words: StringsBuilder,
    pub ids: Vec<i32>,
}

#[inline(always)]
fn key(bytes: &[u8], start: usize, len: usize) -> Key {
    let ([low, high], mask) = (with_block::<16, Key>(bytes, start, |block| bytemuck::cast(*block)), MASKS[len & 15]);
    [low & mask[0], high & mask[1] | (len as u64 + 1) << 56]
}

/// The slot that holds `key`, or the empty one where it belongs.
#[inline(always)]
fn probe(slots: &[Slot], [low, high]: Key) -> usize {
    let mixed = (low ^ high.wrapping_mul(0xff51_afd7_ed55_8ccd)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut at = (mixed >> (64 - slots.len().trailing_zeros())) as usize;
    while (slots[at].low ^ low) | (slots[at].high ^ high) != 0 && slots[at].high != 0 {
        at = (at + 1) & (slots.len() - 1);
    }
    at
}

fn hash(word: &[u8]) -> u64 {
    FixedState::default().hash_one(word)
}

impl Index {
    pub fn with_capacity(words: usize) -> Self {
        let slots = vec![Slot::default(); (2 * words).max(64).next_power_of_two()];
        Self { slots, long: HashTable::new(), words: StringsBuilder::default(), ids: Vec::new() }
    }

    pub fn word(&self, entry: usize) -> &[u8] {
        let [start, end] = self.words.spans[entry];
        &self.words.bytes[start as usize..end as usize]
    }

    /// Adds a word, or returns the id that it already has.
    pub fn insert(&mut self, word: &[u8], id: i32) -> Option<i32> {
        if let Some(id) = self.get(word) {
            return Some(id);
        }
        self.words.push(word);
        self.ids.push(id);
        let entry = self.ids.len() - 1;
        if word.len() > INLINE_BYTES {
            let bytes = &self.words.bytes;
            let rehash = |([start, end], _): &(Span, i32)| hash(&bytes[*start as usize..*end as usize]);
            self.long.insert_unique(hash(word), (self.words.spans[entry], id), rehash);
        }
        let full = 2 * self.ids.len() > self.slots.len();
        if full {
            self.slots = vec![Slot::default(); 2 * self.slots.len()];
        }
        for entry in if full { 0 } else { entry }..=entry {
            let [start, end] = self.words.spans[entry].map(|at| at as usize);
            if end - start <= INLINE_BYTES {
                let key = key(&self.words.bytes, start, end - start);
                let at = probe(&self.slots, key);
                self.slots[at] = Slot { low: key[0], high: key[1], id: self.ids[entry] };
            }
        }
        None
    }

    pub fn get(&self, word: &[u8]) -> Option<i32> {
        self.get_span(word, [0, word.len() as u32])
    }

    /// Looks up a word in place, which lets one load read past its end.
    #[inline(always)]
    pub fn get_span(&self, bytes: &[u8], [start, end]: Span) -> Option<i32> {
        let (start, len) = (start as usize, (end - start) as usize);
        if len > INLINE_BYTES {
            return self.get_long(&bytes[start..start + len]);
        }
        let slot = self.slots[probe(&self.slots, key(bytes, start, len))];
        (slot.high != 0).then_some(slot.id)
    }

    #[inline(never)]
    fn get_long(&self, word: &[u8]) -> Option<i32> {
        let same = |([start, end], _): &(Span, i32)| &self.words.bytes[*start as usize..*end as usize] == word;
        self.long.find(hash(word), same).map(|(_, id)| *id)
    }
}
