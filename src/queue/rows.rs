//! Checks the rows that go into a queue, and makes one parcel of those that come out.

use std::ops::Range;

use bytes::Bytes;

use super::Part;
use crate::column::{Chunk, Field};
use crate::error::Result;
use crate::wire::{self, Form};

/// Some rows of one run.
#[derive(Debug)]
pub struct Portion {
    pub run: u64,
    pub parcel: Bytes,
    pub rows: Range<usize>,
}

pub struct Shaper {
    fields: Vec<Field>,
    /// The run opened last, so that taking its rows one by one opens it once.
    opened: Option<(u64, Chunk)>,
}

impl Shaper {
    pub fn new(fields: Vec<Field>) -> Self {
        Self { fields, opened: None }
    }

    /// The runs to store for a parcel.
    pub fn admit(&self, parcel: &[u8]) -> Result<Vec<Part>> {
        let (form, rows) = wire::header(parcel);
        if matches!(form, Form::Elements | Form::Stacked) {
            wire::check(&self.fields, parcel)?;
        }
        let run = Part { len: parcel.len() as u32, rows: rows as u32, priority: 0 };
        Ok(if rows == 0 { Vec::new() } else { vec![run] })
    }

    /// One parcel of the given rows, of which there must be some.
    pub fn join(&mut self, mut portions: Vec<Portion>) -> Result<Vec<u8>> {
        if let [only] = &portions[..]
            && only.rows.len() == wire::header(&only.parcel).1
        {
            return Ok(portions.remove(0).parcel.into());
        }
        let chunks = portions.into_iter().map(|portion| self.open(portion)).collect::<Result<Vec<_>>>()?;
        let mut parcel = Vec::new();
        wire::pack(&Chunk::concat(&chunks), &mut parcel);
        Ok(parcel)
    }

    fn open(&mut self, Portion { run, parcel, rows }: Portion) -> Result<Chunk> {
        let chunk = match self.opened.take() {
            Some((opened, chunk)) if opened == run => chunk,
            _ => wire::open_whole(&self.fields, parcel)?,
        };
        let wanted = chunk.slice(rows.clone());
        self.opened = (rows.end < chunk.rows).then_some((run, chunk));
        Ok(wanted)
    }
}
