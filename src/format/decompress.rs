//! Streaming decompression, a block of output at a time however well the input is compressed.

use bytes::{Buf, Bytes};
use serde::Deserialize;
use zlib_rs::{Inflate, InflateFlush, Status};

use super::BLOCK_BYTES;
use super::zstd::Zstd;
use crate::error;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum Compression {
    /// gzip or zstd if the file starts with their magic bytes, and otherwise none.
    Auto,
    None,
    Gzip,
    Zlib,
    Zstd,
    /// With no header, as in a zip archive.
    Deflate,
}

impl Compression {
    /// `None` while `head` is too short to tell.
    fn detect(head: &[u8]) -> Option<Self> {
        match head {
            // RFC 1952, section 2.3.1, and RFC 8878, sections 3.1.1 and 3.1.2.
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [] | [0x1f | 0x28 | 0x50..=0x5f] | [0x1f, 0x8b] | [0x28, 0xb5] | [0x28, 0xb5, 0x2f] => None,
            [0x50..=0x5f, 0x2a] | [0x50..=0x5f, 0x2a, 0x4d] => None,
            _ => Some(Self::None),
        }
    }
}

pub struct Decompressor {
    compression: Compression,
    is_plain: Option<fn(&[u8; 12]) -> bool>,
    input: Bytes,
    ended: bool,
    /// The gzip member or zlib stream in progress.
    member: Option<Inflate>,
    /// A gzip member has ended.
    has_members: bool,
    zstd: Option<Box<Zstd>>,
    /// An error found after the output that was last returned.
    failure: Option<Error>,
}

pub(super) fn truncated(format: &str) -> Error {
    error!(DataLoss, "the {format} data stops short; the file is truncated")
}

impl Decompressor {
    pub fn new(compression: Compression, is_plain: Option<fn(&[u8; 12]) -> bool>) -> Self {
        Self {
            compression,
            is_plain,
            input: Bytes::new(),
            ended: false,
            member: None,
            has_members: false,
            zstd: None,
            failure: None,
        }
    }

    /// Takes the next bytes, or `None` at the end.
    pub fn feed(&mut self, block: Option<Bytes>) {
        match block {
            Some(block) if self.input.is_empty() => self.input = block,
            Some(block) => self.input = [&self.input[..], &block].concat().into(),
            None => self.ended = true,
        }
    }

    /// Whether its output is known to be its input.
    pub fn is_off(&self) -> bool {
        self.compression == Compression::None
    }

    /// Input that it has not used yet.
    pub fn held_bytes(&self) -> usize {
        self.input.len()
    }

    pub fn input_ended(&self) -> bool {
        self.ended
    }

    /// The next output, or `None` if the input so far is used up.
    pub fn next_block(&mut self) -> Result<Option<Bytes>> {
        if self.compression == Compression::Auto {
            let undecided = if self.ended { Compression::None } else { Compression::Auto };
            self.compression = match self.is_plain.map(|is_plain| self.input.first_chunk().map(is_plain)) {
                Some(Some(true)) => Compression::None,
                Some(None) if !self.ended => undecided,
                _ => Compression::detect(&self.input).unwrap_or(undecided),
            };
        }
        let output = match self.compression {
            Compression::Auto => Bytes::new(),
            Compression::None => self.input.split_to(self.input.len().min(BLOCK_BYTES)),
            Compression::Gzip => self.inflate("gzip", 16 + 15)?.into(),
            Compression::Zlib => self.inflate("zlib", 15)?.into(),
            Compression::Deflate => self.inflate("deflate", 15)?.into(),
            Compression::Zstd => self.zstd.get_or_insert_default().decode(&mut self.input, self.ended)?.into(),
        };
        Ok(Some(output).filter(|output| !output.is_empty()))
    }

    fn inflate(&mut self, format: &str, window_bits: u8) -> Result<Vec<u8>> {
        let (mut output, mut filled) = (vec![0; (64 * self.input.len()).clamp(1 << 12, BLOCK_BYTES)], 0);
        while self.failure.is_none() && filled < output.len() && (self.member.is_some() || !self.input.is_empty()) {
            // Tapes and some servers pad a gzip file with zeros, and no member starts with one.
            if self.member.is_none() && self.has_members && self.input[0] == 0 {
                self.input.advance(self.input.iter().take_while(|&&byte| byte == 0).count());
                continue;
            }
            let member =
                self.member.get_or_insert_with(|| Inflate::new(self.compression != Compression::Deflate, window_bits));
            let before = (member.total_in(), member.total_out());
            let status = member.decompress(&self.input, &mut output[filled..], InflateFlush::NoFlush);
            self.input.advance((member.total_in() - before.0) as usize);
            filled += (member.total_out() - before.1) as usize;
            match status {
                Ok(Status::StreamEnd) => {
                    (self.member, self.has_members) = (None, self.compression == Compression::Gzip)
                }
                Ok(_) if (member.total_in(), member.total_out()) != before => {}
                Ok(_) if self.ended => self.failure = Some(truncated(format)),
                Ok(_) => break,
                Err(cause) => {
                    let cause = member.error_message().unwrap_or(cause.as_str());
                    self.failure = Some(error!(DataLoss, "the {format} data is damaged: {cause}"));
                }
            }
        }
        output.truncate(filled);
        match &self.failure {
            Some(error) if filled == 0 => Err(error.clone()),
            _ => Ok(output),
        }
    }
}
