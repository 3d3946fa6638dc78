//! Cuts UTF-8 text into lines. LF, CRLF and CR each end one, and a leading BOM is dropped.

use bytes::Bytes;
use memchr::{memchr2, memrchr2};
use wide::u8x16;

use super::{Framer, MAX_RECORD_BYTES};
use crate::column::{Chunk, Column, Span, Strings};
use crate::error;
use crate::error::{Error, Result};
use crate::text::masks::positions;

pub const BOM: &[u8] = b"\xef\xbb\xbf";

pub struct Lines {
    input: u32,
    line: u64,
    /// The start of a line whose end has not come. It holds no line break.
    carry: Vec<u8>,
    /// The last byte seen was a CR, so an LF that follows belongs to it.
    after_cr: bool,
}

pub fn not_utf8(byte: u8) -> Error {
    let hint =
        "if the file has another encoding, name it with the `encoding` option, such as 'windows-1252' or 'utf-16le'";
    error!(InvalidArgument, "the byte 0x{byte:02x} is not valid UTF-8; {hint}")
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
        Self { input, line: 0, carry: Vec::new(), after_cr: false }
    }

    /// Emits the lines of `text`, which starts at the start of one and ends at the end of one.
    fn emit(&mut self, text: Vec<u8>, out: &mut Vec<Chunk>) -> Result<()> {
        let bytes = Bytes::from(text);
        let mut spans = line_spans(&bytes, if self.line == 0 && bytes.starts_with(BOM) { BOM.len() as u32 } else { 0 });
        let invalid = simdutf8::basic::from_utf8(&bytes).err().and_then(|_| str::from_utf8(&bytes).err());
        let invalid = invalid.map(|error| error.valid_up_to());
        if let Some(at) = invalid {
            spans.truncate(spans.partition_point(|span| span[1] as usize <= at));
        }
        let error = invalid.map(|at| not_utf8(bytes[at]));
        let rows = spans.len();
        out.push(Chunk::read_from(
            self.input,
            self.line,
            rows,
            vec![Column::Strings(Strings { spans: spans.into(), bytes })],
        ));
        self.line += rows as u64;
        error.map_or(Ok(()), |error| Err(error.at(self.line)))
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
            return Err(error!(ResourceExhausted, "the line is longer than 64 MiB").at(self.line));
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
}
