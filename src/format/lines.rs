//! Cuts UTF-8 text into lines. LF, CRLF and CR each end one, and a leading BOM is dropped.

use bytes::Bytes;
use memchr::{memchr2, memrchr2};
use wide::u8x16;

use super::binary::records;
use super::{Framer, MAX_RECORD_BYTES, too_long};
use crate::column::utf8::starts_character;
use crate::column::{Chunk, Span, Strings, runs_where};
use crate::error;
use crate::error::{Error, Fault, Result};
use crate::text::masks::positions;

pub const BOM: &[u8] = b"\xef\xbb\xbf";

pub struct Lines {
    input: u32,
    line: u64,
    /// The start of a line whose end has not come. It holds no line break.
    carry: Vec<u8>,
    /// The last byte seen was a CR, so an LF that follows belongs to it.
    after_cr: bool,
    /// If a parser follows: which lines to leave out. The parser then checks the encoding, on whichever worker.
    omits: Option<fn(&[u8]) -> bool>,
}

pub fn not_utf8(byte: u8) -> Error {
    let hint =
        "if the file has another encoding, name it with the `encoding` option, such as 'windows-1252' or 'utf-16le'";
    error!(InvalidArgument, "the byte 0x{byte:02x} is not valid UTF-8; {hint}")
}

pub fn is_blank(line: &[u8]) -> bool {
    line.iter().all(u8::is_ascii_whitespace)
}

/// Checks lines that lie in order in their buffer, each at the start of a character if it is valid.
pub fn check_utf8(lines: &Strings) -> Result<(), Fault> {
    let is_whole = |&[start, _]: &Span| lines.bytes.get(start as usize).is_none_or(|&byte| starts_character(byte));
    let (start, end) = (lines.spans.first().map_or(0, |span| span[0]), lines.spans.last().map_or(0, |span| span[1]));
    if simdutf8::basic::from_utf8(&lines.bytes[start as usize..end as usize]).is_ok()
        && lines.spans.iter().all(is_whole)
    {
        return Ok(());
    }
    let check = |(index, line): (usize, &[u8])| {
        str::from_utf8(line).map(drop).map_err(|invalid| not_utf8(line[invalid.valid_up_to()]).at_index(index))
    };
    lines.iter().enumerate().try_for_each(check)
}

#[inline(never)]
fn line_spans(bytes: &[u8], mut start: u32) -> Vec<Span> {
    let breaks =
        positions::<false>(bytes, |lanes| lanes.simd_eq(u8x16::splat(b'\n')) | lanes.simd_eq(u8x16::splat(b'\r')));
    let mut spans = Vec::with_capacity(breaks.len() + 1);
    for at in breaks {
        if !(at == start && at > 0 && bytes[at as usize] == b'\n' && bytes[at as usize - 1] == b'\r') {
            spans.push([start, at]);
        }
        start = at + 1;
    }
    if (start as usize) < bytes.len() {
        spans.push([start, bytes.len() as u32]);
    }
    spans
}

impl Lines {
    pub fn new(input: u32) -> Self {
        Self { input, line: 0, carry: Vec::new(), after_cr: false, omits: None }
    }

    pub fn unchecked(input: u32, omits: fn(&[u8]) -> bool) -> Self {
        Self { omits: Some(omits), ..Self::new(input) }
    }

    /// Emits the lines of `text`, which starts at the start of one and ends at the end of one.
    fn emit(&mut self, text: Vec<u8>, out: &mut Vec<Chunk>) -> Result<()> {
        let bytes = Bytes::from(text);
        let spans = line_spans(&bytes, if self.line == 0 && bytes.starts_with(BOM) { BOM.len() as u32 } else { 0 });
        let mut chunk = records(self.input, self.line, spans, bytes);
        let lines = chunk.fields[0].strings().clone();
        let fault = if self.omits.is_none() { check_utf8(&lines).err() } else { None };
        if let Some(omits) = self.omits.filter(|&omits| lines.iter().any(omits)) {
            chunk = chunk.select(&runs_where(lines.len(), |line| !omits(lines.get(line))));
        }
        out.push(if let Some(fault) = &fault { chunk.slice(0..fault.index) } else { chunk });
        self.line += fault.as_ref().map_or(lines.len(), |fault| fault.index) as u64;
        fault.map_or(Ok(()), |fault| Err(fault.error.at(self.line)))
    }
}

impl Framer for Lines {
    fn feed(&mut self, block: Option<&[u8]>, out: &mut Vec<Chunk>) -> Result<()> {
        let Some(mut block) = block else {
            let last = std::mem::take(&mut self.carry);
            return self.emit(last, out);
        };
        if let Some(&last) = block.last()
            && std::mem::replace(&mut self.after_cr, last == b'\r')
        {
            block = block.strip_prefix(b"\n").unwrap_or(block);
        }
        if self.carry.len() + memchr2(b'\n', b'\r', block).unwrap_or(block.len()) > MAX_RECORD_BYTES {
            return Err(too_long("line").at(self.line));
        }
        let Some(last_break) = memrchr2(b'\n', b'\r', block) else {
            self.carry.extend_from_slice(block);
            return Ok(());
        };
        let (lines, rest) = block.split_at(last_break + 1);
        let text = [&self.carry, lines].concat();
        self.carry = rest.to_vec();
        self.emit(text, out)
    }

    fn position(&self) -> u64 {
        self.line
    }

    fn held_bytes(&self) -> Option<usize> {
        (!self.after_cr).then_some(self.carry.len())
    }

    fn jump(&mut self, position: u64) {
        self.line = position;
    }
}
