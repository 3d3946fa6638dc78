//! Reads Parquet and Arrow IPC. Either format gives Arrow arrays, which become the declared columns in one way.

mod cast;
mod convert;
#[allow(dead_code)]
#[path = "../../../src/format/excerpts.rs"]
mod excerpts;
mod inflate;
mod ipc;
mod memory;
mod pages;
mod parquet;
mod scan;
mod schema;
#[allow(dead_code)]
#[path = "../../../src/format/sink.rs"]
mod sink;
mod sniff;
mod source;
mod views;
mod windows;

// The core's `sink` looks for these at the crate's root.
use millrace_kit::{column, ensure, error};

use error::{Error, Result};
use millrace_kit::{AddOn, Scan};

struct Tables;

impl AddOn for Tables {
    fn load(_setup: Vec<u8>) -> Result<Self> {
        Ok(Self)
    }

    fn open(options: &str, first_row: u64) -> Result<Box<dyn Scan>> {
        Ok(Box::new(scan::TableScan::new(options, first_row)?))
    }
}

millrace_kit::export!(Tables);

#[cold]
fn damaged(cause: impl std::fmt::Display) -> Error {
    error!(DataLoss, "the file is damaged: {cause}")
}
