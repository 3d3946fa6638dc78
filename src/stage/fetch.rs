//! `readFile`: fetches the file that a field names, for several rows at once, and yields the rows in order.

use std::collections::VecDeque;
use std::rc::Rc;

use serde::Deserialize;

use super::{Input, Luck, Mark, Position, Pull, Recipe, Stage, Step};
use crate::column::{Chunk, Column, DType, Field, Origin, StringsBuilder, Type, find_field};
use crate::engine::{Host, Stream};
use crate::ensure;
use crate::error::{Error, Result};
use crate::expr::{Program, Provenance, Scope};
use crate::format::{BLOCK_BYTES, MAX_FILE_BYTES, file_too_large};
use crate::plan::Schema;

/// Rows that may be waiting their turn, however small their files.
const WINDOW_ROWS: usize = 256;

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Fetching {
    pub field: String,
    /// The field for the bytes, which may be the same.
    pub into: String,
    /// Says which rows hold a path. The others give their own text as bytes.
    pub condition: Option<Program>,
    pub concurrency: u32,
}

struct Setup {
    plan: Fetching,
    input: u32,
    field: usize,
    into: usize,
    reader: usize,
    condition: Option<Step>,
}

pub fn fetch(rows: Recipe, plan: &Fetching, scope: Scope, input: u32) -> Result<(Recipe, Schema)> {
    let mut schema = scope.input.clone();
    let field = find_field(&schema.fields, &plan.field)?;
    let ty = &schema.fields[field].ty;
    ensure!(*ty == Type::scalar(DType::String), "expected one path for each row, found {ty}");
    let (into, reader) = (
        find_field(&schema.fields, &plan.into).unwrap_or(schema.fields.len()),
        schema.provenance[field].reader.unwrap_or(0),
    );
    let condition = plan.condition.as_ref().map(|program| Step::condition(program, scope)).transpose()?;
    put(&mut schema.fields, into, Field::new(&plan.into, Type::scalar(DType::Bytes)));
    put(&mut schema.provenance, into, Provenance { reader: Some(schema.readers), markers: Vec::new() });
    schema.readers += 1;
    let setup = Rc::new(Setup { plan: plan.clone(), input, field, into, reader, condition });
    let recipe: Recipe = Rc::new(move |context, mark| {
        Box::new(Fetch {
            input: Input::new(&rows, context, mark.input(0)),
            setup: setup.clone(),
            host: context.host.clone(),
            luck: context.luck,
            has_ended: false,
            rows: VecDeque::new(),
            failure: None,
        })
    });
    Ok((recipe, schema))
}

/// Replaces an item, or adds one at the end.
fn put<T>(items: &mut Vec<T>, index: usize, item: T) {
    items.push(item);
    if index + 1 < items.len() {
        items.swap_remove(index);
    }
}

/// A path as errors and caches may hold it. A URL loses its credentials and its query.
fn without_secrets(path: &[u8]) -> Vec<u8> {
    let path = path.trim_ascii();
    let is_scheme =
        |scheme: &&str| path.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme.as_bytes()));
    let Some(scheme) = ["http://", "https://"].into_iter().find(is_scheme) else { return path.to_vec() };
    let rest = path[scheme.len()..].split(|byte| b"?#".contains(byte)).next().unwrap_or_default();
    let host = rest.split(|&byte| byte == b'/').next().unwrap_or_default();
    [scheme.as_bytes(), &rest[memchr::memrchr(b'@', host).map_or(0, |at| at + 1)..]].concat()
}

struct Row {
    chunk: Chunk,
    position: Position,
    is_path: bool,
    /// While its file is coming.
    stream: Option<Stream>,
    bytes: Result<Vec<u8>>,
}

impl Row {
    fn receive(&mut self) {
        while let (Some(stream), Ok(bytes)) = (&mut self.stream, &mut self.bytes) {
            let Some(delivery) = stream.poll() else { return };
            let claimed = stream.file_bytes().unwrap_or(0);
            match delivery {
                Ok(Some(block)) if claimed.max((bytes.len() + block.len()) as u64) > MAX_FILE_BYTES => {
                    self.bytes = Err(file_too_large())
                }
                Ok(Some(block)) if bytes.is_empty() => *bytes = block.into(),
                Ok(Some(block)) => bytes.extend_from_slice(&block),
                Ok(None) => break,
                Err(error) => self.bytes = Err(error),
            }
        }
        self.stream = None;
    }

    fn len(&self) -> usize {
        self.bytes.as_ref().map_or(0, Vec::len)
    }
}

struct Fetch {
    input: Input,
    setup: Rc<Setup>,
    host: Host,
    luck: Luck,
    has_ended: bool,
    rows: VecDeque<Row>,
    /// What follows the rows.
    failure: Option<Error>,
}

impl Fetch {
    fn start(&self, chunk: Chunk, position: Position) -> Result<Row> {
        let is_path = match self
            .setup
            .condition
            .as_ref()
            .map(|step| step.run(chunk.clone(), Luck { first_row: position.row, ..self.luck }))
        {
            Some((_, Some(error))) => return Err(error),
            Some((flag, None)) => flag.fields[0].values::<u8>()[0] != 0,
            None => true,
        };
        let text = chunk.fields[self.setup.field].strings().get(0).to_vec();
        let (stream, bytes) =
            if is_path { (Some(self.host.open_with(self.setup.input, text)), Vec::new()) } else { (None, text) };
        Ok(Row { chunk, position, is_path, stream, bytes: Ok(bytes) })
    }

    fn fill_window(&mut self) {
        let (mut open, mut bytes) = (0, 0);
        for (place, row) in self.rows.iter_mut().enumerate() {
            if place == 0 || bytes < self.host.memory_bytes() / 8 {
                row.receive();
            }
            (open, bytes) = (open + u32::from(row.stream.is_some()), bytes + row.len());
        }
        while !self.has_ended
            && open < self.setup.plan.concurrency
            && bytes < self.host.memory_bytes() / 8
            && self.rows.len() < WINDOW_ROWS
        {
            let position = self.input.position();
            let started = match self.input.pull_at_most(1) {
                Ok(Pull::Rows(chunk)) => self.start(chunk, position).map(Some),
                Ok(Pull::Pending) => return,
                ended => ended.map(|_| None),
            };
            match started {
                Ok(Some(row)) => {
                    (open, bytes) = (open + u32::from(row.is_path), bytes + row.len());
                    self.rows.push_back(row);
                }
                ended => (self.has_ended, self.failure) = (true, ended.err()),
            }
        }
    }
}

impl Stage for Fetch {
    fn pull(&mut self) -> Result<Pull> {
        self.fill_window();
        let Setup { plan, field, into, reader, .. } = &*self.setup;
        let (mut chunks, mut files, mut names) = (Vec::new(), StringsBuilder::default(), StringsBuilder::default());
        let is_due = |row: &Row, chunks: &[Chunk]| row.stream.is_none() && (row.bytes.is_ok() || chunks.is_empty());
        while let Some(row) = self.rows.pop_front_if(|row| files.bytes.len() < BLOCK_BYTES && is_due(row, &chunks)) {
            files.push(&row.bytes.map_err(|mut error| {
                error.0.input = None;
                row.chunk.origins[*reader].blame(0, error.in_field(&plan.field))
            })?);
            names.push(&without_secrets(if row.is_path { row.chunk.fields[*field].strings().get(0) } else { b"" }));
            chunks.push(row.chunk);
        }
        if chunks.is_empty() {
            let is_over = self.has_ended && self.rows.is_empty();
            return if is_over { self.failure.take().map_or(Ok(Pull::End), Err) } else { Ok(Pull::Pending) };
        }
        let mut chunk = Chunk::concat(&chunks);
        put(&mut chunk.fields, *into, Column::Strings(files.finish()));
        chunk.origins.push(Origin::named(Origin::firsts(&chunk.origins[*reader]), Column::Strings(names.finish())));
        Ok(Pull::Rows(chunk))
    }

    fn mark(&self) -> Option<Mark> {
        let next = self.rows.front().map(|row| row.position.clone());
        Mark::of(&[], next.or_else(|| self.failure.is_none().then(|| self.input.position()))?)
    }

    fn progress(&self) -> Option<f64> {
        self.input.progress_at(self.input.row() - self.rows.len() as u64)
    }

    fn fill(&self) -> f64 {
        self.rows.iter().filter(|row| row.stream.is_none()).count() as f64 / WINDOW_ROWS as f64
    }
}
