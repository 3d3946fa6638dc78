//! Runs a pipeline. The lead pulls the stages, helpers run segments for it, and the outlet hands out elements.
//!
//! Nothing here waits or does I/O: work leaves as a [`Request`], and its result comes back through [`Host`].

mod assemble;
mod host;
mod meter;
mod outlet;
mod sharing;
mod stream;
pub mod task;
mod transform;

use borsh::{BorshDeserialize, BorshSerialize};
use serde::Deserialize;

use crate::column::Chunk;
use crate::error::Result;
use crate::plan::Pipeline;
use crate::random::{Key, Luck};
use crate::stage::{Context, Input, Position, Pull};
use crate::wire;
pub use assemble::Assembly;
pub use host::{Host, Platform, Request, Store, Task};
pub use meter::{Meter, Meters, Tally};
pub use outlet::Outlet;
pub use sharing::Cost;
pub use stream::Stream;
pub use transform::Transform;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct RunOptions {
    pub seed: u64,
    pub epoch: u64,
    /// Workers besides the lead.
    pub helpers: u32,
    /// Use the helpers even where it does not pay, because the user asked for that many.
    pub always_share: bool,
    /// For what is read ahead or held by `shuffle('all')`.
    pub memory_bytes: u32,
}

/// The label of each note that goes to the outlet.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct Tag {
    /// Of its first row.
    pub position: Position,
    /// After its last.
    pub progress: Option<f64>,
    /// What identifies the data of each input that was opened since the last note.
    pub stamps: Vec<(u32, String)>,
}

/// One pass over a pipeline, on the lead.
pub struct Run {
    root: Input,
    /// Of the rows last pulled.
    position: Position,
    pub host: Host,
}

impl Run {
    pub fn new(pipeline: &Pipeline, options: &RunOptions, from: Position, platform: Box<dyn Platform>) -> Self {
        let host = Host::new(platform, options, pipeline.meters.clone());
        let luck = Luck { seed: options.seed, pass: Key::new(options.epoch), first_row: 0 };
        let mut root = Input::new(&pipeline.recipe, &Context { host: host.clone(), luck, file: None }, from.clone());
        root.may_fall_short = pipeline.rows_an_element() - 1;
        Self { root, position: from, host }
    }

    /// Works for a few milliseconds at most. Afterwards the host may have requests.
    pub fn pull(&mut self) -> Result<Pull> {
        self.host.start_turn();
        self.position = self.root.position();
        let pulled = self.root.pull();
        self.host.end_turn(matches!(pulled, Ok(Pull::Pending)));
        pulled
    }

    /// Replaces `out` with a note for the outlet, of the rows last pulled.
    pub fn pack(&self, rows: &Chunk, out: &mut Vec<u8>) {
        let tag =
            Tag { position: self.position.clone(), progress: self.root.progress(), stamps: self.host.take_stamps() };
        wire::note::write(&tag, rows, out);
    }
}
