//! Reads rows that TypeScript hands over: arrays and iterables.

use std::rc::Rc;

use super::{Pull, Recipe, Stage};
use crate::column::{Chunk, Field};
use crate::engine::{Host, Stream};
use crate::error::{Error, Result};
use crate::wire;

pub fn parcels(input: u32, fields: Vec<Field>) -> Recipe {
    let fields: Rc<[Field]> = fields.into();
    Rc::new(move |context, _| {
        Box::new(Parcels {
            host: context.host.clone(),
            input,
            fields: fields.clone(),
            stream: None,
            rows: 0,
            failure: None,
        })
    })
}

struct Parcels {
    host: Host,
    input: u32,
    fields: Rc<[Field]>,
    stream: Option<Stream>,
    rows: u64,
    failure: Option<Error>,
}

impl Stage for Parcels {
    fn pull(&mut self) -> Result<Pull> {
        loop {
            self.failure.take().map_or(Ok(()), Err)?;
            let Some(parcel) = self.stream.get_or_insert_with(|| self.host.open(self.input, Default::default())).poll()
            else {
                return Ok(Pull::Pending);
            };
            let Some(parcel) = parcel? else { return Ok(Pull::End) };
            let (Chunk { rows, fields, .. }, failure) = wire::open(&self.fields, parcel);
            self.failure = failure.map(|mut error| {
                error.0.position = error.0.position.map(|row| self.rows + row);
                error.in_input(self.input)
            });
            if rows > 0 {
                self.rows += rows as u64;
                return Ok(Pull::Rows(Chunk::read_from(self.input, self.rows - rows as u64, rows, fields)));
            }
        }
    }

    /// The size of such an input is in rows.
    fn progress(&self) -> Option<f64> {
        Some(self.rows as f64 / self.stream.as_ref()?.file_bytes()? as f64)
    }
}
