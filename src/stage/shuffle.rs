//! A shuffle buffer: each arriving row takes the place of one drawn at random.
//!
//! The nth draw depends only on the key and n, so the buffer's contents follow from the count of rows seen.
//! Rows stay in the chunks that they came in, and a chunk's survivors are copied out once few are left.

use std::rc::Rc;

use super::{Pull, Recipe, Seed, Stage};
use crate::column::Chunk;
use crate::error;
use crate::error::Result;
use crate::format::BLOCK_BYTES;
use crate::random::Key;

const MAX_BYTES: usize = 2 << 30;

/// A pool is compacted when one in this many of its rows is left, which bounds the waste.
const SURVIVORS: usize = 4;

pub fn shuffle(input: Recipe, size: usize, seed: Seed) -> Recipe {
    Rc::new(move |context| {
        let buffer = ShuffleBuffer::new(size, context.luck.key(seed));
        Box::new(Shuffle { input: Some(input(context)), buffer })
    })
}

struct Shuffle {
    input: Option<Box<dyn Stage>>,
    buffer: ShuffleBuffer,
}

impl Stage for Shuffle {
    fn pull(&mut self) -> Result<Pull> {
        while let Some(input) = &mut self.input {
            match input.pull()? {
                Pull::Pending => return Ok(Pull::Pending),
                Pull::End => self.input = None,
                Pull::Rows(chunk) => {
                    if let Some(displaced) = self.buffer.insert(chunk)? {
                        return Ok(Pull::Rows(displaced));
                    }
                }
            }
        }
        Ok(self.buffer.drain().map_or(Pull::End, Pull::Rows))
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Place {
    pool: u32,
    row: u32,
}

#[derive(Default)]
struct Pool {
    chunk: Chunk,
    bytes: usize,
    /// The slot that each row went to. The row is live while that slot still points back.
    slots: Vec<u32>,
    live: usize,
}

struct ShuffleBuffer {
    size: usize,
    key: Key,
    draws: u64,
    slots: Vec<Place>,
    pools: Vec<Pool>,
    free_pools: Vec<u32>,
    /// Over all pools.
    bytes: usize,
}

impl ShuffleBuffer {
    fn new(size: usize, key: Key) -> Self {
        Self { size, key, draws: 0, slots: Vec::new(), pools: Vec::new(), free_pools: Vec::new(), bytes: 0 }
    }

    fn draw(&mut self) -> usize {
        self.draws += 1;
        self.key.below(self.draws, self.slots.len() as u32) as usize
    }

    /// Returns the rows that the new ones displace.
    #[inline(never)]
    fn insert(&mut self, chunk: Chunk) -> Result<Option<Chunk>> {
        let (rows, bytes) = (chunk.rows, chunk.size_bytes());
        if bytes > MAX_BYTES - self.bytes {
            return Err(error!(
                ResourceExhausted,
                "shuffle: the buffer exceeds 2 GiB at {} rows; make it smaller",
                self.slots.len()
            ));
        }
        let pool = self.free_pools.pop().unwrap_or_else(|| {
            self.pools.push(Pool::default());
            self.pools.len() as u32 - 1
        });
        let (mut slots, mut displaced) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
        for place in (0..rows as u32).map(|row| Place { pool, row }) {
            if self.slots.len() < self.size {
                slots.push(self.slots.len() as u32);
                self.slots.push(place);
            } else {
                let slot = self.draw();
                slots.push(slot as u32);
                displaced.push(std::mem::replace(&mut self.slots[slot], place));
            }
        }
        self.bytes += bytes;
        self.pools[pool as usize] = Pool { chunk, bytes, slots, live: rows };

        let out = self.copy(&displaced);
        displaced.iter().for_each(|place| self.pools[place.pool as usize].live -= 1);
        for place in displaced {
            let pool = &self.pools[place.pool as usize];
            if pool.chunk.rows > 0 && pool.live * SURVIVORS <= pool.chunk.rows {
                self.compact(place.pool);
            }
        }
        Ok(out)
    }

    #[inline(never)]
    fn compact(&mut self, index: u32) {
        let old = std::mem::take(&mut self.pools[index as usize]);
        self.bytes -= old.bytes;
        if old.live == 0 {
            return self.free_pools.push(index);
        }
        let (mut runs, mut slots) = (Vec::with_capacity(old.live), Vec::with_capacity(old.live));
        for (row, &slot) in old.slots.iter().enumerate() {
            if self.slots[slot as usize] == (Place { pool: index, row: row as u32 }) {
                runs.push(row..row + 1);
                slots.push(slot);
            }
        }
        slots.iter().enumerate().for_each(|(row, &slot)| self.slots[slot as usize].row = row as u32);
        let chunk = old.chunk.select(&runs);
        let bytes = chunk.size_bytes();
        self.bytes += bytes;
        self.pools[index as usize] = Pool { chunk, bytes, slots, live: old.live };
    }

    /// Some of the rows left at the end of the input.
    #[inline(never)]
    fn drain(&mut self) -> Option<Chunk> {
        let (mut places, mut bytes) = (Vec::new(), 0);
        while bytes < BLOCK_BYTES && !self.slots.is_empty() {
            let slot = self.draw();
            let place = self.slots.swap_remove(slot);
            let pool = &self.pools[place.pool as usize];
            bytes += pool.bytes / pool.chunk.rows;
            places.push(place);
        }
        self.copy(&places)
    }

    #[inline(never)]
    fn copy(&self, places: &[Place]) -> Option<Chunk> {
        let pick = |place: &Place| (&self.pools[place.pool as usize].chunk, place.row as usize..place.row as usize + 1);
        (!places.is_empty()).then(|| Chunk::gather(&places.iter().map(pick).collect::<Vec<_>>()))
    }
}
