//! A plan: the pipeline as TypeScript describes it. These types generate TypeScript's (`js/core/plan.ts`).

mod chain;
mod check;
mod stages;

use serde::Deserialize;

use crate::column::{Dim, Field, Scalar};
use crate::ensure;
use crate::error::Result;
use crate::expr::{Program, Provenance};
use crate::stage::{Balancing, Bucketing, Calling, Fetching, Files, Pick, Summary, Turns};
pub use check::{Pipeline, check};

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Plan {
    pub source: SourcePlan,
    pub stages: Vec<StagePlan>,
}

/// Inputs are numbered in the order in which a plan mentions them.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum SourcePlan {
    Files(Files),
    /// One input, whose blocks are parcels of rows.
    Parcels(Vec<Field>),
    Zip {
        parts: Vec<Plan>,
        shortest: bool,
    },
    /// `name` is the method that the user called.
    Weave {
        name: String,
        parts: Vec<Plan>,
        turns: Turns,
    },
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum StagePlan {
    Map(Program),
    Filter(Program),
    Shuffle {
        /// `None` is all the rows.
        size: Option<u32>,
        seed: Option<u64>,
        /// The order is the same in every pass.
        is_fixed: bool,
    },
    Batch {
        size: u32,
        drop_remainder: bool,
        style: BatchStyle,
    },
    Bucket(Bucketing, BatchStyle),
    Pack {
        length: u32,
        splits: bool,
    },
    Pick(Pick),
    /// Of the files.
    Interleave(Turns),
    /// Its file counts as an input.
    Cache,
    /// Where the paths lead counts as an input.
    Fetch(Fetching),
    /// `None` is for ever.
    Repeat(Option<u64>),
    Take(u64),
    Prefetch(u32),
    Unbatch,
    /// Of the field with this name.
    Summarize(String, Summary),
    Balance(Balancing),
    /// The user's function, which counts as an input.
    Call(Calling),
    /// Adds a field. For each input so far: its name, and the number of its first line or record.
    Keys {
        field: String,
        inputs: Vec<(String, u32)>,
    },
    /// The rows go to a queue with these fields.
    Conform(Vec<Field>),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum BatchStyle {
    Stacked,
    Ragged,
    /// A size that is left to the batch is rounded up to one of `sizes`, if one is large enough.
    Padded {
        shapes: Vec<(String, Vec<Dim>)>,
        values: Vec<(String, Scalar)>,
        sizes: Vec<u32>,
    },
}

/// The fields of a pipeline's rows at one point.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub fields: Vec<Field>,
    /// One for each field.
    pub provenance: Vec<Provenance>,
    /// How many columns of origins a chunk has.
    pub readers: usize,
}

impl Schema {
    /// The schema of rows that come from one reader.
    pub fn read(fields: Vec<Field>) -> Result<Self> {
        ensure!(!fields.is_empty(), "an element needs at least one field");
        fields.iter().try_for_each(|field| field.ty.check().map_err(|error| error.in_field(&field.name)))?;
        Ok(Self {
            provenance: vec![Provenance { reader: Some(0), markers: Vec::new() }; fields.len()],
            fields,
            readers: 1,
        })
    }
}
