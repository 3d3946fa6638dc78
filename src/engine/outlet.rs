//! The consumer's end of a pipeline: finishes chunks and hands out their rows one at a time.

use bytes::Bytes;

use super::Tag;
use crate::column::{Chunk, Field};
use crate::error::{Error, Result};
use crate::plan::Pipeline;
use crate::random::Luck;
use crate::stage::{Position, Step};
use crate::wire;

/// How much is finished at once. Padding multiplies it, and the result should still be in cache when it is read.
const PIECE_BYTES: usize = 16 << 10;

pub struct Outlet {
    fields: Vec<Field>,
    finish: Option<Step>,
    received: Chunk,
    /// Rows of `received` that have been finished.
    started: usize,
    piece_rows: usize,
    finished: Chunk,
    /// Rows of `finished` that have been handed out.
    taken: usize,
    /// What follows `finished`.
    failure: Option<Error>,
    /// Of `received`, but with the position of the next row to hand out.
    tag: Tag,
    /// The progress before `received`.
    earlier: f64,
}

impl Outlet {
    pub fn new(pipeline: Pipeline) -> Self {
        let (received, finished, tag) = Default::default();
        let Pipeline { schema, finish, .. } = pipeline;
        Self {
            fields: schema.fields,
            finish,
            received,
            started: 0,
            piece_rows: 0,
            finished,
            taken: 0,
            failure: None,
            tag,
            earlier: 0.0,
        }
    }

    /// Takes the next note, once the last one is used up. Returns the stamps that came with it.
    pub fn load(&mut self, note: Bytes) -> Vec<(u32, String)> {
        self.earlier = self.progress().unwrap_or(self.earlier);
        let chunk: Chunk;
        (self.tag, chunk) = wire::note::read(note);
        self.piece_rows = if self.finish.is_some() { chunk.rows_within(PIECE_BYTES) } else { chunk.rows };
        (self.received, self.started) = (chunk, 0);
        std::mem::take(&mut self.tag.stamps)
    }

    pub fn position(&self) -> &Position {
        &self.tag.position
    }

    /// The share of the pass that has been handed out. It never falls.
    pub fn progress(&self) -> Option<f64> {
        let left = (self.received.rows - self.started + self.finished.rows - self.taken) as f64;
        let after = self.tag.progress?.max(self.earlier);
        Some(after - (after - self.earlier) * left / self.received.rows as f64)
    }

    /// Replaces `out` with the next element. Returns false if the chunk is used up.
    pub fn next(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        while self.taken == self.finished.rows {
            self.failure.take().map_or(Ok(()), Err)?;
            if self.started == self.received.rows {
                return Ok(false);
            }
            let end = self.received.rows.min(self.started + self.piece_rows);
            self.finished = Chunk::default();
            let piece = self.received.slice(self.started..end);
            (self.finished, self.failure) = match &self.finish {
                Some(step) => step.run(piece, Luck::default()),
                None => (piece, None),
            };
            (self.started, self.taken) = (end, 0);
        }
        wire::write_elements(&self.fields, &self.finished, self.taken..self.taken + 1, out);
        self.taken += 1;
        self.tag.position.row += 1;
        Ok(true)
    }
}
