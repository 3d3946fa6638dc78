//! CSV and TSV: RFC 4180, and what spreadsheets really write.
//!
//! `syntax` finds records and cells, `dialect` settles how one file is written, `numbers` reads its numbers, and
//! `infer` proposes columns. Each chunk of records carries its file's dialect, so any worker can parse it.

mod dialect;
mod frame;
mod head;
mod infer;
mod numbers;
mod syntax;

use std::rc::Rc;

use borsh::BorshDeserialize;
use serde::Deserialize;

use super::Parser;
use super::excerpts::Excerpts;
use super::sink::{ColumnSpec, Target};
use crate::column::{Column, DType, Span, Strings};
use crate::error::{Fault, Result};
use crate::text::decimal::{Decimals, Strided};
use crate::text::number;
use crate::{ensure, error};
use dialect::Dialect;
pub use frame::Records;
pub use infer::{Proposal, propose};
use syntax::Cell;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct CsvOptions {
    /// What is `None` here is settled from the file, except that `quote` is then off.
    pub delimiter: Option<u8>,
    pub quote: Option<u8>,
    pub decimal: Option<u8>,
    pub thousands: Option<u8>,
    pub header: bool,
    /// Lines above the header.
    pub skip_lines: Option<u32>,
    /// Spaces around text that is not quoted do not count.
    pub trim: bool,
    /// A last row that looks like one of totals is data, and not an error.
    #[serde(default)]
    pub keeps_totals: bool,
}

impl CsvOptions {
    fn check(&self) -> Result<()> {
        ensure!(self.delimiter.is_none() || self.delimiter != self.quote, "`delimiter` and `quote` must differ");
        ensure!(self.decimal.is_none() || self.decimal != self.thousands, "`decimal` and `thousands` must differ");
        Ok(())
    }
}

/// Some records, cut into cells.
struct Table<'a> {
    records: &'a Strings,
    dialect: &'a Dialect,
    /// For each record: the position before its first cell, and after each cell that is needed.
    edges: Vec<u32>,
}

impl<'a> Table<'a> {
    #[inline(never)]
    fn cut(records: &'a Strings, dialect: &'a Dialect) -> Result<Self, Fault> {
        let (bytes, stride) = (&*records.bytes, dialect.needed as usize + 1);
        let mut edges = Vec::with_capacity((records.len() * stride).min(bytes.len()) + 64);
        for (row, &span) in records.spans.iter().enumerate() {
            dialect.syntax.cut(bytes, span, &mut edges).map_err(|error| error.at_index(row))?;
            if edges.len() != (row + 1) * stride {
                dialect.check_width(bytes, &edges[row * stride..]).map_err(|error| error.at_index(row))?;
                edges.truncate((row + 1) * stride);
            }
        }
        Ok(Self { records, dialect, edges })
    }

    /// One cell of each record, as it is written.
    fn spans(&self, cell: usize) -> Strided<'_> {
        let (edges, stride) = (self.edges.get(cell..).unwrap_or_default(), self.dialect.needed as usize + 1);
        Strided { edges, len: self.records.len(), stride, gap: 1 }
    }

    #[inline(never)]
    fn cell(&self, row: usize, spans: &Strided) -> Cell {
        self.dialect.syntax.cell(&self.records.bytes, spans.get(row))
    }

    #[inline(never)]
    fn numbers(&self, spans: Strided, target: &Target) -> Result<Column, Fault> {
        let (bytes, dtype, default) = (&*self.records.bytes, target.dtype, target.default.as_ref().map(Column::bits));
        // A column that is quoted or spaced is so throughout, and is worth unwrapping first.
        let unwrapped: Option<Vec<Span>> = (spans.len > 0 && self.cell(0, &spans).span != spans.get(0))
            .then(|| (0..spans.len).map(|row| self.cell(row, &spans).span).collect());
        let decimals = Decimals::new(dtype, self.dialect.numbers.plain_point());
        let (mut values, mut others) =
            decimals.read_all(bytes, unwrapped.as_deref().map_or(spans, Strided::of), default);
        let text = |row: u32| crate::text::whitespace::trim(self.cell(row as usize, &spans).raw(bytes));
        if target.has_numeric_null() {
            others.extend((0..spans.len as u32).filter(|&row| target.is_null(text(row))));
        }
        for row in others {
            let bits = match text(row) {
                text if text.is_empty() || target.is_null(text) => default.ok_or_else(|| target.missing()),
                text => self.dialect.numbers.parse(text, dtype),
            };
            number::set(&mut values, row as usize, dtype, bits.map_err(|error| error.at_index(row as usize))?);
        }
        // One file may write its marker both as -200 and as -200,0.
        for null in target.spec.null_values.iter().filter_map(|null| self.null_bits(null.as_bytes(), dtype)) {
            for (row, value) in values.chunks_exact_mut(dtype.width()).enumerate() {
                if *value == null.to_le_bytes()[..dtype.width()] {
                    number::set(value, 0, dtype, default.ok_or_else(|| target.missing().at_index(row))?);
                }
            }
        }
        Ok(Column::from_bytes(dtype, values))
    }

    fn null_bits(&self, null: &[u8], dtype: DType) -> Option<u64> {
        self.dialect.numbers.parse(null, dtype).ok().or_else(|| number::try_parse(null, dtype, true))
    }

    #[inline(never)]
    fn texts(&self, spans: Strided, target: &Target) -> Result<Column, Fault> {
        let (bytes, syntax, mut out) =
            (&*self.records.bytes, self.dialect.syntax, Excerpts::new(self.records, spans.len));
        for row in 0..spans.len {
            let cell = syntax.cell(bytes, spans.get(row));
            // An empty cell is the empty string unless the column has a default. A quoted one always is.
            let is_missing = (cell.span[0] == cell.span[1] && !cell.is_quoted && target.default.is_some())
                || target.is_null(cell.raw(bytes));
            match &target.default {
                Some(default) if is_missing => out.push_copy(default.strings().get(0)),
                None if is_missing => return Err(target.missing().at_index(row)),
                _ if cell.has_escapes => out.push_with(|out| cell.write(bytes, syntax, out)),
                _ => out.push(cell.span),
            }
        }
        Ok(out.finish())
    }
}

fn parse(records: &Strings, dialect: &Dialect, targets: &[Target]) -> Result<Vec<Column>, Fault> {
    let table = Table::cut(records, dialect)?;
    let column = |(target, &cell): (&Target, &u32)| {
        let spans = table.spans(cell as usize);
        let column = if target.dtype.is_text() { table.texts(spans, target) } else { table.numbers(spans, target) };
        column.map_err(|fault| target.blame(fault.error).at_index(fault.index))
    };
    targets.iter().zip(&dialect.cells).map(column).collect()
}

/// The parser takes the dialect from a second column. Without one, as in `decodeCsv`, the columns go by position.
pub fn parser(columns: &[ColumnSpec], options: &CsvOptions) -> Result<Parser> {
    let targets = Target::all(columns)?;
    if let Some(target) = targets.iter().find(|target| !target.dims.is_empty()) {
        return Err(target.blame(error!(
            InvalidArgument,
            "a CSV column has one value in each row; read it as a string, and split that"
        )));
    }
    options.check()?;
    let by_position = Dialect::by_position(columns, options);
    Ok(Rc::new(move |inputs| {
        let given = inputs.get(1).and_then(|dialects| dialects.strings().iter().next());
        let dialect = given.map(|bytes| Dialect::try_from_slice(bytes).expect("the framer wrote it"));
        parse(inputs[0].strings(), dialect.as_ref().unwrap_or(&by_position), &targets)
    }))
}
