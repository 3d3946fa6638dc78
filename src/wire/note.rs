//! A note: a label, then a chunk. Notes pass between the lead and its helpers, and between the core and add-ons.

use borsh::{BorshDeserialize, BorshSerialize};
use bytes::Bytes;

use super::{Form, HEADER_BYTES, align, aligned, chunk, start};
use crate::column::Chunk;

/// Replaces `out`.
pub fn write(label: &impl BorshSerialize, rows: &Chunk, out: &mut Vec<u8>) {
    start(out, Form::Note, 1);
    label.serialize(out).expect("a Vec accepts any write");
    align(out);
    chunk::write(rows, out);
}

pub fn read<L: BorshDeserialize>(note: Bytes) -> (L, Chunk) {
    let note = aligned(note);
    let mut rest = &note[HEADER_BYTES..];
    let label = L::deserialize(&mut rest).expect("this library wrote the note");
    (label, chunk::read(&note, (note.len() - rest.len()).next_multiple_of(8)))
}
