//! Feeds a zstd decoder, which cannot pause inside a header or a block, only whole ones (RFC 8878, section 3.1).

use std::io::Read;

use bytes::{Buf, Bytes};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use super::BLOCK_BYTES;
use super::decompress::truncated;
use crate::error;
use crate::error::{Error, Result};

#[derive(Default)]
pub struct Zstd {
    decoder: FrameDecoder,
    next: Next,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Next {
    #[default]
    Frame,
    Block {
        has_checksum: bool,
    },
    /// The frame is decoded, and its checksum is known once its output is read.
    Verify,
    /// The bytes left of a skippable frame.
    Skip(usize),
}

fn damaged(cause: &str) -> Error {
    error!(DataLoss, "the zstd data is damaged: {cause}")
}

impl Zstd {
    /// The next output; empty if `input` holds no more.
    pub fn decode(&mut self, input: &mut Bytes, ended: bool) -> Result<Vec<u8>> {
        loop {
            let mut output = vec![0; self.decoder.can_collect().min(BLOCK_BYTES)];
            self.decoder.read_exact(&mut output).map_err(|_| damaged("a block cannot be read"))?;
            if !output.is_empty() {
                return Ok(output);
            }
            if !self.step(input)? {
                let whole = self.next == Next::Frame && input.is_empty();
                return if whole || !ended { Ok(output) } else { Err(truncated("zstd")) };
            }
        }
    }

    /// Consumes one header or block. Returns false if it is not all there.
    fn step(&mut self, input: &mut Bytes) -> Result<bool> {
        match (self.next, &input[..]) {
            (Next::Frame, &[0x50..=0x5f, 0x2a, 0x4d, 0x18, a, b, c, d, ..]) => {
                self.next = Next::Skip(u32::from_le_bytes([a, b, c, d]) as usize);
                input.advance(8);
            }
            (Next::Frame, &[0x28, 0xb5, 0x2f, 0xfd, descriptor, ..]) => {
                let single_segment = usize::from(descriptor >> 5 & 1);
                let content_size = [single_segment, 2, 4, 8][usize::from(descriptor >> 6)];
                let len = 5 + (1 - single_segment) + [0, 1, 2, 4][usize::from(descriptor & 3)] + content_size;
                let Some(header) = input.get(..len) else { return Ok(false) };
                let cause = "the frame needs a dictionary or a window over 128 MiB";
                self.decoder
                    .reset(header)
                    .map_err(|_| error!(Unimplemented, "this zstd data cannot be read: {cause}"))?;
                self.next = Next::Block { has_checksum: descriptor & 4 != 0 };
                input.advance(len);
            }
            (Next::Frame, bytes) if bytes.len() >= 8 => {
                return Err(damaged("a frame does not start with the magic number"));
            }
            (Next::Block { has_checksum }, &[a, b, c, ..]) => {
                let (header, is_last, is_run) = (u32::from_le_bytes([a, b, c, 0]), a & 1 != 0, a >> 1 & 3 == 1);
                let len =
                    3 + if is_run { 1 } else { header as usize >> 3 } + if is_last && has_checksum { 4 } else { 0 };
                let Some(block) = input.get(..len) else { return Ok(false) };
                let one = BlockDecodingStrategy::UptoBlocks(1);
                if self.decoder.decode_blocks(block, one).map_err(|_| damaged("a block cannot be decoded"))? {
                    self.next = Next::Verify;
                }
                input.advance(len);
            }
            (Next::Verify, _) => {
                let stored = self.decoder.get_checksum_from_data();
                if stored.is_some() && stored != self.decoder.get_calculated_checksum() {
                    return Err(damaged("its checksum does not match"));
                }
                self.next = Next::Frame;
            }
            (Next::Skip(0), _) => self.next = Next::Frame,
            (Next::Skip(left), [_, ..]) => {
                self.next = Next::Skip(left.saturating_sub(input.len()));
                input.advance(left.min(input.len()));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
