//! The notes that pass between the lead and its helpers: a label, then a chunk.

use borsh::{BorshDeserialize, BorshSerialize};
use bytes::Bytes;

use crate::column::Chunk;
use crate::error::Error;
use crate::random::Luck;
use crate::stage::{Outcome, Segment};
use crate::wire::{self, Form, HEADER_BYTES};

#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct Assignment {
    pub(super) id: u32,
    pub(super) segment: u32,
    pub(super) luck: Luck,
}

type Label = (Assignment, Option<Error>);

fn write(label: &Label, chunk: &Chunk, out: &mut Vec<u8>) {
    wire::start(out, Form::Note, 1);
    label.serialize(out).expect("a Vec accepts any write");
    wire::align(out);
    wire::chunk::write(chunk, out);
}

fn read(note: Bytes) -> (Label, Chunk) {
    let note = wire::aligned(note);
    let mut rest = &note[HEADER_BYTES..];
    let label = Label::deserialize(&mut rest).expect("this library wrote the note");
    (label, wire::chunk::read(&note, (note.len() - rest.len()).next_multiple_of(8)))
}

/// On the lead: replaces `out` with the note for a [`super::Request::Task`].
pub fn assign(assignment: Assignment, chunk: &Chunk, out: &mut Vec<u8>) {
    write(&(assignment, None), chunk, out);
}

/// On a helper: runs a task and replaces `out` with the reply.
pub fn perform(segments: &[Segment], note: Bytes, out: &mut Vec<u8>) {
    let ((assignment, _), chunk) = read(note);
    let (chunk, error) = segments[assignment.segment as usize].run(chunk, assignment.luck);
    write(&(assignment, error), &chunk, out);
}

/// On the lead: the task that a reply answers, and its outcome.
pub fn read_reply(note: Bytes) -> (u32, Outcome) {
    let ((assignment, error), chunk) = read(note);
    (assignment.id, (chunk, error))
}
