//! Groups rows of like length, so that padding them wastes little. A [`super::Step`] then makes tensors of them.
//!
//! To resume, it reads again from the oldest row that it held, and drops the rows that a bucket had already given.

use std::ops::Range;
use std::rc::Rc;

use serde::Deserialize;

use super::{Input, Mark, Position, Pull, Recipe, Stage};
use crate::column::{Chunk, Column, Kind, MAX_TENSOR_BYTES, find_field, offsets_of};
use crate::error::{Error, Result};
use crate::plan::Schema;
use crate::{ensure, error};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Bucketing {
    /// A row's length is the longest of these fields' first axes.
    pub fields: Vec<String>,
    /// The least length of each bucket but the first.
    pub boundaries: Vec<u32>,
    /// The most rows in a batch of each bucket.
    pub sizes: Vec<u32>,
    /// The most that a batch's rows times its longest may come to.
    pub max_tokens: Option<u32>,
    pub pads_to_boundary: bool,
    pub drop_remainder: bool,
}

pub fn bucket(input: Recipe, schema: &Schema, plan: &Bucketing) -> Result<Recipe> {
    ensure!(plan.boundaries.is_sorted_by(|a, b| a < b), "the boundaries must rise");
    ensure!(
        plan.sizes.len() == plan.boundaries.len() + 1,
        "{} boundaries make {} buckets, but there are {} batch sizes",
        plan.boundaries.len(),
        plan.boundaries.len() + 1,
        plan.sizes.len()
    );
    let mut fields = Vec::new();
    for name in &plan.fields {
        let index = find_field(&schema.fields, name)?;
        let ty = &schema.fields[index].ty;
        ensure!(ty.kind != Kind::Sparse && !ty.dims()?.is_empty(), "\"{name}\" must be a list, found {ty}");
        fields.push(index);
    }
    let (plan, reader) = (Rc::new(plan.clone()), schema.provenance[fields[0]].reader.unwrap_or(0));
    Ok(Rc::new(move |context, mark| {
        let bucket = |index| Bucket { since: mark.number(index), ..Bucket::default() };
        Box::new(Buckets {
            input: Input::new(&input, context, mark.input(0)),
            plan: plan.clone(),
            fields: fields.clone(),
            reader,
            buckets: (0..plan.sizes.len()).map(bucket).collect(),
            failure: None,
        })
    }))
}

type Rows = (Rc<Chunk>, Range<usize>);

#[derive(Default)]
struct Bucket {
    /// Copies of rows from earlier chunks, then runs of the chunk being sorted.
    held: Vec<Rows>,
    rows: usize,
    bytes: u64,
    longest: u64,
    /// Of its first row. Any row of its lengths before `since` has been given.
    oldest: Option<Position>,
    since: u64,
}

impl Bucket {
    fn release(&mut self, since: u64, out: &mut Batches) {
        out.rows.append(&mut self.held);
        out.sizes.push(self.rows);
        *self = Self { since, ..Self::default() };
    }

    /// Copies its rows out of `chunk`, so as not to keep all of that.
    fn detach_from(&mut self, chunk: &Rc<Chunk>) {
        let earlier = self.held.partition_point(|(from, _)| !Rc::ptr_eq(from, chunk));
        if earlier < self.held.len() {
            let copy = chunk.select(&self.held.drain(earlier..).map(|(_, rows)| rows).collect::<Vec<_>>());
            let all = 0..copy.rows;
            self.bytes += copy.size_bytes() as u64;
            self.held.push((Rc::new(copy), all));
        }
    }
}

#[derive(Default)]
struct Batches {
    rows: Vec<Rows>,
    sizes: Vec<usize>,
}

impl Batches {
    fn finish(self) -> Option<Chunk> {
        let picks: Vec<_> = self.rows.iter().map(|(chunk, rows)| (&**chunk, rows.clone())).collect();
        (!picks.is_empty()).then(|| Chunk::gather(&picks).group_at(offsets_of(self.sizes.into_iter())))
    }
}

struct Buckets {
    input: Input,
    plan: Rc<Bucketing>,
    fields: Vec<usize>,
    reader: usize,
    buckets: Vec<Bucket>,
    failure: Option<Error>,
}

fn length(column: &Column, row: usize) -> u32 {
    if matches!(column, Column::Tuple(_)) { column.shape_of(row)[0] } else { column.row(row).len() as u32 }
}

impl Buckets {
    #[inline(never)]
    fn sort(&mut self, chunk: &Rc<Chunk>, position: &Position, out: &mut Batches) -> Result<()> {
        let Bucketing { boundaries, sizes, max_tokens, pads_to_boundary, .. } = &*self.plan;
        let budget = max_tokens.map_or(u64::MAX, u64::from);
        for (row, place) in (0..chunk.rows).zip(position.row..) {
            let length = self.fields.iter().map(|&field| length(&chunk.fields[field], row)).max().unwrap_or(0);
            let index = boundaries.partition_point(|&boundary| boundary <= length);
            let padded =
                if *pads_to_boundary { boundaries.get(index).map(|boundary| boundary - 1) } else { Some(length) };
            let Some(padded) = padded.map(|padded| u64::from(padded.max(1))).filter(|&padded| padded <= budget) else {
                let limit = if padded.is_some() { "maxTokens" } else { "the last boundary" };
                let error = error!(
                    InvalidArgument,
                    "bucketByLength: a row of length {length} is past {limit}; filter or slice it first"
                );
                return Err(chunk.origins[self.reader].blame(row, error.in_field(&self.plan.fields[0])));
            };
            let bucket = &mut self.buckets[index];
            if place < bucket.since {
                continue;
            }
            if (bucket.rows as u64 + 1) * bucket.longest.max(padded) > budget {
                bucket.release(place, out);
            }
            bucket.held.push((chunk.clone(), row..row + 1));
            bucket.oldest.get_or_insert_with(|| position.after(row as u64));
            (bucket.rows, bucket.longest) = (bucket.rows + 1, bucket.longest.max(padded));
            if bucket.rows == sizes[index] as usize {
                bucket.release(place + 1, out);
            }
        }
        self.buckets.iter_mut().for_each(|bucket| bucket.detach_from(chunk));
        if self.buckets.iter().map(|bucket| bucket.bytes).sum::<u64>() > MAX_TENSOR_BYTES {
            return Err(error!(ResourceExhausted, "bucketByLength: the rows that wait for their batches exceed 1 GiB"));
        }
        Ok(())
    }
}

impl Stage for Buckets {
    fn pull(&mut self) -> Result<Pull> {
        loop {
            self.failure.take().map_or(Ok(()), Err)?;
            let (position, mut out) = (self.input.position(), Batches::default());
            match self.input.pull()? {
                Pull::Rows(chunk) => self.failure = self.sort(&Rc::new(chunk), &position, &mut out).err(),
                Pull::Pending => return Ok(Pull::Pending),
                Pull::End => {
                    let rest = self.buckets.iter_mut().filter(|bucket| bucket.rows > 0 && !self.plan.drop_remainder);
                    rest.for_each(|bucket| bucket.release(position.row, &mut out));
                    return Ok(out.finish().map_or(Pull::End, Pull::Rows));
                }
            }
            if let Some(batches) = out.finish() {
                return Ok(Pull::Rows(batches));
            }
        }
    }

    fn mark(&self) -> Option<Mark> {
        let oldest =
            self.buckets.iter().filter_map(|bucket| bucket.oldest.as_ref()).min_by_key(|position| position.row);
        let since: Vec<_> = self.buckets.iter().map(|bucket| bucket.since).collect();
        Mark::of(&since, oldest.cloned().unwrap_or_else(|| self.input.position())).filter(|_| self.failure.is_none())
    }

    fn progress(&self) -> Option<f64> {
        self.input
            .progress_at(self.input.row().saturating_sub(self.buckets.iter().map(|bucket| bucket.rows as u64).sum()))
    }
}
