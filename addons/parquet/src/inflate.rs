//! The codecs of both formats. Output grows with what is really decoded, and never by a size that the file claims.

use std::cell::RefCell;
use std::io::Read;

use lz4_flex::block::DecompressError;
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

use crate::error;
use crate::error::{Error, Result};
use crate::memory::{check_size, witness};

/// Appends to a buffer what some compressed bytes hold.
pub type Codec = fn(&[u8], &mut Vec<u8>) -> Result<()>;

/// The most that a byte can become.
const SNAPPY_RATIO: usize = 22;
const LZ4_RATIO: usize = 255;

fn broken(codec: &str) -> Error {
    error!(DataLoss, "its {codec} data cannot be decoded")
}

/// Adds `len` zeros, and gives them.
fn extend(out: &mut Vec<u8>, len: usize) -> Result<&mut [u8]> {
    let start = out.len();
    check_size("its inflated data", start as u64 + len as u64)?;
    witness(start);
    out.resize(start + len, 0);
    Ok(&mut out[start..])
}

fn drain(codec: &str, reader: &mut dyn Read, out: &mut Vec<u8>) -> Result<()> {
    while reader.take(16 << 20).read_to_end(out).map_err(|_| broken(codec))? > 0 {
        check_size("its inflated data", out.len() as u64)?;
        witness(out.len());
    }
    Ok(())
}

pub fn snappy(input: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let len = snap::raw::decompress_len(input).ok().filter(|len| len / SNAPPY_RATIO <= input.len());
    let len = len.ok_or_else(|| broken("snappy"))?;
    witness(len);
    snap::raw::Decoder::new().decompress(input, extend(out, len)?).map(drop).map_err(|_| broken("snappy"))
}

pub fn gzip(input: &[u8], out: &mut Vec<u8>) -> Result<()> {
    drain("gzip", &mut flate2::bufread::MultiGzDecoder::new(input), out)
}

pub fn zstd(mut input: &[u8], out: &mut Vec<u8>) -> Result<()> {
    thread_local! {
        /// Its tables and window are costly to make for each page.
        static SPARE: RefCell<Option<FrameDecoder>> = const { RefCell::new(None) };
    }
    let mut decoder = SPARE.take().unwrap_or_default();
    while !input.is_empty() {
        let mut frame = StreamingDecoder::new_with_decoder(&mut input, &mut decoder).map_err(|_| broken("zstd"))?;
        drain("zstd", &mut frame, out)?;
        if decoder.get_checksum_from_data().is_some_and(|stored| Some(stored) != decoder.get_calculated_checksum()) {
            return Err(broken("zstd"));
        }
    }
    SPARE.set(Some(decoder));
    Ok(())
}

pub fn lz4_frame(input: &[u8], out: &mut Vec<u8>) -> Result<()> {
    drain("LZ4", &mut lz4_flex::frame::FrameDecoder::new(input), out)
}

/// A bare block does not say how long it is, so a guess that is too small is raised.
pub fn lz4_block(input: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let (start, mut guess) = (out.len(), input.len().saturating_mul(3).min(input.len() + (4 << 20)));
    loop {
        let result = lz4_flex::block::decompress_into(input, extend(out, guess)?);
        out.truncate(start + *result.as_ref().unwrap_or(&0));
        match result {
            Ok(_) => return Ok(()),
            Err(DecompressError::OutputTooSmall { .. }) if guess / LZ4_RATIO < input.len() => witness(guess),
            Err(_) => return Err(broken("LZ4")),
        }
        guess *= 2;
    }
}

/// Blocks that each follow their inflated and stored sizes, big-endian.
fn lz4_hadoop(mut input: &[u8], out: &mut Vec<u8>) -> Option<()> {
    while let Some((sizes, rest)) = input.split_first_chunk::<8>() {
        let sizes = u64::from_be_bytes(*sizes);
        let (len, block) = ((sizes >> 32) as usize, rest.get(..sizes as u32 as usize)?);
        let room = extend(out, (len / LZ4_RATIO <= block.len()).then_some(len)?).ok()?;
        lz4_flex::block::decompress_into(block, room).ok().filter(|&written| written == len)?;
        input = &rest[block.len()..];
    }
    input.is_empty().then_some(())
}

/// Parquet's first LZ4 codec, which writers took to mean three different things.
pub fn lz4_legacy(input: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    if lz4_hadoop(input, out).is_some() {
        return Ok(());
    }
    out.truncate(start);
    if input.starts_with(&[0x04, 0x22, 0x4d, 0x18]) { lz4_frame(input, out) } else { lz4_block(input, out) }
}
