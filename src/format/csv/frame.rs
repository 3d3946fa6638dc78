//! Cuts a CSV file into records, once its head has settled its dialect.

use std::rc::Rc;

use super::CsvOptions;
use super::dialect::Dialect;
use super::head::looks_like_totals;
use super::syntax::{Scanner, Syntax};
use crate::column::{Chunk, Column, Origin, Strings};
use crate::error;
use crate::error::{Error, Result};
use crate::format::binary::split_front;
use crate::format::{ColumnSpec, Framer, MAX_RECORD_BYTES};

/// The head ends after this many CRs and LFs past any lines skipped, or at `HEAD_BYTES`.
const HEAD_BREAKS: usize = 200;
const HEAD_BYTES: usize = 1 << 20;
/// A longer record is not examined for being a row of totals.
const TOTALS_BYTES: usize = 4096;

fn head_breaks(options: &CsvOptions) -> usize {
    HEAD_BREAKS + 2 * options.skip_lines.unwrap_or(0).min(1 << 20) as usize
}

/// The part of `text` that settles the dialect.
pub fn head_of<'a>(text: &'a [u8], options: &CsvOptions) -> &'a [u8] {
    memchr::memchr2_iter(b'\n', b'\r', text).nth(head_breaks(options) - 1).map_or(text, |at| &text[..=at])
}

pub struct Records {
    input: u32,
    setup: Rc<(Vec<ColumnSpec>, CsvOptions)>,
    text: Vec<u8>,
    /// While the head is coming: the line breaks that it still lacks.
    breaks_left: usize,
    /// Afterwards: the dialect, and a column of one row that holds it.
    settled: Option<(Syntax, Column)>,
    scanner: Scanner,
    /// The line of the latest record, if it looks like a row of totals.
    totals: Option<u64>,
}

impl Records {
    pub fn new(input: u32, setup: Rc<(Vec<ColumnSpec>, CsvOptions)>) -> Self {
        let breaks_left = head_breaks(&setup.1);
        Self { input, setup, text: Vec::new(), breaks_left, settled: None, scanner: Scanner::default(), totals: None }
    }

    /// The length of the head, if it is complete now that `new` more bytes are in. It does not depend on how they came.
    fn head_len(&mut self, new: usize) -> Option<usize> {
        let from = self.text.len() - new;
        for at in memchr::memchr2_iter(b'\n', b'\r', &self.text[from..self.text.len().min(HEAD_BYTES)]) {
            self.breaks_left -= 1;
            if self.breaks_left == 0 {
                return Some(from + at + 1);
            }
        }
        (self.text.len() >= HEAD_BYTES).then_some(HEAD_BYTES)
    }

    fn settle(&mut self, head_len: Option<usize>) -> Result<()> {
        let head = &self.text[..head_len.unwrap_or(self.text.len())];
        let (dialect, start, line) = Dialect::settle(head, head_len.is_none(), &self.setup.0, &self.setup.1)?;
        let encoded = borsh::to_vec(&dialect).expect("a Vec accepts any write");
        (self.settled, self.scanner) =
            (Some((dialect.syntax, Column::Strings([encoded].into_iter().collect()))), Scanner::at(start, line));
        Ok(())
    }
}

fn too_long(line: u64) -> Error {
    error!(ResourceExhausted, "the record is longer than 64 MiB; is a quote not closed?").at(line)
}

impl Framer for Records {
    fn feed(&mut self, block: Option<&[u8]>, out: &mut Vec<Chunk>) -> Result<()> {
        self.text.extend_from_slice(block.unwrap_or_default());
        if self.settled.is_none() {
            match block.map(|block| self.head_len(block.len())) {
                Some(None) => return Ok(()),
                head_len => self.settle(head_len.flatten())?,
            }
        }
        let (syntax, dialect) = self.settled.as_ref().expect("it was just settled");
        let (mut spans, mut lines) = (Vec::new(), Vec::new());
        self.scanner.scan(&self.text, *syntax, block.is_none(), &mut spans, &mut lines);
        if spans.first().is_some_and(|[start, end]| (end - start) as usize > MAX_RECORD_BYTES) {
            return Err(too_long(lines[0]));
        }
        if let Some(&[start, end]) = spans.last().filter(|_| self.setup.1.header && !self.setup.1.keeps_totals) {
            let record = &self.text[start as usize..end as usize];
            self.totals =
                lines.last().copied().filter(|_| record.len() <= TOTALS_BYTES && looks_like_totals(record, *syntax));
        }
        if self.scanner.start > 0 {
            let (rows, bytes) = (spans.len(), split_front(&mut self.text, self.scanner.start));
            let fields = vec![Column::Strings(Strings { spans: spans.into(), bytes }), dialect.repeat(rows)];
            out.push(Chunk { rows, fields, origins: vec![Origin::column(self.input, lines.into_iter())] });
            self.scanner.shift();
        }
        match block {
            _ if self.text.len() > MAX_RECORD_BYTES => Err(too_long(self.position())),
            None if self.scanner.in_quotes => {
                let hint = "the file is truncated, or its quotes are plain text and need `quote: null`";
                Err(error!(DataLoss, "a quote that opens here is never closed: {hint}").at(self.position()))
            }
            None => self.totals.map_or(Ok(()), |line| {
                let hint = "To read it as data, pass `keepTotals: true`";
                Err(error!(InvalidArgument, "the last row looks like a row of totals; remove it. {hint}").at(line))
            }),
            _ => Ok(()),
        }
    }

    fn position(&self) -> u64 {
        self.scanner.start_line
    }

    fn held_bytes(&self) -> Option<usize> {
        // Whether the file ends in a row of totals depends on its last record, so that one is always read again.
        (self.settled.is_some() && !self.scanner.after_cr && self.totals.is_none()).then_some(self.text.len())
    }

    fn jump(&mut self, position: u64) {
        (self.text, self.scanner, self.totals) = (Vec::new(), Scanner::at(0, position), None);
    }
}
