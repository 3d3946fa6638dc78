//! Parcels: rows as bytes, for queues, messages and the boundary with TypeScript.
//!
//! A parcel starts with two little-endian words, its [`Form`] and its row count. Numeric data in it lies at
//! multiples of 8 bytes, so it is read in place and copies to shared memory at full speed.

pub mod chunk;
mod export;
mod import;
pub mod note;
mod stencil;
mod tensor;

use bytes::Bytes;

use crate::column::{Chunk, Field, buffer};
use crate::error::{Error, Result};
pub use export::{lend, write_elements, write_singles, write_tensor};
pub use import::{check, import, is_one_batch};

pub const HEADER_BYTES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// For each row, a tensor for each field. See [`tensor`].
    Elements,
    /// For each field, one tensor whose first axis counts the rows, or else a tensor for each row.
    Stacked,
    /// Columns. See [`chunk`].
    Chunk,
    /// One row that only its sender and receiver understand.
    Note,
}

pub fn header(parcel: &[u8]) -> (Form, usize) {
    let mut reader = Reader::new(parcel);
    ([Form::Elements, Form::Stacked, Form::Chunk, Form::Note][reader.word() as usize], reader.word() as usize)
}

pub fn start(out: &mut Vec<u8>, form: Form, rows: usize) {
    out.clear();
    put_words(out, &[form as u32, rows as u32]);
}

pub fn aligned(parcel: Bytes) -> Bytes {
    buffer::aligned(parcel, 8)
}

/// The rows of a parcel in any form but `Note`. If one is bad, those before it, and its error.
pub fn open(fields: &[Field], parcel: Bytes) -> (Chunk, Option<Error>) {
    let parcel = aligned(parcel);
    match header(&parcel).0 {
        Form::Chunk => (chunk::read(&parcel, HEADER_BYTES), None),
        _ => import(fields, &parcel),
    }
}

/// Like [`open`], but all or nothing.
pub fn open_whole(fields: &[Field], parcel: Bytes) -> Result<Chunk> {
    let (chunk, error) = open(fields, parcel);
    error.map_or(Ok(chunk), Err)
}

/// Replaces `out` with a parcel of `rows`.
pub fn pack(rows: &Chunk, out: &mut Vec<u8>) {
    start(out, Form::Chunk, rows.rows);
    chunk::write(rows, out);
}

#[inline]
fn put_word(out: &mut Vec<u8>, word: u32) {
    out.extend_from_slice(&word.to_le_bytes());
}

fn put_words(out: &mut Vec<u8>, words: &[u32]) {
    words.iter().for_each(|&word| put_word(out, word));
}

#[inline]
pub fn align(out: &mut Vec<u8>) {
    while !out.len().is_multiple_of(8) {
        out.push(0);
    }
}

/// Steps through a parcel that this library wrote; reading past its end is a bug.
struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Reader<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    #[inline]
    fn take(&mut self, len: usize) -> &'a [u8] {
        self.at += len;
        &self.bytes[self.at - len..self.at]
    }

    #[inline]
    fn word(&mut self) -> u32 {
        bytemuck::pod_read_unaligned(self.take(4))
    }

    #[inline]
    fn words(&mut self, count: usize) -> &'a [u32] {
        buffer::view(self.take(count * 4))
    }

    #[inline]
    fn align(&mut self) {
        self.at = self.at.next_multiple_of(8);
    }
}
