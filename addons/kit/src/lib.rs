//! What an add-on is built on: the core's columns, errors and wire format, and the exports of its module.
//!
//! An add-on implements [`AddOn`] and names that type to [`export!`]. Its module must import nothing.
//! The shared modules are the core's own files, so that a change to the rest of the core rebuilds no add-on.

#[path = "../../../src/column/mod.rs"]
pub mod column;
#[path = "../../../src/error.rs"]
pub mod error;
#[path = "../../../src/addon/protocol.rs"]
mod protocol;
pub mod server;
#[path = "../../../src/wire/mod.rs"]
pub mod wire;

pub use bytes::Bytes;
use column::{Chunk, Column, Field, Type};
use error::{Fault, Result};
pub use protocol::Extent;

/// `options` is the JSON that the add-on's TypeScript put in the plan. Columns have the layout of their [`Type`].
pub trait AddOn: Sized {
    /// Loads an asset's setup bytes, which may be none. Each thread does so once, before it first runs an operation.
    fn load(setup: Vec<u8>) -> Result<Self>;

    /// The results of an operation on arguments of these types, or why it does not take them.
    fn check(_options: &str, _takes: &[Type]) -> Result<Vec<Field>> {
        Err(error!(Unimplemented, "the add-on has no operations"))
    }

    /// A column for each result, with a row for each of `args`. A fault has the index of a row.
    fn run(&mut self, _options: &str, _takes: &[Type], _args: &Chunk) -> Result<Vec<Column>, Fault> {
        Err(error!(Unimplemented, "the add-on has no operations").at_index(0))
    }

    /// Starts on a file. The first row that it gives must be `first_row`, counted from 0.
    fn open(_options: &str, _first_row: u64) -> Result<Box<dyn Scan>> {
        Err(error!(Unimplemented, "the add-on reads no files"))
    }
}

/// Reads one file, with no I/O of its own. The core adds the file's name to any error.
pub trait Scan {
    /// Should take a few milliseconds at most.
    fn advance(&mut self) -> Result<Scanned>;

    /// Takes the next block of an extent, or `None` at its end. The blocks of different extents may alternate.
    /// `file_bytes` is the size of the file if it is known, which it is for an extent with a negative start.
    fn give(&mut self, extent: usize, block: Option<Bytes>, file_bytes: Option<u64>) -> Result<()>;
}

pub enum Scanned {
    /// A column for each field, and the share of the file that has been read, if that is known.
    Rows(Vec<Column>, Option<f64>),
    /// Extents to fetch, numbered from 0 and on from those wanted before. The first few are fetched at once.
    Wants(Vec<Extent>),
    /// It needs more blocks. Only then are any given, so a slow consumer holds up the download.
    Waiting,
    End,
}

/// Defines the module's exports, which `js/addon/host.ts` calls.
#[macro_export]
macro_rules! export {
    ($add_on:ty) => {
        #[cfg(target_arch = "wasm32")]
        mod exports {
            use super::*;

            thread_local! {
                static SERVER: $crate::server::Server<$add_on> = $crate::server::Server::default();
            }

            #[unsafe(no_mangle)]
            extern "C" fn reserve(len: usize) -> *mut u8 {
                $crate::server::reserve(len)
            }

            #[unsafe(no_mangle)]
            extern "C" fn address() -> *const u8 {
                $crate::server::message().0
            }

            #[unsafe(no_mangle)]
            extern "C" fn length() -> usize {
                $crate::server::message().1
            }

            #[unsafe(no_mangle)]
            extern "C" fn keep(asset: u32) {
                SERVER.with(|server| server.keep(asset));
            }

            #[unsafe(no_mangle)]
            extern "C" fn release(asset: u32, file: u32) {
                SERVER.with(|server| server.release(asset, file));
            }

            #[unsafe(no_mangle)]
            extern "C" fn call(asset: u32, file: u32) {
                SERVER.with(|server| server.call(asset, file));
            }
        }
    };
}
