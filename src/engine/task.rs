//! The notes that pass between the lead and its helpers.

use borsh::{BorshDeserialize, BorshSerialize};
use bytes::Bytes;

use super::Tally;
use crate::column::Chunk;
use crate::error::Error;
use crate::plan::Pipeline;
use crate::random::Luck;
use crate::wire::note;

#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct Assignment {
    pub(super) id: u32,
    pub(super) segment: u32,
    pub(super) luck: Luck,
}

/// The task, the error after the rows, and what the helper's meters counted.
pub(super) type Reply = (u32, Option<Error>, Vec<(u32, Tally)>);

/// On the lead: replaces `out` with the note for a [`super::Request::Task`].
pub fn assign(assignment: Assignment, chunk: &Chunk, out: &mut Vec<u8>) {
    note::write(&assignment, chunk, out);
}

/// On a helper: runs a task and replaces `out` with the reply.
pub fn perform(pipeline: &Pipeline, task: Bytes, now_ms: &dyn Fn() -> f64, out: &mut Vec<u8>) {
    let (Assignment { id, segment, luck }, chunk) = note::read(task);
    let (chunk, error) = pipeline.segments[segment as usize].run(chunk, luck, now_ms);
    note::write(&(id, error, pipeline.meters.drain()), &chunk, out);
}
