//! Joins the fields of several datasets, row by row.

use std::rc::Rc;

use super::{Input, Mark, Pull, Recipe, Stage, Supply};
use crate::column::Chunk;
use crate::engine::Host;
use crate::error;
use crate::error::{Error, Result};
use crate::plan::Schema;

/// How long to count the rest of a longer part for the message. It may be endless, or a feed gone quiet.
const COUNTING_MS: f64 = 3000.0;

pub fn zip(parts: Vec<(Recipe, Schema)>, shortest: bool) -> Result<(Recipe, Schema)> {
    let mut schema = Schema::default();
    for (_, part) in &parts {
        if let Some(field) = part.fields.iter().find(|field| schema.fields.iter().any(|other| other.name == field.name))
        {
            let hint = "rename one with `map` or the reader's `field` option";
            return Err(error!(InvalidArgument, "zip: two datasets have this field; {hint}").in_field(&field.name));
        }
        schema.fields.extend_from_slice(&part.fields);
        for mut provenance in part.provenance.iter().cloned() {
            provenance.reader = Some(schema.readers + provenance.reader.unwrap_or(0));
            schema.provenance.push(provenance);
        }
        schema.readers += part.readers;
    }
    let recipe: Recipe = Rc::new(move |context, mark| {
        let start = |(index, (recipe, schema)): (usize, &(Recipe, Schema))| Part {
            name: schema.fields[0].name.clone(),
            input: Input::new(recipe, context, mark.input(index)),
        };
        Box::new(Zip {
            parts: parts.iter().enumerate().map(start).collect(),
            host: context.host.clone(),
            shortest,
            rows: mark.input(0).row,
            excess: None,
        })
    });
    Ok((recipe, schema))
}

struct Part {
    name: String,
    input: Input,
}

struct Zip {
    parts: Vec<Part>,
    host: Host,
    shortest: bool,
    rows: u64,
    excess: Option<Excess>,
}

/// One part has ended, and another is being counted.
struct Excess {
    short: usize,
    long: usize,
    first_rows: Chunk,
    rows: u64,
    deadline_ms: f64,
}

impl Zip {
    fn count_excess(&mut self, mut excess: Excess) -> Result<Pull> {
        loop {
            match self.parts[excess.long].input.pull() {
                Ok(Pull::End) => return Err(self.unequal(&excess, "")),
                pulled if pulled.is_err() || self.host.now_ms() >= excess.deadline_ms => {
                    return Err(self.unequal(&excess, "at least "));
                }
                Ok(Pull::Rows(chunk)) => excess.rows += chunk.rows as u64,
                _ => break,
            }
        }
        self.host.wake_at(excess.deadline_ms);
        self.excess = Some(excess);
        Ok(Pull::Pending)
    }

    fn unequal(&self, excess: &Excess, bound: &str) -> Error {
        let (short, long) = (&self.parts[excess.short].name, &self.parts[excess.long].name);
        let lengths =
            format!("\"{short}\" has {} rows but \"{long}\" has {bound}{}", self.rows, self.rows + excess.rows);
        let error = error!(InvalidArgument, "zip: {lengths}. To stop at the shorter, pass {{ shortest: true }}");
        excess.first_rows.origins[0].blame(0, error)
    }
}

impl Stage for Zip {
    fn pull(&mut self) -> Result<Pull> {
        if let Some(excess) = self.excess.take() {
            return self.count_excess(excess);
        }
        // Every part is pulled, so that they all fetch at once; they are then judged in order.
        self.parts.iter_mut().for_each(|part| part.input.poke());
        let (mut rows, mut ended, mut going) = (usize::MAX, None, None);
        for (index, part) in self.parts.iter().enumerate() {
            match part.input.at_hand()? {
                Supply::Pending => return Ok(Pull::Pending),
                Supply::End if self.shortest => return Ok(Pull::End),
                Supply::End => ended = ended.or(Some(index)),
                Supply::Rows(own) => (rows, going) = (rows.min(own), going.or(Some(index))),
            }
        }
        match (ended, going) {
            (_, None) => return Ok(Pull::End),
            (Some(short), Some(long)) => {
                let (deadline_ms, first_rows) = (self.host.now_ms() + COUNTING_MS, self.parts[long].input.take(1));
                return self.count_excess(Excess { short, long, first_rows, rows: 1, deadline_ms });
            }
            (None, Some(_)) => self.rows += rows as u64,
        }
        let (mut joined, mut is_hole) = (Chunk { rows, ..Chunk::default() }, false);
        for part in &mut self.parts {
            let Chunk { fields, origins, .. } = part.input.take(rows);
            is_hole |= fields.is_empty();
            joined.fields.extend(fields);
            joined.origins.extend(origins);
        }
        joined.fields.retain(|_| !is_hole);
        Ok(Pull::Rows(joined))
    }

    fn mark(&self) -> Option<Mark> {
        Some(Mark { numbers: Vec::new(), inputs: self.parts.iter().map(|part| part.input.position()).collect() })
    }

    fn progress(&self) -> Option<f64> {
        self.parts.iter().filter_map(|part| part.input.progress()).reduce(f64::max)
    }
}
