//! Settles how one file is written, once, from its head, the options and the declared columns.

use std::borrow::Cow;

use borsh::{BorshDeserialize, BorshSerialize};

use super::CsvOptions;
use super::numbers::Numbers;
use super::syntax::{NONE, Scanner, Syntax};
use crate::error::{Error, Result, quoted};
use crate::format::ColumnSpec;
use crate::format::lines::{BOM, not_utf8};
use crate::table::Index;
use crate::text::whitespace::trim;
use crate::{ensure, error};

/// In order of preference where nothing else decides.
const DELIMITERS: [u8; 4] = [b',', b'\t', b';', b'|'];
/// The header is among this many rows that are not empty.
const HEADER_WITHIN: usize = 50;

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

pub struct Row<'a> {
    pub cells: Vec<Cow<'a, [u8]>>,
    end: usize,
    line: u64,
    /// Why it could not be cut into cells.
    error: Option<Error>,
}

impl Row<'_> {
    /// The count of cells up to the last that is not empty.
    fn extent(&self) -> usize {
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
    top: (usize, u64),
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

    fn median(&self, measure: impl Fn(&Row<'a>) -> usize) -> usize {
        let mut sizes: Vec<usize> = self.rows.iter().map(measure).collect();
        sizes.sort_unstable();
        sizes.get(sizes.len() / 2).copied().unwrap_or(0)
    }

    /// How well the delimiter fits: the rows that have the usual count of cells, and that count.
    fn fit(&self) -> (usize, usize) {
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
    fn locate(&self, row: usize, columns: &[ColumnSpec]) -> Vec<Vec<u32>> {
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

pub fn refuse_archive(head: &[u8]) -> Result<()> {
    ensure!(
        !head.starts_with(b"PK\x03\x04"),
        "this is a zip archive, such as an Excel workbook; unpack it or save it as CSV"
    );
    Ok(())
}

/// Whether a record is like a spreadsheet's row of totals: such a label, and then only numbers and empty cells.
pub fn looks_like_totals(record: &[u8], syntax: Syntax) -> bool {
    let is_label = |cell: &[u8]| matches!(simplified(cell).trim_end_matches(':'), "total" | "totals" | "grand total");
    Reading::new(record, true, syntax, 0).rows.first().is_some_and(|row| {
        let mut filled = row.cells.iter().filter(|cell| !cell.is_empty());
        filled.next().is_some_and(|cell| is_label(cell)) && filled.count().max(1) == row.count_numbers()
    })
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
