//! Fetches a file's units (row groups, record batches, a footer) in order, a bounded way ahead.
//!
//! Small units share a window, so that their ranges can merge into few requests.

use std::collections::VecDeque;
use std::ops::Range;

use millrace_kit::Bytes;

use crate::error::Result;
use crate::memory::check_size;
use crate::source::{Fetch, GAP_BYTES, Source};

const WINDOW_BYTES: u64 = 4 << 20;
/// How much is fetched beyond the window in use. One window may pass it, up to the larger bound.
const AHEAD_BYTES: u64 = 8 << 20;
const ONE_AHEAD_BYTES: u64 = 128 << 20;

pub type Unit<T> = (T, Vec<Range<u64>>);

struct Window<T> {
    units: VecDeque<Unit<T>>,
    fetch: Fetch,
    bytes: u64,
}

pub struct Windows<T> {
    /// Names a unit in messages.
    what: &'static str,
    later: VecDeque<Unit<T>>,
    asked: VecDeque<Window<T>>,
}

/// The most that a unit can add to a window.
fn bytes_of<T>((_, ranges): &Unit<T>) -> u64 {
    let bytes = |range: &Range<u64>| range.end.saturating_sub(range.start).saturating_add(GAP_BYTES);
    ranges.iter().map(bytes).fold(0, u64::saturating_add)
}

impl<T> Windows<T> {
    pub fn new(what: &'static str, units: impl IntoIterator<Item = Unit<T>>) -> Self {
        Self { what, later: units.into_iter().collect(), asked: VecDeque::new() }
    }

    pub fn is_spent(&self) -> bool {
        self.later.is_empty() && self.asked.is_empty()
    }

    fn has_room(&self, bytes: u64) -> bool {
        match self.asked.len() {
            0 => true,
            1 => bytes <= ONE_AHEAD_BYTES,
            _ => self.asked.iter().skip(1).map(|window| window.bytes).fold(bytes, u64::saturating_add) <= AHEAD_BYTES,
        }
    }

    fn ask(&mut self, source: &mut Source) -> Result<()> {
        while let Some(mut bytes) = self.later.front().map(bytes_of).filter(|&bytes| self.has_room(bytes)) {
            check_size(self.what, bytes)?;
            let mut units: VecDeque<_> = self.later.drain(..1).collect();
            while let Some(unit) = self.later.pop_front_if(|unit| bytes.saturating_add(bytes_of(unit)) <= WINDOW_BYTES)
            {
                bytes += bytes_of(&unit);
                units.push_back(unit);
            }
            let fetch = source.fetch(units.iter().flat_map(|(_, ranges)| ranges.clone()).collect())?;
            self.asked.push_back(Window { units, fetch, bytes });
        }
        Ok(())
    }

    /// The next unit with the bytes of its ranges, if there is one and they have come.
    pub fn next(&mut self, source: &mut Source) -> Result<Option<(T, Vec<Bytes>)>> {
        self.ask(source)?;
        let Some(window) = self.asked.front_mut() else { return Ok(None) };
        if !window.fetch.is_ready(source) {
            return Ok(None);
        }
        let next = window.units.pop_front();
        let next = next.map(|(unit, ranges)| (unit, ranges.iter().map(|range| window.fetch.get(range)).collect()));
        self.asked.pop_front_if(|window| window.units.is_empty());
        Ok(next)
    }
}

/// One range of a file.
pub struct Piece(Windows<()>);

impl Piece {
    pub fn new(what: &'static str, range: Range<u64>) -> Self {
        Self(Windows::new(what, [((), vec![range])]))
    }

    pub fn poll(&mut self, source: &mut Source) -> Result<Option<Bytes>> {
        Ok(self.0.next(source)?.and_then(|((), mut bytes)| bytes.pop()))
    }
}
