//! The notes that pass between the lead and its helpers: a label, then a chunk.

use borsh::{BorshDeserialize, BorshSerialize};
use bytes::Bytes;

use crate::column::{Chunk, buffer};
use crate::error::Error;
use crate::stage::{Outcome, Segment};
use crate::wire::{self, Form, HEADER_BYTES};

#[derive(BorshSerialize, BorshDeserialize)]
struct Label {
    id: u32,
    segment: u32,
    error: Option<Error>,
}

fn write(label: &Label, chunk: &Chunk, out: &mut Vec<u8>) {
    wire::start(out, Form::Note, 1);
    label.serialize(out).expect("a Vec accepts any write");
    wire::align(out);
    wire::chunk::write(chunk, out);
}

fn read(note: Bytes) -> (Label, Chunk) {
    let note = buffer::aligned(note, 8);
    let mut rest = &note[HEADER_BYTES..];
    let label = Label::deserialize(&mut rest).expect("this library wrote the note");
    (label, wire::chunk::read(&note, (note.len() - rest.len()).next_multiple_of(8)))
}

/// On the lead: replaces `out` with the note for a [`super::Request::Task`].
pub fn assign(id: u32, segment: u32, chunk: &Chunk, out: &mut Vec<u8>) {
    write(&Label { id, segment, error: None }, chunk, out);
}

/// On a helper: runs a task and replaces `out` with the reply.
pub fn perform(segments: &[Segment], note: Bytes, out: &mut Vec<u8>) {
    let (label, chunk) = read(note);
    let (chunk, error) = segments[label.segment as usize].run(chunk);
    write(&Label { error, ..label }, &chunk, out);
}

/// On the lead: the task that a reply answers, and its outcome.
pub fn read_reply(note: Bytes) -> (u32, Outcome) {
    let (label, chunk) = read(note);
    (label.id, (chunk, label.error))
}
