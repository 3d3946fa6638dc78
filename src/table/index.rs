//! A hash index from words to entries, built for short words.
//!
//! A word of up to 15 bytes is its own key: one vector, compared without a loop. Keys lie in vocabulary
//! order, so the frequent ones share cache lines and sit in the first slot probed.

use std::hash::BuildHasher;

use bytemuck::{cast_slice, pod_collect_to_vec};
use bytes::Bytes;
use foldhash::fast::FixedState;
use hashbrown::HashTable;
use wide::u8x16;

use crate::column::{Span, StringsBuilder};
use crate::text::masks::padded;

const INLINE_BYTES: usize = 15;

/// About the size of a second-level cache.
const CACHE_BYTES: usize = 1 << 20;

/// Entries count from 1, and this stands for none.
pub const ABSENT: u32 = 0;

/// A word's bytes, then zeros, then its length plus one.
type Key = u8x16;

/// No word has this key. It belongs to `ABSENT` and to the entries of long words.
const NO_KEY: Key = Key::from_array([0; 16]);

/// For each length: the bytes of a 16-byte load that belong to the word, and the end of its key.
/// The last makes a key that equals no other.
static SHAPES: [[Key; 2]; 17] = {
    let mut shapes = [[NO_KEY, Key::from_array([0xff; 16])]; 17];
    let mut len = 0;
    while len <= INLINE_BYTES {
        let (word, end) = ((1u128 << (8 * len)) - 1, (len as u128 + 1) << 120);
        shapes[len] = [Key::from_array(word.to_le_bytes()), Key::from_array(end.to_le_bytes())];
        len += 1;
    }
    shapes
};

pub struct Index {
    /// Entries, by linear probing. The length is a power of two, and at most a third are in use.
    /// Invariant: each is an index into `keys`.
    slots: Vec<u32>,
    keys: Vec<Key>,
    /// The entries of long words, each with its hash, so that growing need not read the words again.
    long: HashTable<(u32, u32)>,
    /// The word of entry `n` is number `n - 1` here.
    pub words: StringsBuilder,
}

#[inline(always)]
fn key(block: Key, len: usize) -> Key {
    let [word, end] = SHAPES[len.min(INLINE_BYTES + 1)];
    block & word | end
}

#[inline(always)]
fn same(a: Key, b: Key) -> bool {
    a.simd_eq(b).all()
}

/// The key of a word in place. Where it can, it reads past the word's end, which takes just one load.
#[inline(always)]
fn key_at(bytes: &[u8], [start, end]: Span) -> Key {
    let (rest, len) = (&bytes[start as usize..], (end - start) as usize);
    let block = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));
    key(Key::from_array(block), len)
}

/// Less than `1 << (64 - shift)`. The rotation keeps the digits of the two halves of a number apart.
#[inline(always)]
fn home(key: Key, shift: u32) -> usize {
    let [low, high]: [u64; 2] = bytemuck::cast(key);
    ((low ^ high.rotate_left(36)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> shift) as usize
}

fn hash(word: &[u8]) -> u32 {
    FixedState::default().hash_one(word) as u32
}

/// `hashbrown` uses both ends of a hash.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

fn word_of(words: &StringsBuilder, entry: u32) -> &[u8] {
    let [start, end] = words.spans[entry as usize - 1];
    &words.bytes[start as usize..end as usize]
}

impl Index {
    pub fn with_capacity(words: usize) -> Self {
        let slots = vec![ABSENT; (3 * words).max(256).next_power_of_two()];
        Self { slots, keys: vec![NO_KEY], long: HashTable::new(), words: StringsBuilder::default() }
    }

    /// Gives `write` the buffers for another thread, which then need not hash the words again.
    pub fn pack(&self, write: impl FnOnce([&[u8]; 5])) {
        let long: Vec<[u32; 2]> = self.long.iter().map(|&(entry, hash)| [entry, hash]).collect();
        write([
            cast_slice(&self.slots),
            cast_slice(&self.keys),
            cast_slice(&long),
            cast_slice(&self.words.spans),
            &self.words.bytes,
        ]);
    }

    pub fn unpack([slots, keys, long, spans, bytes]: [Bytes; 5]) -> Self {
        let mut index = Self {
            slots: pod_collect_to_vec(&slots),
            keys: pod_collect_to_vec(&keys),
            long: HashTable::new(),
            words: StringsBuilder { spans: pod_collect_to_vec(&spans), bytes: bytes.to_vec() },
        };
        assert!(
            index.slots.len().is_power_of_two() && index.slots.iter().all(|&entry| (entry as usize) < index.keys.len())
        );
        for [entry, hash] in pod_collect_to_vec::<u8, [u32; 2]>(&long) {
            index.long.insert_unique(widened(hash), (entry, hash), |&(_, hash)| widened(hash));
        }
        index
    }

    fn shift(&self) -> u32 {
        64 - self.slots.len().trailing_zeros()
    }

    /// The slot that holds `key`, or the empty one where it belongs.
    #[inline(always)]
    fn probe(&self, key: Key) -> usize {
        let mut at = home(key, self.shift());
        while self.slots[at] != ABSENT && !same(self.keys[self.slots[at] as usize], key) {
            at = (at + 1) & (self.slots.len() - 1);
        }
        at
    }

    /// Adds a word and returns `ABSENT`, or returns the entry that it already has.
    #[inline(never)]
    pub fn insert(&mut self, bytes: &[u8], span: Span) -> u32 {
        let (word, entry) = (&bytes[span[0] as usize..span[1] as usize], self.keys.len() as u32);
        if word.len() > INLINE_BYTES {
            return self.insert_long(word, entry);
        }
        if 3 * self.keys.len() > self.slots.len() {
            self.grow();
        }
        let key = key_at(bytes, span);
        let at = self.probe(key);
        if self.slots[at] != ABSENT {
            return self.slots[at];
        }
        self.keys.push(key);
        self.words.push(word);
        self.slots[at] = entry;
        ABSENT
    }

    #[inline(never)]
    fn insert_long(&mut self, word: &[u8], entry: u32) -> u32 {
        let hash = hash(word);
        let existing = self.find_long(word, hash);
        if existing == ABSENT {
            self.keys.push(NO_KEY);
            self.words.push(word);
            self.long.insert_unique(widened(hash), (entry, hash), |&(_, hash)| widened(hash));
        }
        existing
    }

    #[inline(never)]
    fn grow(&mut self) {
        self.slots = vec![ABSENT; self.slots.len() * if self.slots.len() < 1 << 18 { 4 } else { 2 }];
        for (entry, &key) in self.keys.iter().enumerate().filter(|(_, key)| !same(**key, NO_KEY)) {
            let at = self.probe(key);
            self.slots[at] = entry as u32;
        }
    }

    #[inline(always)]
    pub fn get(&self, bytes: &[u8], span @ [start, end]: Span) -> u32 {
        match (end - start) as usize {
            ..=INLINE_BYTES => self.slots[self.probe(key_at(bytes, span))],
            _ => self.get_long(&bytes[start as usize..end as usize]),
        }
    }

    #[inline(never)]
    fn get_long(&self, word: &[u8]) -> u32 {
        self.find_long(word, hash(word))
    }

    fn find_long(&self, word: &[u8], hash: u32) -> u32 {
        let is_it = |&(entry, stored): &(u32, u32)| stored == hash && word_of(&self.words, entry) == word;
        self.long.find(widened(hash), is_it).map_or(ABSENT, |&(entry, _)| entry)
    }

    /// Reads the whole index in order, if it is small beside the count of words to look up. Between two chunks it drops
    /// out of the cache, and the processor fetches it back several times faster in order than at random.
    #[inline(never)]
    fn warm(&self, words: usize) {
        let (slots, keys): (&[[u32; 16]], &[[u32; 16]]) =
            (self.slots.as_chunks().0, cast_slice::<_, u32>(&self.keys).as_chunks().0);
        if slots.len() + keys.len() <= (CACHE_BYTES / 64).min(4 * words) {
            std::hint::black_box([slots, keys].map(|lines| lines.iter().fold(0, |any, line| any | line[0])));
        }
    }

    /// Tries each word in its first slot only, and writes its entry minus one, or else -1, to `found`.
    /// No branch or address of a store depends on what it loads, so the loads for many words overlap.
    #[inline(never)]
    pub fn guess(&self, bytes: &[u8], spans: &[Span], found: &mut [i32]) {
        let Some(last) = bytes.len().checked_sub(16) else { return found.fill(-1) };
        self.warm(spans.len());
        let (slots, keys, shift) = (&self.slots[..], &self.keys[..], self.shift());
        for (&[start, end], found) in spans.iter().zip(found) {
            if start as usize > last {
                *found = -1;
                continue;
            }
            // SAFETY: `bytes` has 16 bytes at `start`, as was just tested.
            let block = unsafe { bytes.as_ptr().add(start as usize).cast::<Key>().read_unaligned() };
            let key = key(block, end.wrapping_sub(start) as usize);
            // SAFETY: `home` is below the count of slots, and every slot is an index into `keys`.
            let (entry, stored) = unsafe {
                let entry = *slots.get_unchecked(home(key, shift));
                (entry, *keys.get_unchecked(entry as usize))
            };
            *found = entry as i32 * i32::from(same(stored, key)) - 1;
        }
    }
}
