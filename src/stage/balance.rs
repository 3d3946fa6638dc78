//! Drops rows at random so that the classes come out in given proportions.
//!
//! A row of class i is kept with probability (t_i / p_i) / max_j (t_j / p_j), for targets t and shares p.

use std::rc::Rc;

use serde::Deserialize;

use super::{Input, Mark, Pull, Recipe, Seed, Stage};
use crate::column::numbers::{show_float, widen};
use crate::column::{Chunk, find_field, runs_where};
use crate::error::{Error, Result};
use crate::plan::Schema;
use crate::random::Key;
use crate::{ensure, error};

/// When shares are estimated, each class starts with this count, as in TensorFlow.
const SMOOTHING: f64 = 10.0;
/// A wanted class that is not among this many rows is taken never to occur. Nearly every row is dropped by then.
const PATIENCE_ROWS: u64 = 1_000_000;

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Balancing {
    pub label: String,
    pub target: Vec<f64>,
    /// Without them, they are estimated from running counts.
    pub shares: Option<Vec<f64>>,
    pub seed: Option<u64>,
}

fn check_distribution(name: &str, probabilities: &[f64]) -> Result<()> {
    let sum: f64 = probabilities.iter().sum();
    ensure!(probabilities.iter().all(|&p| p >= 0.0), "each of {name} must be a probability");
    ensure!((sum - 1.0).abs() <= 1e-6, "{name} must sum to 1, found {}", show_float(sum));
    Ok(())
}

fn never_occurs(class: usize) -> Error {
    error!(InvalidArgument, "class {class} has a target above 0, but never occurs")
}

pub fn balance(input: Recipe, plan: &Balancing, schema: &Schema, seed: Seed) -> Result<Recipe> {
    let field = find_field(&schema.fields, &plan.label)?;
    let ty = &schema.fields[field].ty;
    ensure!(ty.is_scalar() && !ty.dtype.is_text(), "expected one class number for each row, found {ty}");
    check_distribution("target", &plan.target)?;
    if let Some(shares) = &plan.shares {
        check_distribution("shares", shares)?;
        ensure!(
            shares.len() == plan.target.len(),
            "there are {} shares for {} classes",
            shares.len(),
            plan.target.len()
        );
        if let Some(class) = (0..shares.len()).find(|&class| shares[class] == 0.0 && plan.target[class] > 0.0) {
            return Err(never_occurs(class));
        }
    }
    let (plan, reader) = (Rc::new(plan.clone()), schema.provenance[field].reader.unwrap_or(0));
    Ok(Rc::new(move |context, mark| {
        let mut sampler = Sampler {
            plan: plan.clone(),
            key: context.luck.key(seed),
            counts: (0..plan.target.len()).map(|class| mark.number(class)).collect(),
            rows: mark.input(0).row,
            rarest: 0,
        };
        sampler.find_rarest();
        Box::new(Balance { input: Input::new(&input, context, mark.input(0)), field, reader, sampler, failure: None })
    }))
}

struct Sampler {
    plan: Rc<Balancing>,
    key: Key,
    counts: Vec<u64>,
    rows: u64,
    /// The class with the greatest ratio, which is always kept.
    rarest: usize,
}

impl Sampler {
    fn ratio(&self, class: usize) -> f64 {
        let share = self.plan.shares.as_ref().map_or(self.counts[class] as f64 + SMOOTHING, |shares| shares[class]);
        if self.plan.target[class] > 0.0 { self.plan.target[class] / share } else { 0.0 }
    }

    fn find_rarest(&mut self) {
        self.rarest = (0..self.counts.len()).max_by(|&a, &b| self.ratio(a).total_cmp(&self.ratio(b))).unwrap_or(0);
    }

    fn check_all_occur(&self) -> Result<()> {
        let missing = (0..self.counts.len()).find(|&class| self.counts[class] == 0 && self.plan.target[class] > 0.0);
        missing.map_or(Ok(()), |class| Err(never_occurs(class).in_field(&self.plan.label)))
    }

    fn keeps(&mut self, label: f64) -> Result<bool> {
        let (class, classes) = (label as usize, self.counts.len());
        ensure!(
            class as f64 == label && class < classes,
            "expected a class from 0 to {}, found {}",
            classes - 1,
            show_float(label)
        );
        self.counts[class] += 1;
        self.rows += 1;
        if self.rows == PATIENCE_ROWS {
            self.check_all_occur()?;
        }
        if class == self.rarest && self.plan.shares.is_none() {
            self.find_rarest();
        }
        Ok(self.key.unit(self.rows) * self.ratio(self.rarest) < self.ratio(class))
    }
}

struct Balance {
    input: Input,
    field: usize,
    reader: usize,
    sampler: Sampler,
    failure: Option<Error>,
}

impl Balance {
    fn sample(&mut self, chunk: &Chunk) -> Chunk {
        let mut keep = Vec::with_capacity(chunk.rows);
        for &label in widen::<f64>(&chunk.fields[self.field]).iter() {
            match self.sampler.keeps(label) {
                Ok(kept) => keep.push(kept),
                Err(error) => {
                    self.failure =
                        Some(chunk.origins[self.reader].blame(keep.len(), error.in_field(&self.sampler.plan.label)));
                    break;
                }
            }
        }
        chunk.select(&runs_where(keep.len(), |row| keep[row]))
    }
}

impl Stage for Balance {
    fn pull(&mut self) -> Result<Pull> {
        loop {
            self.failure.take().map_or(Ok(()), Err)?;
            match self.input.pull()? {
                Pull::Rows(chunk) => match self.sample(&chunk) {
                    kept if kept.rows > 0 => return Ok(Pull::Rows(kept)),
                    _ => {}
                },
                Pull::Pending => return Ok(Pull::Pending),
                Pull::End => return self.sampler.check_all_occur().map(|()| Pull::End),
            }
        }
    }

    fn mark(&self) -> Option<Mark> {
        Mark::of(&self.sampler.counts, self.input.position()).filter(|_| self.failure.is_none())
    }

    fn progress(&self) -> Option<f64> {
        self.input.progress()
    }
}
