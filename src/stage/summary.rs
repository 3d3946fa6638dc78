//! Reads a whole dataset, and yields one row that sums up a field: its vocabulary, or its mean and variance.

use std::rc::Rc;

use serde::Deserialize;

use super::{Input, Pull, Recipe, Stage};
use crate::column::numbers::widen;
use crate::column::{Chunk, Column, DType, Field, Kind, Origin, Type, find_field};
use crate::error::{Fault, Result};
use crate::plan::Schema;
use crate::table::Index;
use crate::{ensure, error};

const MAX_WORDS: usize = 1 << 24;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum Summary {
    /// Gives `words`, the commonest first, and equally common ones in order of their bytes.
    Vocabulary { min_count: u32, max_size: u32 },
    /// Gives `count`, `mean` and `variance`: for each index along the last axis if its size is known, or else for all.
    Moments,
}

trait Tally {
    /// A fault has the index of a value.
    fn add(&mut self, flat: &Column) -> Result<(), Fault>;
    fn finish(&self) -> Result<Vec<Column>>;
}

struct Counts {
    index: Index,
    counts: Vec<u64>,
    min_count: u64,
    max_size: usize,
}

impl Tally for Counts {
    fn add(&mut self, flat: &Column) -> Result<(), Fault> {
        let words = flat.strings();
        for (index, &span) in words.spans.iter().enumerate() {
            match self.index.insert(&words.bytes, span).checked_sub(1) {
                Some(place) => self.counts[place as usize] += 1,
                None if self.counts.len() < MAX_WORDS => self.counts.push(1),
                None => {
                    return Err(error!(
                        ResourceExhausted,
                        "there are over {MAX_WORDS} different words; use hashBucket"
                    )
                    .at_index(index));
                }
            }
        }
        Ok(())
    }

    fn finish(&self) -> Result<Vec<Column>> {
        let words = self.index.words.clone().finish();
        let mut order: Vec<usize> = (0..words.len()).filter(|&place| self.counts[place] >= self.min_count).collect();
        order.sort_unstable_by(|&a, &b| {
            self.counts[b].cmp(&self.counts[a]).then_with(|| words.get(a).cmp(words.get(b)))
        });
        order.truncate(self.max_size);
        Ok(vec![Column::list(
            vec![0, order.len() as u32],
            Column::Strings(order.iter().map(|&place| words.get(place)).collect()),
        )])
    }
}

/// Welford's method, which loses no precision when the mean is far from zero.
struct Moments {
    count: f64,
    means: Vec<f64>,
    squares: Vec<f64>,
}

impl Tally for Moments {
    fn add(&mut self, flat: &Column) -> Result<(), Fault> {
        let values = widen::<f64>(flat);
        if let Some(index) = values.iter().position(|value| !value.is_finite()) {
            return Err(
                error!(InvalidArgument, "a value is NaN or infinite; filter or replace it first").at_index(index)
            );
        }
        for vector in values.chunks_exact(self.means.len()) {
            self.count += 1.0;
            for ((value, mean), squares) in vector.iter().zip(&mut self.means).zip(&mut self.squares) {
                let before = value - *mean;
                *mean += before / self.count;
                *squares += before * (value - *mean);
            }
        }
        Ok(())
    }

    fn finish(&self) -> Result<Vec<Column>> {
        ensure!(self.count > 0.0, "the dataset has no values");
        let variances = self.squares.iter().map(|squares| squares / self.count).collect();
        Ok([vec![self.count], self.means.clone(), variances]
            .map(|values| Column::list(vec![0, values.len() as u32], Column::numbers(DType::Float64, values)))
            .into())
    }
}

pub fn summarize(input: Recipe, schema: &Schema, name: &str, summary: Summary) -> Result<(Recipe, Schema)> {
    let field = find_field(&schema.fields, name)?;
    let (ty, reader, name) = (&schema.fields[field].ty, schema.provenance[field].reader.unwrap_or(0), name.to_owned());
    let is_vocabulary = matches!(summary, Summary::Vocabulary { .. });
    ensure!(
        ty.dtype.is_text() == is_vocabulary,
        "expected {}, found {ty}",
        if is_vocabulary { "words" } else { "numbers" }
    );
    ensure!(is_vocabulary || ty.kind != Kind::Sparse, "expected a dense or ragged tensor, found {ty}");
    let width = ty.shape.iter().flatten().last().copied().flatten().unwrap_or(1).max(1) as usize;
    let (names, dtype) =
        if is_vocabulary { (&["words"][..], ty.dtype) } else { (&["count", "mean", "variance"][..], DType::Float64) };
    let recipe: Recipe = Rc::new(move |context, _| {
        let tally: Box<dyn Tally> = match summary {
            Summary::Vocabulary { min_count, max_size } => Box::new(Counts {
                index: Index::with_capacity(0),
                counts: Vec::new(),
                min_count: min_count.into(),
                max_size: max_size as usize,
            }),
            Summary::Moments => Box::new(Moments { count: 0.0, means: vec![0.0; width], squares: vec![0.0; width] }),
        };
        Box::new(Summarize {
            input: Some(Input::new(&input, context, Default::default())),
            name: name.clone(),
            field,
            reader,
            tally,
        })
    });
    Ok((recipe, Schema::read(names.iter().map(|name| Field::new(name, Type::dense(dtype, vec![None]))).collect())?))
}

struct Summarize {
    input: Option<Input>,
    name: String,
    field: usize,
    reader: usize,
    tally: Box<dyn Tally>,
}

impl Stage for Summarize {
    fn pull(&mut self) -> Result<Pull> {
        let Some(input) = &mut self.input else { return Ok(Pull::End) };
        loop {
            match input.pull()? {
                Pull::Rows(chunk) => {
                    let column = &chunk.fields[self.field];
                    let blame = |fault: Fault| {
                        chunk.origins[self.reader]
                            .blame(column.row_of_leaf(fault.index), fault.error.in_field(&self.name))
                    };
                    self.tally.add(column.leaf()).map_err(blame)?;
                }
                Pull::Pending => return Ok(Pull::Pending),
                Pull::End => break,
            }
        }
        self.input = None;
        Ok(Pull::Rows(Chunk { rows: 1, fields: self.tally.finish()?, origins: vec![Origin::column(0, 0..1)] }))
    }
}
