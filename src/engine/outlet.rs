//! The consumer's end of a pipeline: finishes chunks and hands out their rows one at a time.

use bytes::Bytes;

use super::{Assembly, Tag};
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
    assembly: Option<Assembly>,
    /// The rows of the batch being assembled, or of the one last handed out.
    pieces: Vec<Chunk>,
    has_ended: bool,
    received: Chunk,
    /// Rows of `received` that have been finished.
    started: usize,
    piece_rows: usize,
    finished: Chunk,
    /// Rows of `finished` that have been handed out.
    taken: usize,
    /// What follows `finished`.
    failure: Option<Error>,
    /// Of `received`.
    tag: Tag,
    /// One at or before the next element.
    position: Position,
    /// The progress before `received`.
    earlier: f64,
}

impl Outlet {
    pub fn new(pipeline: Pipeline) -> Self {
        let (received, finished, tag, position) = Default::default();
        let Pipeline { schema, finish, assembly, .. } = pipeline;
        Self {
            fields: schema.fields,
            finish,
            assembly,
            pieces: Vec::new(),
            has_ended: false,
            received,
            started: 0,
            piece_rows: 0,
            finished,
            taken: 0,
            failure: None,
            tag,
            position,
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
        &self.position
    }

    /// Says that no more notes will come.
    pub fn end(&mut self) {
        self.has_ended = true;
    }

    /// The share of the pass that has been handed out. It never falls.
    pub fn progress(&self) -> Option<f64> {
        let left = (self.received.rows - self.started + self.finished.rows - self.taken) as f64;
        let after = self.tag.progress?.max(self.earlier);
        Some(self.earlier + (after - self.earlier) * (1.0 - left / self.received.rows as f64))
    }

    /// Replaces `out` with the next element, which is good until the next call. Returns false if the chunk is used up.
    pub fn next(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        let has_next = if self.assembly.is_some() { self.assemble(out)? } else { self.finish_next(out)? };
        if has_next {
            self.position = self.tag.position.clone();
        }
        Ok(has_next)
    }

    fn assemble(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        let (Some(assembly), Some(collation)) = (&self.assembly, &self.finish) else {
            unreachable!("a batch ends the plan")
        };
        if std::mem::take(&mut self.finished).rows > 0 {
            (self.pieces, self.taken) = (Vec::new(), 0);
        }
        let held: usize = self.pieces.iter().map(|piece| piece.rows).sum();
        let more = (assembly.size - held).min(self.received.rows - self.started);
        self.pieces.extend((more > 0).then(|| self.received.slice(self.started..self.started + more)));
        self.started += more;
        let is_ready = held + more == assembly.size || (self.has_ended && held > 0 && !assembly.drop_remainder);
        if is_ready {
            (self.finished, self.taken) = (assembly.write(&self.fields, &self.pieces, collation, out)?, 1);
        }
        Ok(is_ready)
    }

    fn finish_next(&mut self, out: &mut Vec<u8>) -> Result<bool> {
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
        wire::start(out, wire::Form::Elements, 1);
        for (field, column) in self.fields.iter().zip(&self.finished.fields) {
            wire::write_tensor(&field.ty, column, self.taken, true, out);
        }
        self.taken += 1;
        Ok(true)
    }
}
