//! The queue that pipelines and users share.
//!
//! | Module | Job |
//! | --- | --- |
//! | `state` | What every call means: a deterministic state machine over ordinary collections |
//! | `store`, `arena` | Which rows come out next, and where their bytes lie |
//! | `log` | Keeps one copy of that state on each thread in step, through shared memory |
//! | `handle` | One thread's calls, as tickets and replies |
//! | `rows` | Checks what goes in against the fields, and shapes what comes out |

mod arena;
mod handle;
mod log;
mod memory;
mod rows;
mod state;
mod store;

use serde::Deserialize;

pub use handle::{Call, Handle, Reply};
pub use log::{SIGNAL, Wait};
pub use memory::{MAX_BYTES, Memory};
pub use rows::{Portion, Shaper};
pub use state::{Part, Want};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum Order {
    Fifo,
    Random {
        min_after_dequeue: u32,
        seed: u64,
    },
    /// Lowest first, by the field with this name; equal priorities in order of arrival.
    Priority {
        field: String,
    },
}

/// How a queue behaves. Every thread that attaches to it must give the same.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Policy {
    pub order: Order,
    /// In rows. `None` is unbounded.
    pub capacity: Option<u32>,
    /// While it holds fewer bytes than this, the queue takes rows beyond its capacity. Pipelines read ahead so.
    pub slack_bytes: u32,
}
