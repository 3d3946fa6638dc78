//! Splits a TFRecord stream into records: a 64-bit length, its checksum, the data, and the data's checksum.
//!
//! A length is trusted only after its checksum passes, and nothing is allocated on its word. The data's
//! checksum is left for the workers.

use super::binary::{records, split_front};
use super::crc::Crc32c;
use super::{Framer, MAX_RECORD_BYTES, too_long};
use crate::column::{Chunk, Column, Span};
use crate::error;
use crate::error::{Fault, Result};

/// Whether the span's last four bytes are the CRC-32C of the rest, masked as in TensorFlow's `crc32c.h`.
#[inline(always)]
fn passes(crc: &Crc32c, bytes: &[u8], [start, end]: Span) -> bool {
    let masked = crc.of(bytes, start, end - 4).rotate_right(15).wrapping_add(0xa282_ead8);
    bytes[..end as usize].last_chunk().map(|stored| u32::from_le_bytes(*stored)) == Some(masked)
}

pub fn is_header(header: &[u8; 12]) -> bool {
    passes(Crc32c::get(), header, [0, 12])
}

pub struct Records {
    input: u32,
    buffer: Vec<u8>,
    records: u64,
}

impl Records {
    pub fn new(input: u32) -> Self {
        Self { input, buffer: Vec::new(), records: 0 }
    }

    /// Adds the span of each whole record's data and checksum.
    #[inline(never)]
    fn find(&self, spans: &mut Vec<Span>) -> Result<()> {
        let (crc, mut at) = (Crc32c::get(), 0);
        while let Some(header) = self.buffer[at..].first_chunk::<12>() {
            if !passes(crc, &self.buffer, [at as u32, at as u32 + 12]) {
                let hint = if self.records == 0 && at == 0 { "; is this a TFRecord file?" } else { "" };
                return Err(error!(DataLoss, "the record's length fails its checksum{hint}"));
            }
            let len: u64 = bytemuck::pod_read_unaligned(&header[..8]);
            if len > MAX_RECORD_BYTES as u64 {
                return Err(too_long("record"));
            }
            let end = at + 16 + len as usize;
            if end > self.buffer.len() {
                break;
            }
            spans.push([at as u32 + 12, end as u32]);
            at = end;
        }
        Ok(())
    }
}

impl Framer for Records {
    fn feed(&mut self, block: Option<&[u8]>, out: &mut Vec<Chunk>) -> Result<()> {
        let Some(block) = block else {
            return if self.buffer.is_empty() {
                Ok(())
            } else {
                Err(error!(DataLoss, "the file is truncated inside this record").at(self.records))
            };
        };
        self.buffer.extend_from_slice(block);
        let mut spans = Vec::new();
        let found = self.find(&mut spans);
        if let Some(&[_, end]) = spans.last() {
            let first = self.records;
            self.records += spans.len() as u64;
            out.push(records(self.input, first, spans, split_front(&mut self.buffer, end as usize)));
        }
        found.map_err(|error| error.at(self.records))
    }

    fn position(&self) -> u64 {
        self.records
    }

    fn held_bytes(&self) -> Option<usize> {
        Some(self.buffer.len())
    }

    fn jump(&mut self, position: u64) {
        self.records = position;
    }
}

/// Checks each record's checksum, and takes it off.
#[inline(never)]
pub fn unwrap(framed: &Column) -> Result<Column, Fault> {
    let framed = framed.strings();
    let (crc, bytes) = (Crc32c::get(), &*framed.bytes);
    match framed.spans.iter().position(|&span| !passes(crc, bytes, span)) {
        Some(index) => Err(error!(DataLoss, "the record fails its checksum").at_index(index)),
        None => Ok(Column::Strings(
            framed.with_spans(framed.spans.iter().map(|&[start, end]| [start, end - 4]).collect::<Vec<_>>()),
        )),
    }
}
