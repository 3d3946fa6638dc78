//! Finds the records of a CSV file and the cells of a record.
//!
//! A quote opens a cell only at its start, spaces aside; elsewhere it is text, as in `5" disk`. Inside, two quotes
//! stand for one. After the closing quote the cell must end.
//!
//! Quotes are *regular* where each one opens or closes a cell, with no spaces around it, or is doubled. Their parity
//! then tells what is quoted, 64 bytes at a time. Elsewhere they are looked at one by one.

use borsh::{BorshDeserialize, BorshSerialize};
use wide::u8x16;

use crate::column::Span;
use crate::error;
use crate::error::Result;
use crate::text::masks::{BLOCK, find, mask_at, push_positions, running_parity};

/// Stands for no delimiter or no quote. UTF-8 never has this byte.
pub const NONE: u8 = 0xff;

#[derive(Clone, Copy, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Syntax {
    pub delimiter: u8,
    pub quote: u8,
    pub trim: bool,
}

pub struct Cell {
    /// Without its quotes.
    pub span: Span,
    pub is_quoted: bool,
    pub has_escapes: bool,
}

impl Cell {
    pub fn raw<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[self.span[0] as usize..self.span[1] as usize]
    }

    pub fn write(&self, bytes: &[u8], syntax: Syntax, out: &mut Vec<u8>) {
        let mut rest = self.raw(bytes);
        while let Some(at) = self.has_escapes.then(|| memchr::memchr(syntax.quote, rest)).flatten() {
            out.extend_from_slice(&rest[..=at]);
            rest = rest.get(at + 2..).unwrap_or_default();
        }
        out.extend_from_slice(rest);
    }
}

impl Syntax {
    fn is_padding(self, byte: u8) -> bool {
        byte == b' ' && self.delimiter != b' '
    }

    /// Whether a record has nothing but delimiters and spaces.
    pub fn is_empty(self, record: &[u8]) -> bool {
        record.iter().all(|&byte| byte == self.delimiter || matches!(byte, b' ' | b'\t'))
    }

    /// Appends the position before the record's first cell, and the one after each cell.
    #[inline(always)]
    pub fn cut(self, bytes: &[u8], [start, end]: Span, edges: &mut Vec<u32>) -> Result<()> {
        let (delimiter, quote, mut at) = (u8x16::splat(self.delimiter), u8x16::splat(self.quote), start);
        // What the last block leaves to this one: all ones inside quotes, and a bit each for its last byte.
        let (mut in_quotes, mut may_open, mut closed, mut irregular) = (0, 1, 0, 0);
        edges.push(start.wrapping_sub(1));
        let first = edges.len();
        while at < end {
            let inside = u64::MAX >> (BLOCK as u32).saturating_sub(end - at);
            let quotes = mask_at(bytes, at as usize, |lanes| lanes.simd_eq(quote)) & inside;
            let delimiters = mask_at(bytes, at as usize, |lanes| lanes.simd_eq(delimiter)) & inside;
            let (quoted, marks) = (running_parity(quotes) ^ in_quotes, quotes | delimiters);
            let closing = quotes & !quoted;
            irregular |= (quotes & quoted & !(marks << 1 | may_open)) | ((closing << 1 | closed) & inside & !marks);
            (in_quotes, may_open, closed) = ((quoted >> 63).wrapping_neg(), marks >> 63, closing >> 63);
            push_positions::<true>(delimiters & !quoted, at, edges);
            at += BLOCK as u32;
        }
        if irregular | in_quotes != 0 {
            edges.truncate(first);
            self.cut_irregular(bytes, start, end, edges)?;
        }
        edges.push(end);
        Ok(())
    }

    #[inline(never)]
    fn cut_irregular(self, bytes: &[u8], mut at: u32, end: u32, edges: &mut Vec<u32>) -> Result<()> {
        let (delimiter, quote) = (u8x16::splat(self.delimiter), u8x16::splat(self.quote));
        loop {
            let marks = |lanes: u8x16| (lanes.simd_eq(delimiter) | lanes.simd_eq(quote)).to_bitmask();
            at = find(bytes, at as usize, end as usize, marks) as u32;
            if at == end {
                return Ok(());
            } else if bytes[at as usize] == self.delimiter {
                edges.push(at);
                at += 1;
            } else {
                at = self.pass_quoted(&bytes[..end as usize], at, edges)?;
            }
        }
    }

    /// Returns where to go on after the quote at `at`: past its cell if it opens one.
    #[inline(never)]
    fn pass_quoted(self, record: &[u8], at: u32, edges: &[u32]) -> Result<u32> {
        let (cell, mut at) = (edges[edges.len() - 1].wrapping_add(1) as usize, at as usize + 1);
        if !record[cell..at - 1].iter().rev().all(|&byte| self.is_padding(byte)) {
            return Ok(at as u32);
        }
        let hint = "If quotes are plain text in this file, pass `quote: null`";
        loop {
            let near = record[at..].iter().take(16).position(|&byte| byte == self.quote);
            at += 1 + near
                .or_else(|| memchr::memchr(self.quote, &record[at..]))
                .ok_or_else(|| error!(InvalidArgument, "a quote is never closed. {hint}"))?;
            if record.get(at) != Some(&self.quote) {
                break;
            }
            at += 1;
        }
        match record[at..].iter().find(|&&byte| !self.is_padding(byte)) {
            Some(&next) if next != self.delimiter => {
                Err(error!(InvalidArgument, "a cell goes on after its closing quote. {hint}"))
            }
            _ => Ok(at as u32),
        }
    }

    /// The content of a cell that [`Self::cut`] found.
    #[inline(always)]
    pub fn cell(self, bytes: &[u8], span @ [mut start, mut end]: Span) -> Cell {
        while start < end && bytes[start as usize] == b' ' {
            start += 1;
        }
        while start < end && bytes[end as usize - 1] == b' ' {
            end -= 1;
        }
        match bytes[start as usize..end as usize] {
            [first, .., _] if first == self.quote => {
                let quotes = |lanes: u8x16| lanes.simd_eq(u8x16::splat(first)).to_bitmask();
                let has_escapes = find(bytes, start as usize + 1, end as usize, quotes) + 1 < end as usize;
                Cell { span: [start + 1, end - 1], is_quoted: true, has_escapes }
            }
            _ => Cell { span: if self.trim { [start, end] } else { span }, is_quoted: false, has_escapes: false },
        }
    }
}

/// Finds where records end, in text that comes a piece at a time.
#[derive(Default)]
pub struct Scanner {
    /// Positions in the text, which the owner may shift: where the open record starts, and how far it is scanned.
    pub start: usize,
    scanned: usize,
    pub in_quotes: bool,
    /// Just past the last closing quote.
    closed: Option<usize>,
    pub after_cr: bool,
    /// The line on which the open record starts, and the line being scanned.
    pub start_line: u64,
    line: u64,
}

impl Scanner {
    pub fn at(start: usize, line: u64) -> Self {
        Self { start, scanned: start, start_line: line, line, ..Self::default() }
    }

    /// Forgets the text before the open record.
    pub fn shift(&mut self) {
        (self.closed, self.scanned) =
            (self.closed.and_then(|at| at.checked_sub(self.start)), self.scanned - self.start);
        self.start = 0;
    }

    #[inline(never)]
    fn pass_quote(&mut self, text: &[u8], at: usize, syntax: Syntax) {
        let starts_cell = || {
            let before = text[self.start..at].iter().rfind(|&&byte| !syntax.is_padding(byte));
            before.is_none_or(|&byte| byte == syntax.delimiter)
        };
        (self.in_quotes, self.closed) =
            (!self.in_quotes && (self.closed == Some(at) || starts_cell()), self.in_quotes.then_some(at + 1));
    }

    /// Adds the span and first line of each record that ends in the new part of `text`, unless it is empty.
    #[inline(never)]
    pub fn scan(&mut self, text: &[u8], syntax: Syntax, is_last: bool, spans: &mut Vec<Span>, lines: &mut Vec<u64>) {
        let (from, quote, delimiter) = (self.scanned, u8x16::splat(syntax.quote), u8x16::splat(syntax.delimiter));
        let is_break = |lanes: u8x16| lanes.simd_eq(u8x16::splat(b'\n')) | lanes.simd_eq(u8x16::splat(b'\r'));
        let mut emit = |start: usize, end: usize, line: u64| {
            if !syntax.is_empty(&text[start..end]) {
                spans.push([start as u32, end as u32]);
                lines.push(line);
            }
        };
        for base in (from..text.len()).step_by(BLOCK) {
            let len = BLOCK.min(text.len() - base);
            let quotes = mask_at(text, base, |lanes| lanes.simd_eq(quote)) & u64::MAX >> (BLOCK - len);
            let (mut marks, mut quoted) = (mask_at(text, base, is_break), None);
            if quotes != 0 {
                let parity = running_parity(quotes) ^ u64::from(self.in_quotes).wrapping_neg();
                let may_open = base == self.start || self.closed == Some(base) || text[base - 1] == syntax.delimiter;
                let before = marks | quotes | mask_at(text, base, |lanes| lanes.simd_eq(delimiter));
                if quotes & parity & !(before << 1 | u64::from(may_open)) == 0 {
                    (quoted, self.in_quotes) = (Some(parity), parity >> 63 == 1);
                    self.closed = ((quotes & !parity) >> (len - 1) == 1).then_some(base + len);
                } else {
                    marks |= quotes;
                }
            }
            while marks != 0 {
                let (bit, at) = (marks & marks.wrapping_neg(), base + marks.trailing_zeros() as usize);
                marks ^= bit;
                if quotes & bit != 0 {
                    self.pass_quote(text, at, syntax);
                    continue;
                }
                let ends_crlf = text[at] == b'\n' && if at == from { self.after_cr } else { text[at - 1] == b'\r' };
                self.line += u64::from(!ends_crlf);
                if quoted.map_or(!self.in_quotes, |quoted| quoted & bit == 0) {
                    emit(self.start, at, self.start_line);
                    (self.start, self.start_line) = (at + 1, self.line);
                }
            }
        }
        if is_last && !self.in_quotes {
            emit(self.start, text.len(), self.start_line);
            self.start = text.len();
        }
        self.after_cr = text[from..].last().map_or(self.after_cr, |&last| last == b'\r');
        self.scanned = text.len();
    }
}
