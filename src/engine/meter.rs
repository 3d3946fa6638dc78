//! Counts what each stage and step does, for `stats()`.

use std::cell::Cell;
use std::rc::Rc;

use borsh::{BorshDeserialize, BorshSerialize};

/// `js/run/stats.ts` reads these in this order.
#[derive(Clone, Copy, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Tally {
    /// Given out. For a table: words looked up.
    pub rows: f64,
    /// Given out. For a table: words that it lacked.
    pub bytes: f64,
    /// Summed over the workers.
    pub busy_ms: f64,
    /// How long the lead had nothing to do because of this stage.
    pub waited_ms: f64,
    /// How full its buffer is, from 0 to 1.
    pub fill: f64,
}

#[derive(Clone, Default)]
pub struct Meter(Rc<Cell<Tally>>);

impl Meter {
    /// Adds the counts, and replaces the fill.
    pub fn add(&self, more: Tally) {
        let Tally { rows, bytes, busy_ms, waited_ms, .. } = self.0.get();
        self.0.set(Tally {
            rows: rows + more.rows,
            bytes: bytes + more.bytes,
            busy_ms: busy_ms + more.busy_ms,
            waited_ms: waited_ms + more.waited_ms,
            fill: more.fill,
        });
    }

    pub fn get(&self) -> Tally {
        self.0.get()
    }
}

/// A plan's meters with their names, in the order in which it mentions them.
#[derive(Clone, Default)]
pub struct Meters(pub Vec<(String, Meter)>);

impl Meters {
    pub fn add(&mut self, name: &str) -> Meter {
        self.0.push((name.to_owned(), Meter::default()));
        self.0[self.0.len() - 1].1.clone()
    }

    /// On a helper: what has been counted since the last call, with each meter's number.
    pub fn drain(&self) -> Vec<(u32, Tally)> {
        self.0
            .iter()
            .zip(0..)
            .map(|((_, meter), index)| (index, meter.0.take()))
            .filter(|(_, tally)| tally.rows + tally.busy_ms > 0.0)
            .collect()
    }

    pub fn merge(&self, counted: &[(u32, Tally)]) {
        counted.iter().for_each(|&(index, tally)| self.0[index as usize].1.add(tally));
    }
}
