//! Settles how one file is written, once, from its head, the options and the declared columns.

use std::borrow::Cow;

use borsh::{BorshDeserialize, BorshSerialize};

use super::CsvOptions;
use super::head::{HEADER_WITHIN, Reading, Row, readings};
use super::numbers::Numbers;
use super::syntax::{NONE, Syntax};
use crate::error::{Result, quoted};
use crate::format::ColumnSpec;
use crate::format::lines::not_utf8;
use crate::text::whitespace::trim;
use crate::{ensure, error};

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Dialect {
    pub syntax: Syntax,
    pub numbers: Numbers,
    /// Each column's cell.
    pub cells: Vec<u32>,
    /// A record has at least this many cells, and past `width` only empty ones.
    pub needed: u32,
    width: u32,
    /// A record that is given alone may not even have empty cells to spare.
    is_strict: bool,
}

pub fn refuse_archive(head: &[u8]) -> Result<()> {
    ensure!(
        !head.starts_with(b"PK\x03\x04"),
        "this is a zip archive, such as an Excel workbook; unpack it or save it as CSV"
    );
    Ok(())
}

pub fn check_encoding(head: &[u8]) -> Result<()> {
    match str::from_utf8(head) {
        Err(invalid) if invalid.error_len().is_some() => Err(not_utf8(head[invalid.valid_up_to()])),
        _ => Ok(()),
    }
}

/// A header: its reading, its row, and each column's cells.
type Header<'a> = (&'a Reading<'a>, usize, Vec<Vec<u32>>);

/// The first row that names every column; or else the one that names the most, for the message.
fn find_header<'a>(readings: &'a [Reading], columns: &[ColumnSpec], options: &CsvOptions) -> Option<Header<'a>> {
    let mut best: Option<(usize, Header)> = None;
    for reading in readings.iter().filter(|reading| !reading.rows.is_empty()) {
        let (guessed, is_wide) = (reading.guess_header(options), reading.median(Row::extent) > 1);
        let searched = if options.skip_lines.is_some() || columns.iter().all(|column| column.index.is_some()) {
            0
        } else {
            HEADER_WITHIN
        };
        for row in (0..reading.rows.len().min(searched)).chain([guessed]) {
            let cells = reading.locate(row, columns);
            // A title may be a column's name, but it is narrower than the table.
            let is_title = (row < guessed || is_wide) && reading.rows[row].extent() == 1;
            let score =
                2 * cells.iter().filter(|found| !found.is_empty() && !is_title).count() + usize::from(row == guessed);
            if score >= 2 * columns.len() {
                return Some((reading, row, cells));
            }
            if best.as_ref().is_none_or(|(best, _)| score > *best) {
                best = Some((score, (reading, row, cells)));
            }
        }
    }
    best.map(|(_, header)| header)
}

impl Dialect {
    /// For records that have no file around them.
    pub fn by_position(columns: &[ColumnSpec], options: &CsvOptions) -> Self {
        let cells: Vec<u32> = columns.iter().zip(0..).map(|(column, place)| column.index.unwrap_or(place)).collect();
        let (needed, picks) =
            (cells.iter().max().map_or(1, |last| last + 1), columns.iter().any(|column| column.index.is_some()));
        let syntax = Syntax {
            delimiter: options.delimiter.unwrap_or(b','),
            quote: options.quote.unwrap_or(NONE),
            trim: options.trim,
        };
        let numbers = Numbers::settle(options, b',', std::iter::empty());
        Self { syntax, numbers, cells, needed, width: if picks { u32::MAX } else { needed }, is_strict: true }
    }

    /// Gives the dialect, and where and on which line to scan for records.
    pub fn settle(
        head: &[u8],
        is_whole: bool,
        columns: &[ColumnSpec],
        options: &CsvOptions,
    ) -> Result<(Self, usize, u64)> {
        refuse_archive(head)?;
        let readings = readings(head, is_whole, options);
        let mut dialect = Self { is_strict: false, ..Self::by_position(columns, options) };
        let (reading, first_row, start) = match options
            .header
            .then(|| find_header(&readings, columns, options))
            .flatten()
        {
            Some((reading, row, cells)) => {
                let header = &reading.rows[row];
                dialect.cells = check_header(head, header, columns, &cells).map_err(|error| error.at(header.line))?;
                dialect.needed = dialect.cells.iter().map(|cell| cell + 1).fold(header.extent() as u32, u32::max);
                dialect.width = header.cells.len() as u32;
                let breaks = |cell: &Cow<[u8]>| {
                    (0..cell.len())
                        .filter(|&at| {
                            matches!(cell[at..], [b'\n', ..] | [b'\r']) || (cell[at] == b'\r' && cell[at + 1] != b'\n')
                        })
                        .count()
                };
                (reading, row + 1, (header.end, header.line + header.cells.iter().map(breaks).sum::<usize>() as u64))
            }
            None => {
                ensure!(is_whole || !options.header, "there is no header at the top of the file");
                let is_as_declared = |reading: &&Reading| reading.fit() == (readings[0].fit().0, columns.len());
                let reading = readings.iter().find(is_as_declared).filter(|_| dialect.width != u32::MAX);
                let reading = reading.unwrap_or(&readings[0]);
                (reading, 0, reading.top)
            }
        };
        let numeric = columns
            .iter()
            .zip(&dialect.cells)
            .filter(|(column, _)| !column.field.ty.dtype.is_text())
            .map(|(_, &cell)| cell);
        Ok((
            Self { syntax: reading.syntax, numbers: reading.numbers(options, first_row, numeric), ..dialect },
            start.0,
            start.1,
        ))
    }

    /// Checks a record that does not have exactly the cells needed.
    #[inline(never)]
    pub fn check_width(&self, bytes: &[u8], edges: &[u32]) -> Result<()> {
        let found = edges.len() as u32 - 1;
        let mut spare = edges.windows(2).skip(self.width as usize);
        let fits = spare.all(|pair| {
            !self.is_strict && trim(self.syntax.cell(bytes, [pair[0].wrapping_add(1), pair[1]]).raw(bytes)).is_empty()
        });
        ensure!(
            found >= self.needed && fits,
            "expected {} cells, found {found} in {}",
            if found < self.needed { self.needed } else { self.width },
            quoted(&bytes[edges[0].wrapping_add(1) as usize..edges[found as usize] as usize])
        );
        Ok(())
    }
}

fn check_header(head: &[u8], header: &Row, columns: &[ColumnSpec], found: &[Vec<u32>]) -> Result<Vec<u32>> {
    header.error.clone().map_or(Ok(()), Err)?;
    let only = |(column, found): (&ColumnSpec, &Vec<u32>)| match found[..] {
        [cell] => Ok(cell),
        [] => {
            check_encoding(&head[..header.end])?;
            let names: Vec<String> = header.cells.iter().take(20).map(|cell| quoted(cell)).collect();
            let hint = "If the file has no header, pass `header: false`";
            Err(error!(InvalidArgument, "there is no such column; the header has {}. {hint}", names.join(", "))
                .in_field(&column.field.name))
        }
        _ => Err(error!(InvalidArgument, "the header has this name twice; give the column's number as `from`")
            .in_field(&column.field.name)),
    };
    columns.iter().zip(found).map(only).collect()
}
