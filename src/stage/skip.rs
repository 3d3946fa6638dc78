//! `onError: 'skip'`. A bad record leaves a *hole*: a chunk with rows but no fields.
//!
//! Holes pass through `map` and into `zip`, which drops the same rows of its other parts. They are taken out
//! before any other stage.

use std::collections::VecDeque;
use std::rc::Rc;

use borsh::BorshDeserialize;

use super::{Input, Mark, Pull, Recipe, Stage, Step};
use crate::column::{Chunk, Column, Origin, Strings};
use crate::engine::Host;
use crate::error::{Error, Result};

/// After a bad record, this many are tried at once, and then twice as many each time.
const FIRST_WINDOW: usize = 8;

impl Chunk {
    pub fn is_hole(&self) -> bool {
        self.fields.is_empty()
    }
}

impl Step {
    /// Runs this step, which gives a row for each row, past any that fail. The result is a single row for
    /// [`holes`] to unpack: a list for each field, then a list of each error with the count of good rows before it.
    pub fn skipping(self) -> Self {
        self.clone().packing(move |chunk, luck| {
            let (mut good, mut errors, mut rows) = (Vec::new(), Vec::new(), 0u32);
            let (mut at, mut window) = (0, chunk.rows);
            while at < chunk.rows {
                let (parsed, error) = self.run(chunk.slice(at..chunk.rows.min(at + window)), luck);
                (at, rows) = (at + parsed.rows + usize::from(error.is_some()), rows + parsed.rows as u32);
                window = if error.is_some() { FIRST_WINDOW } else { 2 * window };
                errors.extend(error.map(|error| borsh::to_vec(&(rows, error)).expect("a Vec accepts any write")));
                good.extend((parsed.rows > 0).then_some(parsed));
            }
            let good = if good.is_empty() { Chunk::default() } else { Chunk::concat(&good) };
            let list = |items: &Column| Column::list(vec![0, items.len() as u32], items.clone());
            let mut packed = good.map_columns(1, list);
            packed.fields.push(list(&Column::Strings(errors.into_iter().collect::<Strings>())));
            Ok(packed)
        })
    }
}

/// How many good rows a skipping step's result holds.
pub fn packed_rows(packed: &Chunk) -> usize {
    if packed.fields.len() > 1 { packed.fields[0].inner().len() } else { 0 }
}

/// Unpacks the results of a skipping step into rows and holes, and reports each bad record.
pub fn holes(input: Recipe) -> Recipe {
    Rc::new(move |context, mark| {
        Box::new(Holes {
            input: Input::new(&input, context, mark.input(0)),
            host: context.host.clone(),
            ready: VecDeque::new(),
        })
    })
}

struct Holes {
    input: Input,
    host: Host,
    ready: VecDeque<Result<Chunk>>,
}

impl Stage for Holes {
    fn pull(&mut self) -> Result<Pull> {
        while self.ready.is_empty() {
            let mut packed = match self.input.pull()? {
                Pull::Rows(packed) => packed,
                other => return Ok(other),
            };
            let (rows, errors) = (packed_rows(&packed), packed.fields.pop().expect("the last field is the errors"));
            let (good, mut done) = (packed.map_columns(rows, |list| list.inner().clone()), 0);
            for entry in errors.strings().iter() {
                let (before, error) = <(u32, Error)>::try_from_slice(entry).expect("the step wrote it");
                self.ready.extend(
                    (done < before as usize)
                        .then(|| Ok(good.slice(done..before as usize)))
                        .into_iter()
                        .chain([Err(error)]),
                );
                done = before as usize;
            }
            self.ready.extend((done < rows).then(|| Ok(good.slice(done..rows))));
        }
        Ok(Pull::Rows(self.ready.pop_front().expect("it is not empty").unwrap_or_else(|error| {
            let origin = Origin::column(error.0.input.unwrap_or(0), [error.0.position.unwrap_or(0)].into_iter());
            self.host.report_skipped(error);
            Chunk { rows: 1, fields: Vec::new(), origins: vec![origin] }
        })))
    }

    /// The input's rows depend on how it was cut, but it has a mark after each, so none is ever counted.
    fn mark(&self) -> Option<Mark> {
        Mark::of(&[], self.input.position()).filter(|_| self.ready.is_empty())
    }

    fn progress(&self) -> Option<f64> {
        self.input.progress()
    }
}

pub fn without_holes(input: Recipe) -> Recipe {
    Rc::new(move |context, mark| Box::new(WithoutHoles(Input::new(&input, context, mark.input(0)))))
}

struct WithoutHoles(Input);

impl Stage for WithoutHoles {
    fn pull(&mut self) -> Result<Pull> {
        loop {
            match self.0.pull()? {
                Pull::Rows(chunk) if chunk.is_hole() => {}
                other => return Ok(other),
            }
        }
    }

    fn mark(&self) -> Option<Mark> {
        Mark::of(&[], self.0.position())
    }

    fn progress(&self) -> Option<f64> {
        self.0.progress()
    }
}
