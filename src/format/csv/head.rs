//! Reads a file's head under each delimiter that it may have, and guesses which row is its header.

use std::borrow::Cow;

use super::CsvOptions;
use super::numbers::Numbers;
use super::syntax::{NONE, Scanner, Syntax};
use crate::error::Error;
use crate::format::ColumnSpec;
use crate::format::lines::BOM;
use crate::table::Index;

/// In order of preference where nothing else decides.
const DELIMITERS: [u8; 4] = [b',', b'\t', b';', b'|'];
/// The header is among this many rows that are not empty.
pub const HEADER_WITHIN: usize = 50;

pub struct Row<'a> {
    pub cells: Vec<Cow<'a, [u8]>>,
    pub end: usize,
    pub line: u64,
    /// Why it could not be cut into cells.
    pub error: Option<Error>,
}

impl Row<'_> {
    /// The count of cells up to the last that is not empty.
    pub fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn count_numbers(&self) -> usize {
        let is_number = |cell: &&Cow<[u8]>| {
            cell.iter().any(u8::is_ascii_digit)
                && cell.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b','))
        };
        self.cells.iter().filter(is_number).count()
    }
}

/// A file's head, read with one delimiter.
pub struct Reading<'a> {
    pub syntax: Syntax,
    pub rows: Vec<Row<'a>>,
    /// Where the first row may start, and on which line.
    pub top: (usize, u64),
}

fn simplified(name: &[u8]) -> String {
    String::from_utf8_lossy(name).trim().to_lowercase()
}

/// The cells of a row that have each name.
struct Places(Index, Vec<Vec<u32>>);

impl Places {
    fn new() -> Self {
        Self(Index::with_capacity(0), Vec::new())
    }

    fn add(&mut self, name: &[u8], cell: u32) {
        match self.0.insert(name, [0, name.len() as u32]).checked_sub(1) {
            Some(known) => self.1[known as usize].push(cell),
            None => self.1.push(vec![cell]),
        }
    }

    #[inline(never)]
    fn of(&self, name: &[u8]) -> Option<Vec<u32>> {
        self.0.get(name, [0, name.len() as u32]).checked_sub(1).map(|known| self.1[known as usize].clone())
    }
}

impl<'a> Reading<'a> {
    pub fn new(head: &'a [u8], is_whole: bool, syntax: Syntax, skip_lines: u32) -> Self {
        let mut start = if head.starts_with(BOM) { BOM.len() } else { 0 };
        for _ in 0..skip_lines.min(head.len() as u32) {
            start += memchr::memchr2(b'\n', b'\r', &head[start..])
                .map_or(head.len() - start, |at| at + 1 + usize::from(head[start + at..].starts_with(b"\r\n")));
        }
        let (mut spans, mut lines) = (Vec::new(), Vec::new());
        Scanner::at(start, skip_lines.into()).scan(head, syntax, is_whole, &mut spans, &mut lines);
        let (mut rows, mut edges) = (Vec::with_capacity(spans.len()), Vec::new());
        for (span, line) in spans.into_iter().zip(lines) {
            edges.clear();
            let error = syntax.cut(head, span, &mut edges).err();
            let mut cells = Vec::with_capacity(edges.len());
            for pair in edges.windows(2) {
                let cell = Syntax { trim: true, ..syntax }.cell(head, [pair[0].wrapping_add(1), pair[1]]);
                cells.push(if cell.has_escapes {
                    let mut text = Vec::new();
                    cell.write(head, syntax, &mut text);
                    Cow::Owned(text)
                } else {
                    Cow::Borrowed(cell.raw(head))
                });
            }
            rows.push(Row { cells, end: span[1] as usize, line, error });
        }
        Self { syntax, rows, top: (start, skip_lines.into()) }
    }

    pub fn median(&self, measure: impl Fn(&Row<'a>) -> usize) -> usize {
        let mut sizes: Vec<usize> = self.rows.iter().map(measure).collect();
        sizes.sort_unstable();
        sizes.get(sizes.len() / 2).copied().unwrap_or(0)
    }

    /// How well the delimiter fits: the rows that have the usual count of cells, and that count.
    pub fn fit(&self) -> (usize, usize) {
        let usual = self.median(|row| row.cells.len());
        (if usual > 1 { self.rows.iter().filter(|row| row.cells.len() == usual).count() } else { 0 }, usual)
    }

    /// The first row that is as wide as the table. A title is narrower, or has only empty cells after it.
    pub fn guess_header(&self, options: &CsvOptions) -> usize {
        let (cells, extent) = (self.median(|row| row.cells.len()), self.median(Row::extent));
        let is_header = |row: &Row| row.cells.len() >= cells.min(extent) && row.extent() > extent / 2;
        let found = self.rows.iter().take(HEADER_WITHIN).position(is_header);
        let Some(row) = found.filter(|_| options.skip_lines.is_none()) else { return 0 };
        // A note may fill most of a row. Then the first full row has no numbers, unlike the records below it.
        if let Some(full) = self.rows.iter().take(HEADER_WITHIN).position(|row| row.extent() >= extent)
            && full > row
            && self.rows[full].count_numbers() == 0
            && self.rows.get(full + 1).is_some_and(|row| row.count_numbers() > 0)
        {
            return full;
        }
        if row == 0 {
            return 0;
        }
        // Numbers under a row that lacks only a name or so are data. Taking them for names would lose a record.
        let (numbers, above) = (self.rows[row].count_numbers(), self.rows[row - 1].extent());
        row - usize::from(numbers == self.rows[row].extent() || (numbers > 0 && above > 1 && above + 1 >= extent))
    }

    /// Each column's cell in a row that may be the header: by its exact name, or else ignoring case and spaces.
    pub fn locate(&self, row: usize, columns: &[ColumnSpec]) -> Vec<Vec<u32>> {
        let cells = &self.rows[row].cells;
        let (mut exact, mut loose) = (Places::new(), Places::new());
        for (cell, at) in cells.iter().zip(0..) {
            exact.add(cell, at);
            loose.add(simplified(cell).as_bytes(), at);
        }
        let locate = |column: &ColumnSpec| {
            let name = column.from.concat();
            match column.index {
                Some(index) => Vec::from_iter(((index as usize) < cells.len()).then_some(index)),
                None => exact
                    .of(name.as_bytes())
                    .or_else(|| loose.of(simplified(name.as_bytes()).as_bytes()))
                    .unwrap_or_default(),
            }
        };
        columns.iter().map(locate).collect()
    }

    pub fn numbers(&self, options: &CsvOptions, first_row: usize, cells: impl Iterator<Item = u32> + Clone) -> Numbers {
        let samples =
            self.rows[first_row..].iter().flat_map(|row| cells.clone().filter_map(|cell| row.cells.get(cell as usize)));
        Numbers::settle(options, self.syntax.delimiter, samples.map(|cell| &**cell))
    }
}

/// The head under each delimiter that it may have, the best fit first. A file of one column has none.
pub fn readings<'a>(head: &'a [u8], is_whole: bool, options: &CsvOptions) -> Vec<Reading<'a>> {
    // Part of a very long first record still shows its delimiter.
    let is_whole = is_whole || (!options.header && memchr::memchr2(b'\n', b'\r', head).is_none());
    let candidates = options.delimiter.map_or([&DELIMITERS[..], &[NONE]].concat(), |given| vec![given]);
    let syntax = |delimiter| Syntax { delimiter, quote: options.quote.unwrap_or(NONE), trim: options.trim };
    let is_possible = |&delimiter: &u8| options.delimiter.is_some() || delimiter == NONE || head.contains(&delimiter);
    let mut left: Vec<_> = candidates
        .into_iter()
        .filter(is_possible)
        .map(|delimiter| Reading::new(head, is_whole, syntax(delimiter), options.skip_lines.unwrap_or(0)))
        .collect();
    let commas_are_decimal = memchr::memchr_iter(b',', head)
        .all(|at| at > 0 && head[at - 1].is_ascii_digit() && head.get(at + 1).is_some_and(u8::is_ascii_digit));
    // Between equal fits, commas are more likely than tabs to be part of a cell.
    let rank = |reading: &Reading| {
        let ((rows, cells), delimiter) = (reading.fit(), reading.syntax.delimiter);
        (rows, rows == 0 && delimiter == NONE, delimiter == b'\t' || (delimiter == b';' && commas_are_decimal), cells)
    };
    std::iter::from_fn(|| (0..left.len()).rev().max_by_key(|&at| rank(&left[at])).map(|best| left.remove(best)))
        .collect()
}

/// Whether a record is like a spreadsheet's row of totals: such a label, and then only numbers and empty cells.
pub fn looks_like_totals(record: &[u8], syntax: Syntax) -> bool {
    let is_label = |cell: &[u8]| matches!(simplified(cell).trim_end_matches(':'), "total" | "totals" | "grand total");
    Reading::new(record, true, syntax, 0).rows.first().is_some_and(|row| {
        let mut filled = row.cells.iter().filter(|cell| !cell.is_empty());
        filled.next().is_some_and(|cell| is_label(cell)) && filled.count().max(1) == row.count_numbers()
    })
}
