//! Runs a pipeline. The lead pulls the stages, helpers run segments for it, and the outlet hands out elements.
//!
//! Nothing here waits or does I/O: work leaves as a [`Request`], and its result comes back through [`Host`].

mod host;
mod outlet;
pub mod task;
mod transform;

use serde::Deserialize;

use crate::error::Result;
use crate::plan::Pipeline;
use crate::random::{Key, Luck};
use crate::stage::{Context, Pull, Stage};
pub use host::{Host, Platform, Request, Stream, Task};
pub use outlet::Outlet;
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
}

/// One pass over a pipeline, on the lead.
pub struct Run {
    root: Box<dyn Stage>,
    pub host: Host,
}

impl Run {
    pub fn new(pipeline: &Pipeline, options: &RunOptions, platform: Box<dyn Platform>) -> Self {
        let host = Host::new(platform, options);
        let context = Context {
            host: host.clone(),
            luck: Luck { seed: options.seed, pass: Key::new(options.epoch), first_row: 0 },
        };
        Self { root: (pipeline.recipe)(&context), host }
    }

    /// Works for a few milliseconds at most. Afterwards the host may have requests.
    pub fn pull(&mut self) -> Result<Pull> {
        self.host.start_turn();
        self.root.pull()
    }
}
