//! Walks a tar stream: ustar, with GNU's and pax's long names and large sizes.
//!
//! Nothing in a header is trusted before its checksum passes, and nothing is allocated on its word.

use crate::error;
use crate::error::{Error, Result};

const BLOCK: usize = 512;
/// The most that a long name or a pax header may have.
const MAX_EXTENSION_BYTES: u64 = 1 << 20;

pub enum Event<'a> {
    File(File),
    /// Part of the latest file.
    Data(&'a [u8]),
    /// A block of zeros. Another archive may follow, as `cat` leaves them.
    End,
}

pub struct File {
    pub path: Vec<u8>,
    pub bytes: u64,
    /// It is a link or a sparse file, so its content is not what follows.
    pub is_elsewhere: bool,
}

/// What long names and pax headers have said of the next member.
#[derive(Default)]
struct Overrides {
    path: Option<Vec<u8>>,
    bytes: Option<u64>,
    is_sparse: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Body {
    /// None has come since the start or since a block of zeros.
    #[default]
    Absent,
    File,
    LongName,
    Pax,
    Unread,
}

#[derive(Default)]
pub struct Archive {
    /// The bytes used so far.
    pub offset: u64,
    /// Where the latest member's first header starts, or the latest block of zeros.
    pub start: u64,
    /// The header in progress, or the long name or pax header.
    buffer: Vec<u8>,
    body: Body,
    body_left: u64,
    padding_left: u64,
    overrides: Option<Overrides>,
}

fn damaged(what: &str) -> Error {
    error!(DataLoss, "the tar file is damaged: {what}")
}

fn before_nul(field: &[u8]) -> &[u8] {
    &field[..memchr::memchr(0, field).unwrap_or(field.len())]
}

fn in_base(base: u64, mut digits: impl Iterator<Item = u8>) -> Option<u64> {
    digits.try_fold(0u64, |value, digit| {
        value.checked_mul(base)?.checked_add(digit.into()).filter(|_| u64::from(digit) < base)
    })
}

fn written(base: u64, text: &[u8]) -> Option<u64> {
    in_base(base, text.trim_ascii().iter().map(|digit| digit.wrapping_sub(b'0')))
}

/// Octal, or GNU's base 256.
fn number(field: &[u8]) -> Option<u64> {
    if field[0] == 0x80 { in_base(256, field[1..].iter().copied()) } else { written(8, before_nul(field)) }
}

/// The sum counts the checksum's own place as spaces. Some old writers summed signed bytes.
#[inline(never)]
fn passes_checksum(header: &[u8]) -> bool {
    let sum = |bytes: &[u8]| bytes.iter().map(|&byte| u32::from(byte)).sum::<u32>();
    let (stored, unsigned) = (number(&header[148..156]), sum(header) - sum(&header[148..156]) + 8 * 32);
    let signed = || unsigned.wrapping_sub(256 * header.iter().filter(|byte| !byte.is_ascii()).count() as u32);
    stored == Some(unsigned.into()) || stored == Some(signed().into())
}

impl Overrides {
    /// Each record is `length key=value\n`, and its length counts all of it.
    fn read_pax(&mut self, mut text: &[u8]) -> Option<()> {
        while text.first().is_some_and(|&byte| byte != 0) {
            let space = memchr::memchr(b' ', text)?;
            let (record, rest) = text.split_at_checked(written(10, &text[..space])?.try_into().ok()?)?;
            let entry = record.get(space + 1..)?.strip_suffix(b"\n")?;
            self.is_sparse |= entry.starts_with(b"GNU.sparse.");
            if let Some(size) = entry.strip_prefix(b"size=") {
                self.bytes = Some(written(10, size)?);
            } else if let Some(path) = entry.strip_prefix(b"path=") {
                self.path = Some(path.to_vec());
            }
            text = rest;
        }
        Some(())
    }
}

impl Archive {
    /// Uses the start of `input`, up to the next event or else all of it.
    pub fn next<'a>(&mut self, input: &mut &'a [u8]) -> Result<Option<Event<'a>>> {
        while !input.is_empty() {
            if self.body_left > 0 {
                let part = self.take(input, self.body_left);
                self.body_left -= part.len() as u64;
                match self.body {
                    Body::File => return Ok(Some(Event::Data(part))),
                    Body::LongName | Body::Pax => self.extend(part)?,
                    _ => {}
                }
            } else if self.padding_left > 0 {
                self.padding_left -= self.take(input, self.padding_left).len() as u64;
            } else {
                let part = self.take(input, (BLOCK - self.buffer.len()) as u64);
                self.buffer.extend_from_slice(part);
                if self.buffer.len() == BLOCK {
                    let header = std::mem::take(&mut self.buffer);
                    if let Some(event) = self.begin(&header)? {
                        return Ok(Some(event));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Only the zeros at its end show that an archive was not cut between two members.
    pub fn finish(&self) -> Result<()> {
        if self.offset >= BLOCK as u64 && self.body == Body::Absent && self.buffer.iter().all(|&byte| byte == 0) {
            return Ok(());
        }
        let doubt = if self.offset < BLOCK as u64 { ", or is not a tar file" } else { "" };
        Err(error!(DataLoss, "the file is truncated{doubt}"))
    }

    fn take<'a>(&mut self, input: &mut &'a [u8], most: u64) -> &'a [u8] {
        let part;
        (part, *input) = input.split_at(most.min(input.len() as u64) as usize);
        self.offset += part.len() as u64;
        part
    }

    fn extend(&mut self, part: &[u8]) -> Result<()> {
        self.buffer.extend_from_slice(part);
        if self.body_left == 0 {
            let (text, overrides) = (std::mem::take(&mut self.buffer), self.overrides.get_or_insert_default());
            match self.body {
                Body::Pax => overrides.read_pax(&text).ok_or_else(|| damaged("a pax header is not valid"))?,
                _ => overrides.path = Some(before_nul(&text).to_vec()),
            }
        }
        Ok(())
    }

    fn begin(&mut self, header: &[u8]) -> Result<Option<Event<'static>>> {
        if self.overrides.is_none() {
            self.start = self.offset - BLOCK as u64;
            if header.iter().all(|&byte| byte == 0) {
                self.body = Body::Absent;
                return Ok(Some(Event::End));
            }
        }
        if !passes_checksum(header) {
            let hint = if self.start == 0 { "; is this a tar file?" } else { "" };
            return Err(error!(DataLoss, "a member's header fails its checksum{hint}"));
        }
        let mut bytes = number(&header[124..136]).ok_or_else(|| damaged("a size is not a number"))?;
        let (kind, mut event) = (header[156], None);
        if let b'L' | b'K' | b'x' | b'X' | b'g' = kind {
            self.overrides.get_or_insert_default();
            self.body = match kind {
                b'K' | b'g' => Body::Unread,
                _ if bytes > MAX_EXTENSION_BYTES => {
                    return Err(error!(ResourceExhausted, "a member's name or pax header is longer than 1 MiB"));
                }
                b'L' => Body::LongName,
                _ => Body::Pax,
            };
            // A global header belongs to no member.
            self.overrides.take_if(|known| kind == b'g' && known.path.is_none() && known.bytes.is_none());
        } else {
            let known = self.overrides.take().unwrap_or_default();
            // Links, devices and directories have no body, whatever their size says.
            bytes = if let b'1'..=b'6' = kind { 0 } else { known.bytes.unwrap_or(bytes) };
            let is_elsewhere = known.is_sparse || matches!(kind, b'1' | b'2' | b'S');
            self.body = if is_elsewhere || matches!(kind, 0 | b'0' | b'7') { Body::File } else { Body::Unread };
            let path = known.path.unwrap_or_else(|| {
                // GNU's format has other things in the place of the prefix.
                let prefix = if header[257..].starts_with(b"ustar\0") { before_nul(&header[345..500]) } else { b"" };
                [prefix, if prefix.is_empty() { b"" } else { b"/" }, before_nul(&header[..100])].concat()
            });
            event = (self.body == Body::File).then_some(Event::File(File { path, bytes, is_elsewhere }));
        }
        (self.body_left, self.padding_left) = (bytes, bytes.wrapping_neg() % BLOCK as u64);
        Ok(event)
    }
}
