//! `shuffle('all')`: gives each row a random key, and yields the rows in order of their keys.
//!
//! Rows that outgrow the memory budget go to a scratch file, a *run* at a time, sorted into bins by the key's first
//! bits. Neighbouring bins are then read back from every run and sorted in memory. So the order is the same whatever
//! the budget, and the file is only ever read and written in long stretches.

use std::rc::Rc;

use bytes::Bytes;

use super::{Input, Pull, Recipe, Seed, Stage};
use crate::column::{Chunk, Column, DType};
use crate::engine::{Host, Store};
use crate::error::{Error, Result};
use crate::format::BLOCK_BYTES;
use crate::random::Key;
use crate::{error, wire};

const BIN_BITS: u32 = 10;
const BINS: usize = 1 << BIN_BITS;
/// How much is read back and sorted at once, unless one bin is larger.
const ROUND_BYTES: u64 = 4 << 20;

pub fn permute(input: Recipe, seed: Seed) -> Recipe {
    Rc::new(move |context, _| {
        Box::new(Permute {
            input: Input::new(&input, context, Default::default()),
            host: context.host.clone(),
            key: context.luck.key(seed),
            held: Held::default(),
            spill: None,
            is_reading: true,
            given: 0,
        })
    })
}

/// Rows in memory. Their last column of origins is their keys, which all differ.
#[derive(Default)]
struct Held {
    chunks: Vec<Chunk>,
    bytes: usize,
    /// The chunk and row of each, by bin. The bins before `bin` are spent.
    bins: Vec<Vec<(u32, u32)>>,
    bin: usize,
    /// What is left of the bin before, with the next row last.
    sorted: Vec<(u64, (u32, u32))>,
}

fn keys(chunk: &Chunk) -> &[u64] {
    chunk.origins[chunk.origins.len() - 1].values()
}

impl Held {
    #[inline(never)]
    fn add(&mut self, chunk: Chunk) {
        self.bins.resize(BINS, Vec::new());
        for (&key, row) in keys(&chunk).iter().zip(0..) {
            self.bins[(key >> (64 - BIN_BITS)) as usize].push((self.chunks.len() as u32, row));
        }
        // The bins have room to spare, and each column some weight of its own.
        self.bytes += chunk.size_bytes() + 12 * chunk.rows + 256 * chunk.fields.len();
        self.chunks.push(chunk);
    }

    fn copy(&self, places: impl Iterator<Item = (u32, u32)>) -> Option<Chunk> {
        let picks: Vec<_> =
            places.map(|(chunk, row)| (&self.chunks[chunk as usize], row as usize..row as usize + 1)).collect();
        (!picks.is_empty()).then(|| Chunk::gather(&picks))
    }

    /// The next rows in order of their keys.
    #[inline(never)]
    fn next(&mut self, rows: usize) -> Option<Chunk> {
        let mut places = Vec::new();
        while places.len() < rows {
            if let Some((_, place)) = self.sorted.pop() {
                places.push(place);
                continue;
            }
            let Some(bin) = self.bins.get_mut(self.bin).map(std::mem::take) else { break };
            self.sorted
                .extend(bin.into_iter().map(|place| (!keys(&self.chunks[place.0 as usize])[place.1 as usize], place)));
            self.sorted.sort_unstable_by_key(|&(key, _)| key);
            self.bin += 1;
        }
        self.copy(places.into_iter())
    }
}

struct Spill {
    store: Box<dyn Store>,
    /// For each run: where each of its bins starts in the file, and where the last ends.
    runs: Vec<Vec<u64>>,
    /// The next bin to read back.
    bin: usize,
    bytes: u64,
}

fn no_storage() -> Error {
    let hint = "Raise `memoryBytes`, or shuffle through a buffer, as in shuffle(10_000)";
    error!(
        ResourceExhausted,
        "shuffle('all'): the rows exceed the memory budget, and storage is missing or full. {hint}"
    )
}

impl Spill {
    /// Writes the next stretch of `held`, and returns whether that was all of it.
    fn write(&mut self, held: &mut Held) -> Result<bool> {
        if held.bin == 0 {
            self.runs.push(vec![self.bytes]);
        }
        let (run, mut out) = (self.runs.last_mut().expect("a run has begun"), Vec::new());
        while held.bin < BINS && out.len() < 4 * BLOCK_BYTES {
            if let Some(chunk) = held.copy(held.bins[held.bin].iter().copied()) {
                wire::chunk::write(&chunk, &mut out);
                wire::align(&mut out);
            }
            run.push(self.bytes + out.len() as u64);
            held.bin += 1;
        }
        self.bytes += out.len() as u64;
        self.store.append(&out).then_some(held.bin == BINS).ok_or_else(no_storage)
    }

    /// The rows of the next few bins, if any are left.
    fn read(&mut self) -> Result<Option<Held>> {
        let (first, mut held) = (self.bin, Held::default());
        let bytes_before = |end: usize| self.runs.iter().map(|run| run[end] - run[first]).sum::<u64>();
        self.bin = (first + 1..BINS).find(|&end| bytes_before(end + 1) > ROUND_BYTES).unwrap_or(BINS);
        for run in self.runs.iter().map(|run| &run[first..=self.bin]) {
            let mut bytes = vec![0; (run[run.len() - 1] - run[0]) as usize];
            if !self.store.read(run[0], &mut bytes) {
                return Err(error!(DataLoss, "shuffle('all'): the scratch file cannot be read back"));
            }
            let bytes = wire::aligned(Bytes::from(bytes));
            let filled = run.windows(2).filter(|bin| bin[0] < bin[1]);
            filled.for_each(|bin| held.add(wire::chunk::read(&bytes, (bin[0] - run[0]) as usize)));
        }
        Ok((first < BINS).then_some(held))
    }
}

struct Permute {
    input: Input,
    host: Host,
    key: Key,
    held: Held,
    spill: Option<Spill>,
    is_reading: bool,
    given: u64,
}

impl Permute {
    /// A quarter of the budget is left for reading ahead.
    fn budget(&self) -> usize {
        self.host.memory_bytes() / 4 * 3
    }

    /// Takes in the whole input. Returns false while it is not through.
    fn read(&mut self) -> Result<bool> {
        while !self.host.should_yield() {
            let has_ended = self.input.at_hand()? == super::Supply::End;
            if self.held.bytes > self.budget() || (has_ended && self.spill.is_some() && self.held.bytes > 0) {
                let new = || Spill { store: self.host.store(None), runs: Vec::new(), bin: 0, bytes: 0 };
                let spill = self.spill.get_or_insert_with(new);
                if !spill.store.is_settled() {
                    break;
                }
                if spill.write(&mut self.held)? {
                    self.held = Held::default();
                }
                continue;
            }
            let first = self.input.row();
            match self.input.pull()? {
                Pull::Rows(chunk) => {
                    // A copy holds nothing but its rows.
                    let mut chunk = Chunk::gather(&[(&chunk, 0..chunk.rows)]);
                    let keys = (first..first + chunk.rows as u64).map(|row| self.key.draw(row));
                    chunk.origins.push(Column::numbers(DType::Int64, keys.collect()));
                    self.held.add(chunk);
                }
                Pull::Pending => break,
                Pull::End if has_ended => return Ok(true),
                Pull::End => {}
            }
        }
        Ok(false)
    }
}

impl Stage for Permute {
    fn pull(&mut self) -> Result<Pull> {
        self.is_reading = self.is_reading && !self.read()?;
        while !self.is_reading && !self.host.should_yield() {
            let rows = self.held.chunks.first().map_or(1, |chunk| chunk.rows_within(BLOCK_BYTES));
            if let Some(mut chunk) = self.held.next(rows) {
                chunk.origins.pop();
                self.given += chunk.rows as u64;
                return Ok(Pull::Rows(chunk));
            }
            self.held = Held::default();
            match self.spill.as_mut().map(Spill::read).transpose()?.flatten() {
                Some(held) => self.held = held,
                None => return Ok(Pull::End),
            }
        }
        Ok(Pull::Pending)
    }

    fn progress(&self) -> Option<f64> {
        Some(self.given as f64 / self.input.row() as f64)
    }

    fn fill(&self) -> f64 {
        (self.held.bytes as f64 / self.budget() as f64).min(1.0)
    }
}
