//! Tests of the core through its public interface, in a simulated world with no I/O.

#![cfg(not(target_arch = "wasm32"))]

mod columns;
mod formats;
mod pipeline;
mod text;
mod world;
