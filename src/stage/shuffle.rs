//! A shuffle buffer: each arriving row takes the place of one drawn at random.
//!
//! The nth draw depends only on the key and n, so the buffer's contents follow from the count of rows seen.
//! Rows stay in the chunks that they came in, and a chunk's survivors are copied out once few are left.
//!
//! To resume, it reads again from the oldest row that it held, with stand-ins for the rows before that.

use std::collections::VecDeque;
use std::rc::Rc;

use super::{Input, Mark, Position, Pull, Recipe, Seed, Stage};
use crate::column::Chunk;
use crate::error;
use crate::error::Result;
use crate::format::BLOCK_BYTES;
use crate::random::Key;

const MAX_BYTES: usize = 2 << 30;

/// A pool is compacted when one in this many of its rows is left, which bounds the waste.
const SURVIVORS: usize = 4;

const STAND_IN: u32 = u32::MAX;

pub fn shuffle(input: Recipe, size: usize, seed: Seed) -> Recipe {
    Rc::new(move |context, mark| {
        let from = mark.input(0);
        let buffer = ShuffleBuffer::new(size, context.luck.key(seed), from.row, mark.number(0));
        Box::new(Shuffle { input: Input::new(&input, context, from), has_ended: false, buffer })
    })
}

struct Shuffle {
    input: Input,
    has_ended: bool,
    buffer: ShuffleBuffer,
}

impl Stage for Shuffle {
    fn pull(&mut self) -> Result<Pull> {
        while !self.has_ended {
            let position = self.input.position();
            match self.input.pull()? {
                Pull::Pending => return Ok(Pull::Pending),
                Pull::End if position.row < self.buffer.quiet_rows => return Err(super::input::ends_early()),
                Pull::End => self.has_ended = true,
                Pull::Rows(chunk) => {
                    if let Some(displaced) = self.buffer.insert(chunk, position)? {
                        return Ok(Pull::Rows(displaced));
                    }
                }
            }
        }
        Ok(self.buffer.drain().map_or(Pull::End, Pull::Rows))
    }

    fn mark(&self) -> Option<Mark> {
        let &(oldest, _) = self.buffer.arrivals.front().filter(|_| !self.has_ended)?;
        Mark::of(&[self.input.row()], self.buffer.pools[oldest as usize].position.clone())
    }

    fn progress(&self) -> Option<f64> {
        self.input.progress_at(self.input.row() - self.buffer.slots.len() as u64)
    }

    fn fill(&self) -> f64 {
        self.buffer.slots.len() as f64 / self.buffer.size as f64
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
    /// Of the chunk that it began as.
    position: Position,
}

struct ShuffleBuffer {
    size: usize,
    key: Key,
    draws: u64,
    slots: Vec<Place>,
    pools: Vec<Pool>,
    free_pools: Vec<u32>,
    /// Pools with their first rows' numbers, oldest first. The first has live rows; the others may have been freed.
    arrivals: VecDeque<(u32, u64)>,
    /// When resuming: what this many rows displace was given before.
    quiet_rows: u64,
    /// Over all pools.
    bytes: usize,
}

impl ShuffleBuffer {
    /// As it is after `rows` rows, but with stand-ins for them.
    fn new(size: usize, key: Key, rows: u64, quiet_rows: u64) -> Self {
        let slots = vec![Place { pool: STAND_IN, row: 0 }; rows.min(size as u64) as usize];
        let (pools, free_pools, arrivals) = Default::default();
        Self { size, key, draws: rows - slots.len() as u64, slots, pools, free_pools, arrivals, quiet_rows, bytes: 0 }
    }

    fn draw(&mut self) -> usize {
        self.draws += 1;
        self.key.below(self.draws, self.slots.len() as u32) as usize
    }

    /// Returns the rows that the new ones displace.
    #[inline(never)]
    fn insert(&mut self, chunk: Chunk, position: Position) -> Result<Option<Chunk>> {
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
        let fresh = (position.row + rows as u64).saturating_sub(self.quiet_rows).min(displaced.len() as u64) as usize;
        self.arrivals.push_back((pool, position.row));
        self.pools[pool as usize] = Pool { chunk, bytes, slots, live: rows, position };

        let out = self.copy(&displaced[displaced.len() - fresh..]);
        displaced.retain(|place| place.pool != STAND_IN);
        displaced.iter().for_each(|place| self.pools[place.pool as usize].live -= 1);
        for place in displaced {
            let pool = &self.pools[place.pool as usize];
            if pool.chunk.rows > 0 && pool.live * SURVIVORS <= pool.chunk.rows {
                self.compact(place.pool);
            }
        }
        while let Some(&(index, row)) = self.arrivals.front()
            && (self.pools[index as usize].live == 0 || self.pools[index as usize].position.row != row)
        {
            self.arrivals.pop_front();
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
        self.pools[index as usize] = Pool { chunk, bytes, slots, live: old.live, position: old.position };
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
