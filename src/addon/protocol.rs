//! What the core and an add-on say to each other. Each message is a note: one of these, and a chunk.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::column::{Field, Type};
use crate::error::Error;

/// Part of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Extent {
    /// If negative, the extent is the file's last `-start` bytes, or all of a shorter file.
    pub start: i64,
    /// `None`, or anything past it, is the end of the file.
    pub end: Option<u64>,
}

/// `options` is JSON that the add-on's own TypeScript wrote.
#[derive(BorshSerialize, BorshDeserialize)]
pub enum Ask {
    /// What an operation gives for arguments of these types.
    Check { options: String, takes: Vec<Type> },
    /// Runs an operation. The chunk has a column for each argument.
    Run { options: String, takes: Vec<Type> },
    /// Starts on a file, at this row.
    Open { options: String, first_row: u64 },
    /// The file's next rows, or what it needs for them.
    Next,
    /// The chunk has the next block of an extent as its one value, or no rows at the extent's end.
    Give { extent: u32, file_bytes: Option<u64> },
}

#[derive(BorshSerialize, BorshDeserialize)]
pub enum Answer {
    Done,
    Fields(Vec<Field>),
    /// They are in the chunk. For a file, with the share of it that has been read, if that is known.
    Rows(Option<f64>),
    /// Extents to fetch. They are numbered from 0, on from those wanted before.
    Wants(Vec<Extent>),
    /// It needs more of the extents that it has asked for.
    Waiting,
    End,
    /// For an operation, with the row at fault.
    Failed(Error, u32),
}
