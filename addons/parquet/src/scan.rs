//! Reads one file of either format: opens it, chooses its columns, and cuts its rows into chunks.

use arrow_array::{Array, RecordBatch, StructArray};
use arrow_schema::Fields;
use millrace_kit::{Bytes, Scan, Scanned};
use serde::Deserialize;

use crate::column::{Column, Scalar, Strings};
use crate::convert::{weigh, write};
use crate::error;
use crate::error::Result;
use crate::ipc::ArrowOpener;
use crate::parquet::ParquetOpener;
use crate::schema::{Route, offers};
use crate::sink::{ColumnSpec, Sink, Target};
use crate::source::Source;
use crate::views;

/// A chunk is about this large at most, unless one row is larger.
pub const BATCH_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Format {
    Parquet,
    Arrow,
}

/// A [`Scalar`] that has come through JSON, which has no NaN, infinity or bigint.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Constant {
    Number(String),
    Bigint(String),
    Other(Scalar),
}

#[derive(Deserialize)]
struct Options {
    format: Format,
    /// Each with its default. Without them, the one row is the file's schema, as JSON.
    columns: Option<Vec<(ColumnSpec, Option<Vec<Constant>>)>>,
}

pub trait Opener {
    /// `None` while it waits for bytes.
    fn poll(&mut self, source: &mut Source) -> Result<Option<Box<dyn Table>>>;
}

pub enum Next {
    Rows(RecordBatch),
    /// It has made progress of another kind.
    Again,
    Waiting,
    End,
}

/// A file whose schema is known.
pub trait Table {
    fn fields(&self) -> &Fields;
    /// Gives the row that it will start at, which is not after `first_row`.
    fn choose(&mut self, routes: &[Route], first_row: u64) -> Result<u64>;
    fn next(&mut self, source: &mut Source) -> Result<Next>;
    fn share(&self, source: &Source) -> Option<f64>;
}

enum Phase {
    Opening(Box<dyn Opener>),
    Reading(Box<dyn Table>),
    Ended,
}

pub struct TableScan {
    source: Source,
    phase: Phase,
    /// None, if only the schema is wanted.
    targets: Vec<Target>,
    routes: Vec<Route>,
    first_row: u64,
    /// The rows of `batch` from `at` on are yet to be given. The first of them is the file's `row`.
    batch: StructArray,
    at: usize,
    row: u64,
    /// How many rows to try for the next chunk.
    chunk_rows: usize,
}

fn spec_of((spec, default): (ColumnSpec, Option<Vec<Constant>>)) -> ColumnSpec {
    let scalar = |constant| match constant {
        Constant::Number(text) => Scalar::Number(text.parse().expect("JavaScript wrote a number")),
        Constant::Bigint(text) => Scalar::Bigint(text.parse().expect("JavaScript wrote an int64")),
        Constant::Other(scalar) => scalar,
    };
    ColumnSpec { default: default.map(|values| values.into_iter().map(scalar).collect()), ..spec }
}

impl TableScan {
    pub fn new(options: &str, first_row: u64) -> Result<Self> {
        let Options { format, columns } = serde_json::from_str(options)
            .map_err(|cause| error!(InvalidArgument, "the columns are not valid: {cause}"))?;
        let targets = Target::all(&columns.into_iter().flatten().map(spec_of).collect::<Vec<_>>())?;
        let phase = Phase::Opening(match format {
            Format::Parquet => Box::new(ParquetOpener::default()),
            Format::Arrow => Box::new(ArrowOpener::default()),
        });
        let (source, batch) = (Source::new(), StructArray::new_empty_fields(0, None));
        Ok(Self { source, phase, targets, routes: Vec::new(), first_row, batch, at: 0, row: 0, chunk_rows: 1 << 12 })
    }

    fn begin(&mut self, mut table: Box<dyn Table>) -> Result<Option<Scanned>> {
        if self.targets.is_empty() {
            self.phase = Phase::Ended;
            let schema = serde_json::to_string(&offers(table.fields())).expect("a schema is plain data");
            return Ok(Some(Scanned::Rows(vec![Column::Strings([schema].into_iter().collect())], None)));
        }
        let route = |target: &Target| Route::find(table.fields(), target).map_err(|error| target.blame(error));
        self.routes = self.targets.iter().map(route).collect::<Result<_>>()?;
        self.row = table.choose(&self.routes, self.first_row)?;
        self.phase = Phase::Reading(table);
        Ok(None)
    }

    fn convert(&self, rows: usize) -> Result<Vec<Column>> {
        let no_records = Strings::default();
        let column = |(target, route): (&Target, &Route)| {
            if let Some(column) = views::column(&self.batch, self.at..self.at + rows, &route.steps, target) {
                return Ok(column);
            }
            let mut sink = Sink::new(target, &no_records);
            write(&self.batch, self.at..self.at + rows, &route.steps, 0, &mut sink)
                .map_err(|error| target.blame(error))?;
            Ok(sink.finish(rows))
        };
        self.targets.iter().zip(&self.routes).map(column).collect()
    }

    /// How many of the batch's next rows make a chunk.
    fn measure(&mut self) -> usize {
        // A null may stand for a whole row of a fixed shape.
        let least_bytes = |target: &Target| {
            target.dims.iter().map(|dim| u64::from(dim.unwrap_or(0))).product::<u64>() * target.dtype.width() as u64
        };
        let least_row_bytes = self.targets.iter().map(least_bytes).sum::<u64>().max(8);
        let left = self.batch.len() - self.at;
        // A little more is better than a tiny last chunk.
        let mut rows = if left <= self.chunk_rows + self.chunk_rows / 4 { left } else { self.chunk_rows };
        loop {
            let bytes = weigh(&self.batch, self.at..self.at + rows).max(rows as u64 * least_row_bytes);
            self.chunk_rows = (rows as u64 * (BATCH_BYTES * 3 / 4) / bytes).max(1) as usize;
            if bytes <= BATCH_BYTES || rows == 1 {
                return rows;
            }
            rows = self.chunk_rows;
        }
    }

    /// The next chunk. It ends before a bad row, which is found by halving and fails once it comes first.
    fn cut(&mut self) -> Result<Vec<Column>> {
        let mut rows = self.measure();
        loop {
            match self.convert(rows) {
                Ok(columns) => {
                    (self.at, self.row) = (self.at + rows, self.row + rows as u64);
                    return Ok(columns);
                }
                Err(error) if rows == 1 => return Err(error.at(self.row)),
                Err(_) => rows /= 2,
            }
        }
    }

    /// `None` if there is nothing to tell, but more to do.
    fn step(&mut self) -> Result<Option<Scanned>> {
        let table = match &mut self.phase {
            Phase::Opening(opener) => {
                return opener.poll(&mut self.source)?.map_or(Ok(Some(Scanned::Waiting)), |table| self.begin(table));
            }
            Phase::Reading(table) => table,
            Phase::Ended => return Ok(Some(Scanned::End)),
        };
        if self.at == self.batch.len() {
            (self.batch, self.at) = (StructArray::new_empty_fields(0, None), 0);
            match table.next(&mut self.source)? {
                Next::Rows(batch) => self.batch = batch.into(),
                Next::Again => {}
                Next::Waiting => return Ok(Some(Scanned::Waiting)),
                Next::End => return Ok(Some(Scanned::End)),
            }
            self.at = self.first_row.saturating_sub(self.row).min(self.batch.len() as u64) as usize;
            self.row += self.at as u64;
            return Ok(None);
        }
        let share = table.share(&self.source);
        Ok(Some(Scanned::Rows(self.cut()?, share)))
    }
}

impl Scan for TableScan {
    fn advance(&mut self) -> Result<Scanned> {
        Ok(match self.step()? {
            Some(rows @ Scanned::Rows(..)) => rows,
            Some(news) if self.source.wants.is_empty() => news,
            _ => Scanned::Wants(std::mem::take(&mut self.source.wants)),
        })
    }

    fn give(&mut self, extent: usize, block: Option<Bytes>, file_bytes: Option<u64>) -> Result<()> {
        self.source.give(extent, block, file_bytes)
    }
}
