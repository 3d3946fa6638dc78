//! CSV and TSV: RFC 4180, and what spreadsheets really write.
//!
//! `syntax` finds records and cells, `dialect` settles how one file is written, `numbers` reads its numbers, and
//! `infer` proposes columns. Each chunk of records carries its file's dialect, so any worker can parse it.

mod dialect;
mod frame;
mod infer;
mod numbers;
mod syntax;

use std::rc::Rc;

use borsh::BorshDeserialize;
use serde::Deserialize;

use super::Parser;
use super::sink::{ColumnSpec, Target};
use crate::column::{Column, DType, Span, Strings, StringsBuilder};
use crate::error::{Fault, Result};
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
    #[inline(never)]
    fn spans(&self, cell: usize) -> Vec<Span> {
        self.edges
            .chunks_exact(self.dialect.needed as usize + 1)
            .map(|edges| [edges[cell].wrapping_add(1), edges[cell + 1]])
            .collect()
    }

    fn cell(&self, span: Span) -> Cell {
        self.dialect.syntax.cell(&self.records.bytes, span)
    }

    #[inline(never)]
    fn numbers(&self, mut spans: Vec<Span>, target: &Target) -> Result<Column, Fault> {
        let (bytes, dtype) = (&*self.records.bytes, target.dtype);
        // A column that is quoted or spaced is so throughout, and is worth unwrapping first.
        if spans.first().is_some_and(|&span| self.cell(span).span != span) {
            spans.iter_mut().for_each(|span| *span = self.cell(*span).span);
        }
        let (mut values, mut others) = number::parse_plain(bytes, &spans, dtype, self.dialect.numbers.plain_point());
        let text = |row: u32| crate::text::whitespace::trim(self.cell(spans[row as usize]).raw(bytes));
        if !target.spec.null_values.is_empty() {
            others.extend((0..spans.len() as u32).filter(|&row| target.is_null(text(row))));
        }
        let default = target.default.as_ref().map(Column::bits);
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
        self.dialect.numbers.parse(null, dtype).or_else(|_| number::parse(null, dtype, true)).ok()
    }

    #[inline(never)]
    fn texts(&self, mut spans: Vec<Span>, target: &Target) -> Result<Column, Fault> {
        let (bytes, syntax) = (&*self.records.bytes, self.dialect.syntax);
        // An empty cell is the empty string unless the column has a default. A quoted one always is.
        let is_missing = |cell: &Cell| {
            (cell.span[0] == cell.span[1] && !cell.is_quoted && target.default.is_some())
                || target.is_null(cell.raw(bytes))
        };
        let plain = spans.iter_mut().position(|span| {
            let cell = syntax.cell(bytes, *span);
            let needs_copy = cell.has_escapes || is_missing(&cell);
            *span = if needs_copy { *span } else { cell.span };
            needs_copy
        });
        let Some(plain) = plain else { return Ok(Column::Strings(self.records.with_spans(spans))) };
        let mut out = StringsBuilder::default();
        spans[..plain].iter().for_each(|&[start, end]| out.push(&bytes[start as usize..end as usize]));
        for (row, cell) in spans.iter().map(|&span| syntax.cell(bytes, span)).enumerate().skip(plain) {
            match (is_missing(&cell), &target.default) {
                (false, _) => out.push_with(|out| cell.write(bytes, syntax, out)),
                (true, Some(default)) => out.push(default.strings().get(0)),
                (true, None) => return Err(target.missing().at_index(row)),
            }
        }
        Ok(Column::Strings(out.finish()))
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
    ensure!(
        options.delimiter.is_none() || options.delimiter != options.quote,
        "the delimiter and the quote must differ"
    );
    ensure!(options.decimal.is_none() || options.decimal != options.thousands, "`decimal` and `thousands` must differ");
    let by_position = Dialect::by_position(columns, options);
    Ok(Rc::new(move |inputs| {
        let given = inputs.get(1).and_then(|dialects| dialects.strings().iter().next());
        let dialect = given.map(|bytes| Dialect::try_from_slice(bytes).expect("the framer wrote it"));
        parse(inputs[0].strings(), dialect.as_ref().unwrap_or(&by_position), &targets)
    }))
}
