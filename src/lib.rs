//! The core of Millrace: everything that decides, and nothing that does I/O.
//!
//! `docs/architecture.md` is the map. Only `bindings` knows about JavaScript.

pub mod addon;
#[cfg(target_arch = "wasm32")]
pub mod bindings;
pub mod column;
pub mod engine;
pub mod error;
pub mod expr;
pub mod format;
pub mod plan;
pub mod queue;
pub mod random;
pub mod stage;
pub mod table;
pub mod text;
pub mod wire;
