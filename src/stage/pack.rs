//! Lays sequences end to end in rows of at most one length, and says of each value which sequence it is from.

use std::rc::Rc;

use super::{Input, Mark, Position, Pull, Recipe, Stage};
use crate::column::{Chunk, Column, DType, Field, Kind, Type, runs_where};
use crate::error::{Error, Result};
use crate::expr::Provenance;
use crate::plan::Schema;
use crate::{ensure, error};

const ADDED: [&str; 2] = ["segmentIds", "positions"];

/// If it `splits`, a sequence that does not fit fills up its row and goes on in the next.
pub fn pack(input: Recipe, schema: &Schema, length: u32, splits: bool) -> Result<(Recipe, Schema)> {
    let mut packed = schema.clone();
    for Field { name, ty, axes } in &mut packed.fields {
        ensure!(!ADDED.contains(&name.as_str()), "there is a field \"{name}\" already");
        let is_list = ty.kind == Kind::Dense && !ty.is_boxed() && !ty.is_scalar();
        let Some(dims) = ty.shape.as_mut().filter(|_| is_list) else {
            return Err(
                error!(InvalidArgument, "every field must be a list; leave this one out with `map`").in_field(name)
            );
        };
        (dims[0], *axes) = (None, None);
    }
    packed.fields.extend(ADDED.map(|name| Field::new(name, Type::dense(DType::Int32, vec![None]))));
    packed.provenance.extend(ADDED.map(|_| Provenance::default()));
    let names: Rc<[String]> = schema.fields.iter().map(|field| field.name.clone()).collect();
    let recipe: Recipe = Rc::new(move |context, mark| {
        Box::new(Pack {
            input: Input::new(&input, context, mark.input(0)),
            names: names.clone(),
            length,
            splits,
            held: Chunk::default(),
            position: mark.input(0),
            used: mark.number(0) as u32,
            failure: None,
        })
    });
    Ok((recipe, packed))
}

struct Pack {
    input: Input,
    names: Rc<[String]>,
    length: u32,
    splits: bool,
    /// Sequences that are not empty and do not fill a row yet.
    held: Chunk,
    /// After a pull that gave rows: where the first of them is. Its first `used` values have been given.
    position: Position,
    used: u32,
    failure: Option<Error>,
}

impl Pack {
    /// The first row that cannot be packed, and why.
    fn find_fault(&self, chunk: &Chunk) -> Option<(usize, Error)> {
        (0..chunk.rows).find_map(|row| {
            let length = chunk.fields[0].row(row).len();
            let error = match chunk.fields.iter().position(|column| column.row(row).len() != length) {
                Some(field) => error!(InvalidArgument, "pack: expected {length} values as in the first field")
                    .in_field(&self.names[field]),
                None if self.splits || length <= self.length as usize => return None,
                None => error!(
                    InvalidArgument,
                    "pack: a sequence of {length} is too long; slice it first, or pass `split: true`"
                ),
            };
            Some((row, chunk.origins[0].blame(row, error)))
        })
    }

    /// Makes rows of the held sequences, and returns how many of those it has used up.
    #[inline(never)]
    fn cut(&mut self, is_last: bool) -> Option<(Chunk, usize)> {
        let starts = self.held.fields.first()?.offsets();
        let (mut ends, mut firsts) = (vec![self.used], vec![0]);
        let (mut segments, mut positions, mut segment, mut at) = (Vec::new(), Vec::new(), 0, self.used);
        for (sequence, &end) in starts[1..].iter().enumerate() {
            while at < end {
                let room = self.length - (at - ends[ends.len() - 1]);
                let fits = if self.splits || end - at <= room { room.min(end - at) } else { 0 };
                segment += 1;
                segments.resize(segments.len() + fits as usize, segment);
                positions.extend(0..fits);
                at += fits;
                if fits == 0 || fits == room || (is_last && at == starts[starts.len() - 1]) {
                    segment = 0;
                    ends.push(at);
                    firsts.push(sequence + usize::from(at == end));
                }
            }
        }
        let (rows, spent) = (ends.len() - 1, firsts[firsts.len() - 1]);
        if rows == 0 {
            return None;
        }
        let (values, offsets) =
            (ends[0] as usize..ends[rows] as usize, ends.iter().map(|end| end - ends[0]).collect::<Vec<_>>());
        let added = [segments, positions]
            .map(|numbers: Vec<u32>| Column::numbers(DType::Int32, numbers).slice(0..values.len()));
        let flat = self.held.fields.iter().map(|column| column.inner().slice(values.clone())).chain(added);
        let packed = Chunk {
            rows,
            fields: flat.map(|items| Column::list(offsets.clone(), items)).collect(),
            origins: self
                .held
                .origins
                .iter()
                .map(|origins| origins.select(firsts[..rows].iter().map(|&first| first..first + 1)))
                .collect(),
        };
        self.used = ends[rows] - starts[spent];
        self.held.split_to(spent);
        Some((packed, spent))
    }
}

impl Stage for Pack {
    fn pull(&mut self) -> Result<Pull> {
        loop {
            self.failure.take().map_or(Ok(()), Err)?;
            let position = self.input.position();
            let mut chunk = match self.input.pull()? {
                Pull::Rows(chunk) => chunk,
                Pull::Pending => return Ok(Pull::Pending),
                Pull::End => {
                    self.position = position;
                    return Ok(self.cut(true).map_or(Pull::End, |(packed, _)| Pull::Rows(packed)));
                }
            };
            if let Some((row, error)) = self.find_fault(&chunk) {
                (chunk, self.failure) = (chunk.slice(0..row), Some(error));
            }
            let (runs, earlier) = (runs_where(chunk.rows, |row| !chunk.fields[0].row(row).is_empty()), self.held.rows);
            let held = (earlier > 0).then_some((&self.held, 0..earlier));
            let picks: Vec<_> = held.into_iter().chain(runs.iter().map(|rows| (&chunk, rows.clone()))).collect();
            if !runs.is_empty() {
                self.held = Chunk::gather(&picks);
            }
            // What was held did not fill a row, so what is left begins in this chunk.
            if let Some((packed, spent)) = self.cut(false) {
                self.position =
                    position.after(runs.into_iter().flatten().nth(spent - earlier).unwrap_or(chunk.rows) as u64);
                return Ok(Pull::Rows(packed));
            }
        }
    }

    fn mark(&self) -> Option<Mark> {
        Mark::of(&[self.used.into()], self.position.clone()).filter(|_| self.failure.is_none())
    }

    fn progress(&self) -> Option<f64> {
        self.input.progress_at(self.position.row)
    }
}
