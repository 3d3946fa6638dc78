//! The formats with no syntax: records of one length, whole files, and raw blocks.

use bytes::Bytes;

use super::{Framer, MAX_FILE_BYTES, file_too_large};
use crate::column::{Chunk, Column, Span, Strings};
use crate::error;
use crate::error::Result;

/// Removes and returns the first `len` bytes. Only the rest is copied.
pub fn split_front(buffer: &mut Vec<u8>, len: usize) -> Bytes {
    let rest = buffer.split_off(len);
    std::mem::replace(buffer, rest).into()
}

pub fn records(input: u32, first: u64, spans: Vec<Span>, bytes: Bytes) -> Chunk {
    Chunk::read_from(input, first, spans.len(), vec![Column::Strings(Strings { spans: spans.into(), bytes })])
}

pub struct FixedLength {
    input: u32,
    record_bytes: usize,
    header_left: usize,
    footer_bytes: usize,
    buffer: Vec<u8>,
    records: u64,
}

impl FixedLength {
    pub fn new(input: u32, [record_bytes, header_left, footer_bytes]: [usize; 3]) -> Self {
        Self { input, record_bytes, header_left, footer_bytes, buffer: Vec::new(), records: 0 }
    }
}

impl Framer for FixedLength {
    fn feed(&mut self, block: Option<&[u8]>, out: &mut Vec<Chunk>) -> Result<()> {
        let (size, held) = (self.record_bytes, self.buffer.len());
        let Some(block) = block else {
            let cause = "it is truncated, or recordBytes, headerBytes or footerBytes is wrong";
            let is_whole = self.header_left == 0 && held == self.footer_bytes;
            return if is_whole {
                Ok(())
            } else {
                Err(error!(DataLoss, "the file does not end with a whole record: {cause}").at(self.records))
            };
        };
        let skipped = self.header_left.min(block.len());
        self.header_left -= skipped;
        self.buffer.extend_from_slice(&block[skipped..]);
        let count = self.buffer.len().saturating_sub(self.footer_bytes) / size;
        if count > 0 {
            let spans = (0..count).map(|record| [(record * size) as u32, ((record + 1) * size) as u32]).collect();
            out.push(records(self.input, self.records, spans, split_front(&mut self.buffer, count * size)));
            self.records += count as u64;
        }
        Ok(())
    }

    fn position(&self) -> u64 {
        self.records
    }

    fn held_bytes(&self) -> Option<usize> {
        (self.header_left == 0).then_some(self.buffer.len())
    }

    fn jump(&mut self, position: u64) {
        (self.buffer, self.records) = (Vec::new(), position);
    }
}

pub struct Whole {
    input: u32,
    name: Column,
    bytes: Vec<u8>,
}

impl Whole {
    pub fn new(input: u32, name: &str) -> Self {
        Self { input, name: Column::Strings([name].into_iter().collect()), bytes: Vec::new() }
    }
}

impl Framer for Whole {
    fn feed(&mut self, block: Option<&[u8]>, out: &mut Vec<Chunk>) -> Result<()> {
        match block {
            Some(block) if (self.bytes.len() + block.len()) as u64 > MAX_FILE_BYTES => return Err(file_too_large()),
            Some(block) => self.bytes.extend_from_slice(block),
            None => {
                let mut file =
                    records(self.input, 0, vec![[0, self.bytes.len() as u32]], std::mem::take(&mut self.bytes).into());
                file.fields.insert(0, self.name.clone());
                out.push(file);
            }
        }
        Ok(())
    }

    fn position(&self) -> u64 {
        0
    }
}

pub struct Blocks(pub u32);

impl Framer for Blocks {
    fn feed(&mut self, block: Option<&[u8]>, out: &mut Vec<Chunk>) -> Result<()> {
        out.extend(block.map(|block| records(self.0, 0, vec![[0, block.len() as u32]], block.to_vec().into())));
        Ok(())
    }

    fn position(&self) -> u64 {
        0
    }
}
