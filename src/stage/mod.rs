//! Stages: state machines that the lead pulls chunks through.
//!
//! What a stage yields depends only on its input's rows, never on how they were cut into chunks. An error
//! comes after every row that precedes it. A stage's state is its counters plus rows that it could read
//! again, which is what lets a position stand for it.

mod balance;
mod bucket;
mod cache;
mod call;
mod fetch;
mod group;
mod input;
mod metered;
mod pack;
mod parallel;
mod parcels;
mod permute;
mod pick;
mod read;
mod repeat;
mod reshape;
mod shuffle;
mod skip;
mod step;
mod summary;
mod take;
mod weave;
mod zip;

use std::rc::Rc;

use crate::column::Chunk;
use crate::engine::Host;
use crate::error::Result;
use crate::random::{Luck, Seed};
pub use balance::{Balancing, balance};
pub use bucket::{Bucketing, bucket};
pub use cache::cache;
pub use call::{Calling, call};
pub use fetch::{Fetching, fetch};
pub use group::group;
pub use input::{Input, Mark, Position, Supply};
pub use metered::metered;
pub use pack::pack;
pub use parallel::parallel;
pub use parcels::parcels;
pub use permute::permute;
pub use pick::Pick;
pub use read::{Files, OneFile, read};
pub use repeat::repeat;
pub use shuffle::shuffle;
pub use skip::{holes, without_holes};
pub use step::{Outcome, Segment, Step};
pub use summary::{Summary, summarize};
pub use take::take;
pub use weave::{Strands, Turns, weave};
pub use zip::zip;

pub enum Pull {
    /// At least one row.
    Rows(Chunk),
    /// Nothing until the host has delivered something.
    Pending,
    End,
}

pub trait Stage {
    /// Not called again after an error. After `End` it keeps returning `End`.
    fn pull(&mut self) -> Result<Pull>;

    /// Asked right after it has given rows: how to start again at the next one, if it can say.
    fn mark(&self) -> Option<Mark> {
        None
    }

    /// Likewise: the share of the pass that it has given, if that is known.
    fn progress(&self) -> Option<f64> {
        None
    }

    /// How full its buffer is, from 0 to 1.
    fn fill(&self) -> f64 {
        0.0
    }
}

/// What one pass over a stage runs in.
#[derive(Clone)]
pub struct Context {
    pub host: Host,
    pub luck: Luck,
    pub file: Option<OneFile>,
}

impl Context {
    /// For one of several passes over an input, each of which has its own random draws.
    pub fn in_pass(&self, pass: u64) -> Self {
        Self { luck: Luck { pass: self.luck.pass.with(pass), ..self.luck }, ..self.clone() }
    }
}

/// Starts a pass over a stage, from a mark. It opens nothing until it is pulled, and dropping it closes its inputs.
pub type Recipe = Rc<dyn Fn(&Context, &Mark) -> Box<dyn Stage>>;
