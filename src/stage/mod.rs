//! Stages: state machines that the lead pulls chunks through.
//!
//! What a stage yields depends only on its input's rows, never on how they were cut into chunks. An error
//! comes after every row that precedes it. A stage's state is its counters plus rows that it could read
//! again, which is what lets a position stand for it.

mod balance;
mod call;
mod group;
mod parallel;
mod parcels;
mod read;
mod repeat;
mod reshape;
mod shuffle;
mod skip;
mod step;
mod summary;
mod take;
mod zip;

use std::rc::Rc;

use crate::column::Chunk;
use crate::engine::Host;
use crate::error::Result;
use crate::random::{Luck, Seed};
pub use balance::{Balancing, balance};
pub use call::{Calling, call};
pub use group::group;
pub use parallel::parallel;
pub use parcels::parcels;
pub use read::{Files, read};
pub use repeat::repeat;
pub use shuffle::shuffle;
pub use skip::{holes, without_holes};
pub use step::{Outcome, Segment, Step};
pub use summary::{Summary, summarize};
pub use take::take;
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
}

/// What one pass over a stage runs in.
#[derive(Clone)]
pub struct Context {
    pub host: Host,
    pub luck: Luck,
}

/// Starts a fresh pass over a stage. Dropping the stage closes its inputs.
pub type Recipe = Rc<dyn Fn(&Context) -> Box<dyn Stage>>;
