//! Tests of the core through its public interface, in a simulated world with no I/O.

#![cfg(not(target_arch = "wasm32"))]

mod columns;
mod formats;
mod formats_arrays;
mod formats_csv;
mod formats_records;
mod formats_tar;
mod formats_text;
mod pipeline;
mod reading;
mod resume;
mod text;
mod world;
