//! A place in one JSON record, and the reading of its tokens (RFC 8259). `NaN` and `Infinity` are numbers too.

use wide::u8x16;

use crate::column::Span;
use crate::error;
use crate::error::{Error, Result, quoted};
use crate::format::sink::Sink;
use crate::text::decimal::{Decimals, digit_bits};
use crate::text::masks::{find, whole_vector_at};

const MAX_DEPTH: u32 = 200;

pub struct Cursor<'a> {
    /// The buffer that holds all the records, so that a vector may be loaded past the end of one.
    pub bytes: &'a [u8],
    pub start: usize,
    pub at: usize,
    pub end: usize,
    /// The latest string that had escapes.
    pub unescaped: Vec<u8>,
}

/// Where a string's plain text stops: at a quote, a backslash or a control character.
#[inline(always)]
fn plain_end(bytes: &[u8], at: usize, end: usize) -> usize {
    find(bytes, at, end, |lanes| {
        let controls = lanes.min(u8x16::splat(0x1f)).simd_eq(lanes);
        (controls | lanes.simd_eq(u8x16::splat(b'"')) | lanes.simd_eq(u8x16::splat(b'\\'))).to_bitmask()
    })
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, start: 0, at: 0, end: 0, unescaped: Vec::new() }
    }

    #[cold]
    #[inline(never)]
    pub fn malformed(&self, expected: &str) -> Error {
        if self.at >= self.end {
            let cause = "it is truncated, or this is indented JSON rather than JSON Lines";
            return error!(InvalidArgument, "the line ends inside an object: {cause}");
        }
        let (place, found) = (self.at - self.start + 1, quoted(&self.bytes[self.at..self.end]));
        error!(InvalidArgument, "this is not one JSON value: expected {expected} at byte {place}, found {found}")
    }

    /// The byte at `at`, or zero past the record's end.
    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        if at < self.end { self.bytes[at] } else { 0 }
    }

    /// Passes any whitespace, and gives the byte after it.
    #[inline(always)]
    pub fn peek(&mut self) -> u8 {
        loop {
            let byte = self.byte(self.at);
            if byte > b' ' || !matches!(byte, b' ' | b'\t' | b'\n' | b'\r') {
                return byte;
            }
            self.at += 1;
        }
    }

    /// Passes an opening bracket, and says whether an item follows. If none does, it passes `close` too.
    #[inline(always)]
    pub fn open(&mut self, close: u8) -> bool {
        self.at += 1;
        let is_empty = self.peek() == close;
        self.at += usize::from(is_empty);
        !is_empty
    }

    /// Passes what follows an item, and says whether there is another.
    #[inline(always)]
    pub fn step(&mut self, close: u8) -> Result<bool> {
        let byte = self.peek();
        if byte != b',' && byte != close {
            return Err(self.malformed("a comma or a closing bracket"));
        }
        self.at += 1;
        Ok(byte == b',')
    }

    /// Reads a key, as [`Self::string`] does, and its colon.
    #[inline(always)]
    pub fn key(&mut self) -> Result<Option<Span>> {
        if self.peek() != b'"' {
            return Err(self.malformed("a key in double quotes"));
        }
        let key = self.string()?;
        if self.peek() != b':' {
            return Err(self.malformed("a colon"));
        }
        self.at += 1;
        Ok(key)
    }

    /// Reads the string whose quote is here. Gives its span, or `None` if it is in `unescaped`.
    #[inline(always)]
    pub fn string(&mut self) -> Result<Option<Span>> {
        let (start, stop) = (self.at + 1, plain_end(self.bytes, self.at + 1, self.end));
        if self.byte(stop) != b'"' {
            return self.unescape(stop).map(|()| None);
        }
        self.at = stop + 1;
        Ok(Some([start as u32, stop as u32]))
    }

    /// Reads a string whose plain text stops at `stop`.
    #[inline(never)]
    fn unescape(&mut self, mut stop: usize) -> Result<()> {
        self.unescaped.clear();
        self.at += 1;
        loop {
            if self.at < stop {
                self.unescaped.extend_from_slice(&self.bytes[self.at..stop]);
            }
            self.at = stop;
            match self.byte(stop) {
                b'"' => break,
                b'\\' => self.escape().ok_or_else(|| self.malformed("the escape of a whole character"))?,
                _ => return Err(self.malformed("a control character to be escaped")),
            }
            stop = if self.byte(self.at) == b'\\' { self.at } else { plain_end(self.bytes, self.at, self.end) };
        }
        self.at += 1;
        Ok(())
    }

    /// Reads the escape whose backslash is here.
    #[inline(always)]
    fn escape(&mut self) -> Option<()> {
        let unit =
            |digits: &[u8]| digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?));
        let rest = &self.bytes[self.at + 1..self.end];
        let (code, len) = match rest.first()? {
            &own @ (b'"' | b'\\' | b'/') => (own.into(), 1),
            b'b' => (8, 1),
            b't' => (9, 1),
            b'n' => (10, 1),
            b'f' => (12, 1),
            b'r' => (13, 1),
            b'u' => match (unit(rest.get(1..5)?)?, rest.get(5..11)) {
                (high @ 0xd800..0xdc00, Some([b'\\', b'u', low @ ..])) => {
                    let low = unit(low).filter(|low| (0xdc00..0xe000).contains(low))?;
                    (0x10000 + ((high & 0x3ff) << 10 | low & 0x3ff), 11)
                }
                (code, _) => (code, 5),
            },
            _ => return None,
        };
        char::from_u32(code)?.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| self.unescaped.push(byte));
        self.at += 1 + len;
        Some(())
    }

    /// Checks and passes the next value, which lies `depth` levels inside the one first skipped.
    #[inline(never)]
    pub fn skip(&mut self, depth: u32) -> Result<()> {
        let close = match self.peek() {
            b'"' => return self.string().map(drop),
            b'{' | b'[' if depth == MAX_DEPTH => {
                return Err(error!(ResourceExhausted, "the JSON is nested over 200 deep"));
            }
            b'{' => b'}',
            b'[' => b']',
            _ => return self.skip_number().or_else(|| self.skip_word()).ok_or_else(|| self.malformed("a value")),
        };
        let mut has_more = self.open(close);
        while has_more {
            if close == b'}' {
                self.key()?;
            }
            self.skip(depth + 1)?;
            has_more = self.step(close)?;
        }
        Ok(())
    }

    /// Where the digits at `at` end, if there are any.
    #[inline(always)]
    fn digits_end(&self, at: usize) -> Option<usize> {
        Some(find(self.bytes, at, self.end, |lanes| !digit_bits(lanes))).filter(|&end| end > at)
    }

    #[inline(always)]
    fn skip_number(&mut self) -> Option<()> {
        let mut at = self.at + usize::from(self.byte(self.at) == b'-');
        at = if self.byte(at) == b'0' { at + 1 } else { self.digits_end(at)? };
        if self.byte(at) == b'.' {
            at = self.digits_end(at + 1)?;
        }
        if matches!(self.byte(at), b'e' | b'E') {
            at = self.digits_end(at + 1 + usize::from(matches!(self.byte(at + 1), b'+' | b'-')))?;
        }
        self.at = at;
        Some(())
    }

    fn skip_word(&mut self) -> Option<()> {
        let rest = self.bytes.get(self.at..self.end)?;
        let is_next = |word: &&str| rest.first() == word.as_bytes().first() && rest.starts_with(word.as_bytes());
        self.at += ["null", "true", "false", "NaN", "Infinity", "-Infinity"].into_iter().find(is_next)?.len();
        Some(())
    }

    /// Reads the number here if it is plain and fits the column, and in a list any such that follow it.
    /// Gives their count, and stops just after the last.
    #[inline(always)]
    pub fn plain_numbers(&mut self, sink: &mut Sink, decimals: &Decimals, is_list: bool) -> usize {
        match self.numbers::<true>(sink, decimals, is_list) {
            0 => self.numbers::<false>(sink, decimals, is_list),
            count => count,
        }
    }

    /// With `SHORT` it takes only numbers that fit a vector, and calls nothing, so its variables stay in registers.
    #[inline(never)]
    fn numbers<const SHORT: bool>(&mut self, sink: &mut Sink, decimals: &Decimals, is_list: bool) -> usize {
        let (bytes, end, mut start, mut count) = (self.bytes, self.end, self.at, 0);
        let stops = |lanes: u8x16| {
            let past_minus = lanes - u8x16::splat(b'-');
            !past_minus.min(u8x16::splat(b'9' - b'-')).simd_eq(past_minus).to_bitmask()
        };
        while let Some(lanes) = whole_vector_at(bytes, start) {
            let len = stops(lanes).trailing_zeros() as usize;
            let stop = if SHORT || len < 16 { start + len } else { find(bytes, start + 16, end, stops) };
            let Some(&next) = bytes.get(stop).filter(|_| stop < end && len > 0 && (!SHORT || len < 16)) else { break };
            // JSON wants a digit on each side of a point, and no zero before another digit.
            let (lead, digits) = (1 + u32::from(bytes[start] == b'-'), digit_bits(lanes));
            let padded = lanes.simd_eq(u8x16::splat(b'0')).to_bitmask() & digits >> 1;
            if digits & !padded & lead == 0 || bytes[stop - 1] == b'.' || next | 0x20 == b'e' {
                break;
            }
            let span = [start as u32, stop as u32];
            let Some(bits) = (if SHORT { decimals.read_short(bytes, span) } else { decimals.read(bytes, span) }) else {
                break;
            };
            if !SHORT {
                sink.push_bits(bits);
            } else if !sink.push_bits_if_room(bits) {
                break;
            }
            (self.at, count, start) = (stop, count + 1, stop + 1);
            if !is_list || next != b',' {
                break;
            }
            if bytes.get(start) == Some(&b' ') {
                start += 1;
            }
        }
        count
    }
}
