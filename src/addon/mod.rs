//! Calls to add-ons: separate WebAssembly modules that turn chunks into chunks, or files into rows.
//!
//! `addons/kit` is the other side, and `js/addon/host.ts` carries the messages.

pub mod protocol;

use std::cell::{Cell, RefCell};

use serde::Deserialize;

use crate::column::Chunk;
use crate::error;
use crate::error::{Fault, Result};
use crate::wire::note;
use protocol::{Answer, Ask};

/// Something for an add-on to do.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Job {
    /// Names the add-on, with anything that it has loaded.
    pub asset: u32,
    pub options: String,
}

/// Carries a note to an asset, or to one of its open files if that is not 0. An empty note closes the file.
/// The error is the cause of a trap.
pub type Link = Box<dyn Fn(u32, u32, &[u8]) -> Result<Vec<u8>, String>>;

thread_local! {
    static LINK: RefCell<Option<Link>> = const { RefCell::new(None) };
    static FILES: Cell<u32> = const { Cell::new(0) };
}

pub fn connect(link: Link) {
    LINK.set(Some(link));
}

fn carry(asset: u32, file: u32, message: &[u8]) -> Result<Vec<u8>, String> {
    LINK.with_borrow(|link| link.as_ref().expect("a plan names an add-on only once it is linked")(asset, file, message))
}

pub enum Failure {
    Refused(Fault),
    /// The add-on panicked or ran out of memory, at an unknown row.
    Trapped(String),
}

impl Failure {
    pub fn into_fault(self) -> Fault {
        match self {
            Self::Refused(fault) => fault,
            Self::Trapped(cause) => {
                error!(DataLoss, "this cannot be decoded; it is damaged, or too large for memory ({cause})").at_index(0)
            }
        }
    }
}

fn exchange(asset: u32, file: u32, ask: &Ask, rows: &Chunk) -> Result<(Answer, Chunk), Failure> {
    let mut message = Vec::new();
    note::write(ask, rows, &mut message);
    match note::read(carry(asset, file, &message).map_err(Failure::Trapped)?.into()) {
        (Answer::Failed(error, row), _) => Err(Failure::Refused(error.at_index(row as usize))),
        answer => Ok(answer),
    }
}

pub fn ask(asset: u32, ask: &Ask, rows: &Chunk) -> Result<(Answer, Chunk), Failure> {
    exchange(asset, 0, ask, rows)
}

/// A file that an add-on is reading. Dropping it frees what the add-on holds.
pub struct OpenFile {
    asset: u32,
    id: u32,
}

impl OpenFile {
    pub fn new(asset: u32) -> Self {
        FILES.set(FILES.get() % (1 << 30) + 1);
        Self { asset, id: FILES.get() }
    }

    pub fn ask(&self, ask: &Ask, rows: &Chunk) -> Result<(Answer, Chunk)> {
        exchange(self.asset, self.id, ask, rows).map_err(|failure| failure.into_fault().error)
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        _ = carry(self.asset, self.id, &[]);
    }
}
