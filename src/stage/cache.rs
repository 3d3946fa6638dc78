//! Keeps its input's rows in a file, and reads them from there on later passes.
//!
//! The file is a series of blocks: the length of a note and its CRC-32, then the note. Each note has a [`Label`]
//! and some rows, and the last has none. TypeScript decides which file is current (`js/storage/cache.ts`).
//! At a block that is missing or fails its check, the stage goes on from its input, at the same row.

use std::rc::Rc;

use borsh::{BorshDeserialize, BorshSerialize};
use bytes::{Buf, Bytes, BytesMut};

use super::{Context, Input, Mark, Position, Pull, Recipe, Stage, Supply};
use crate::addon::protocol::Extent;
use crate::column::{Chunk, Column, DType, MAX_TENSOR_BYTES, Origin};
use crate::engine::{Store, Stream};
use crate::error::Result;
use crate::format::BLOCK_BYTES;
use crate::wire::{self, note};

/// Users keep these files. A change to them, or to the wire format of a chunk, needs a new version and a migration.
const VERSION: u32 = 1;
const HEAD_BYTES: usize = 8;

#[derive(BorshSerialize, BorshDeserialize)]
struct Label {
    version: u32,
    /// The number that the first of the cached pipeline's inputs had in the run that wrote this.
    first_input: u32,
    first_row: u64,
    /// Of the input, after these rows.
    position: Vec<u8>,
}

/// `file` is the input that stands for the cache. Those from `first_input` up to it are the cached pipeline's.
pub fn cache(recipe: Recipe, first_input: u32, file: u32) -> Recipe {
    Rc::new(move |context, mark| {
        Box::new(Cache {
            recipe: recipe.clone(),
            context: context.clone(),
            first_input,
            file,
            position: mark.input(0),
            offset: mark.number(0),
            has_read: false,
            state: State::Unopened,
        })
    })
}

enum State {
    Unopened,
    Reading(Reader),
    /// The rows are written too, if they began with the first.
    Computing(Input, Option<Writer>),
    Ended,
}

struct Reader {
    stream: Stream,
    /// The start of a block that is not whole yet, and what has come after that.
    partial: BytesMut,
    rest: Bytes,
}

impl Reader {
    /// The next `len` bytes: `None` while they are coming, and `Some(None)` if they never will.
    fn bytes(&mut self, len: usize, consumes: bool) -> Option<Option<Bytes>> {
        while self.partial.len() < len {
            if self.partial.is_empty() && self.rest.len() >= len {
                return Some(Some(if consumes { self.rest.split_to(len) } else { self.rest.slice(..len) }));
            }
            let wanted = self.rest.len().min(len - self.partial.len());
            self.partial.reserve(len - self.partial.len());
            self.partial.extend_from_slice(&self.rest[..wanted]);
            self.rest.advance(wanted);
            if self.partial.len() < len {
                let Ok(Some(block)) = self.stream.poll()? else { return Some(None) };
                self.rest = block;
            }
        }
        Some(Some(if consumes {
            std::mem::take(&mut self.partial).freeze()
        } else {
            Bytes::copy_from_slice(&self.partial[..len])
        }))
    }

    /// Likewise, the next note that passes its check.
    fn note(&mut self) -> Option<Option<Bytes>> {
        let Some(mut head) = self.bytes(HEAD_BYTES, false)? else { return Some(None) };
        let (len, checksum) = (head.get_u32_le(), head.get_u32_le());
        if len == 0 || u64::from(len) > MAX_TENSOR_BYTES.min(self.stream.file_bytes().unwrap_or(u64::MAX)) {
            return Some(None);
        }
        let note = self.bytes(HEAD_BYTES + len as usize, true)?.map(|block| block.slice(HEAD_BYTES..));
        Some(note.filter(|note| zlib_rs::crc32::crc32(0, note) == checksum))
    }
}

/// Gathers small chunks into blocks.
struct Writer {
    store: Box<dyn Store>,
    chunks: Vec<Chunk>,
    bytes: usize,
    first_row: u64,
}

impl Writer {
    fn flush(&mut self, first_input: u32, after: &Position) -> bool {
        let chunk =
            if self.chunks.is_empty() { Chunk::default() } else { Chunk::concat(&std::mem::take(&mut self.chunks)) };
        let (label, mut note) =
            (Label { version: VERSION, first_input, first_row: self.first_row, position: after.save() }, Vec::new());
        note::write(&label, &chunk, &mut note);
        wire::align(&mut note);
        (self.first_row, self.bytes) = (after.row, 0);
        let head = [note.len() as u32, zlib_rs::crc32::crc32(0, &note)].map(u32::to_le_bytes);
        self.store.append(head.as_flattened()) && self.store.append(&note)
    }
}

struct Cache {
    recipe: Recipe,
    context: Context,
    first_input: u32,
    file: u32,
    /// Of the next row: in the input, and in the file if it is known.
    position: Position,
    offset: u64,
    /// Until it has, a bad block may only mean that the offset is from an earlier file.
    has_read: bool,
    state: State,
}

/// The same origins, in a run that numbers its inputs `by` higher.
fn renumbered(origins: &Column, by: u32) -> Column {
    let shift = |flat: &Column| {
        Ok(Column::numbers(
            DType::Int64,
            flat.values::<u64>().iter().map(|origin| origin.wrapping_add(Origin::new(by, 0).0)).collect(),
        ))
    };
    origins.map_leaf(&shift).unwrap_or_else(|_| origins.clone())
}

impl Cache {
    fn compute(&self) -> State {
        let store = (self.position.row == 0).then(|| self.context.host.store(Some(self.file)));
        let writer = store.map(|store| Writer { store, chunks: Vec::new(), bytes: 0, first_row: 0 });
        State::Computing(Input::new(&self.recipe, &self.context, self.position.clone()), writer)
    }

    /// The rows of a block that are new, or `None` if the block is not the one that was expected.
    fn open_block(&mut self, note: Bytes) -> Option<Chunk> {
        self.offset += (HEAD_BYTES + note.len()) as u64;
        let (label, mut chunk): (Label, _) = note::read(note);
        let passed = self.position.row.checked_sub(label.first_row).filter(|_| label.version == VERSION)?;
        self.has_read = true;
        if chunk.rows == 0 {
            self.state = State::Ended;
            return (passed == 0).then_some(chunk);
        }
        if passed < chunk.rows as u64 {
            self.position = Position::restore(&label.position, label.first_row + chunk.rows as u64);
        }
        if passed > 0 {
            chunk.split_to(passed.min(chunk.rows as u64) as usize);
        }
        if label.first_input != self.first_input {
            chunk
                .origins
                .iter_mut()
                .for_each(|origins| *origins = renumbered(origins, self.first_input.wrapping_sub(label.first_input)));
        }
        Some(chunk)
    }
}

impl Stage for Cache {
    fn pull(&mut self) -> Result<Pull> {
        let host = self.context.host.clone();
        while !host.should_yield() {
            match &mut self.state {
                State::Unopened if self.position.row > 0 && self.offset == 0 => self.state = self.compute(),
                State::Unopened => {
                    let stream = host.open(self.file, Extent { start: self.offset as i64, end: None });
                    self.state = State::Reading(Reader { stream, partial: BytesMut::new(), rest: Bytes::new() });
                }
                State::Reading(reader) => {
                    let Some(note) = reader.note() else {
                        break;
                    };
                    match note.and_then(|note| self.open_block(note)) {
                        Some(chunk) if chunk.rows > 0 => return Ok(Pull::Rows(chunk)),
                        Some(_) => {}
                        None => {
                            // Making a new file throws out the damaged one.
                            if self.has_read && self.position.row > 0 {
                                drop(host.store(Some(self.file)));
                            }
                            (self.state, self.offset) = (self.compute(), 0);
                        }
                    }
                }
                State::Computing(_, Some(writer)) if !writer.store.is_settled() => break,
                State::Computing(input, writer) => {
                    let chunk = match input.supply()? {
                        Supply::Rows(rows) => input.take(rows),
                        Supply::Pending => break,
                        Supply::End => {
                            let flush = |writer: &mut Writer| writer.flush(self.first_input, &self.position);
                            if let Some(writer) = writer
                                && (writer.chunks.is_empty() || flush(writer))
                                && flush(writer)
                            {
                                writer.store.commit();
                            }
                            self.state = State::Ended;
                            continue;
                        }
                    };
                    self.position = input.position();
                    writer.take_if(|writer| {
                        writer.bytes += chunk.size_bytes();
                        writer.chunks.push(chunk.clone());
                        (writer.bytes >= BLOCK_BYTES / 2 || writer.chunks.len() >= 64)
                            && !writer.flush(self.first_input, &self.position)
                    });
                    return Ok(Pull::Rows(chunk));
                }
                State::Ended => return Ok(Pull::End),
            }
        }
        Ok(Pull::Pending)
    }

    fn mark(&self) -> Option<Mark> {
        Mark::of(&[self.offset], self.position.clone())
    }

    fn progress(&self) -> Option<f64> {
        match &self.state {
            State::Reading(reader) => Some(self.offset as f64 / reader.stream.file_bytes()? as f64),
            State::Computing(input, _) => input.progress(),
            _ => None,
        }
    }
}
