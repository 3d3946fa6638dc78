//! The queue that pipelines and users share.
//!
//! | Module | Job |
//! | --- | --- |
//! | `spec` | The order, capacity and fields |
//! | `state` | What every call means: a deterministic state machine over ordinary collections |
//! | `store`, `arena` | Which rows come out next, and where their bytes lie |
//! | `log` | Keeps one copy of that state on each thread in step, through shared memory |
//! | `lease` | Lets a lone producer and consumer skip the lock |
//! | `handle` | One thread's calls, as tickets and replies |
//! | `rows` | Checks what goes in against the fields, and shapes what comes out |

mod arena;
mod handle;
mod lease;
mod log;
mod memory;
mod rows;
mod spec;
mod state;
mod store;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

pub use arena::Block;
pub use handle::{Call, Handle, Reply};
pub use log::{SIGNAL, Wait};
pub use memory::{MAX_BYTES, Memory};
pub use rows::{Portion, Shaper};
pub use spec::{Order, Policy, Spec};
pub use state::{Part, Side, Want};
