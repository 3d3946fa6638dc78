//! What a queue is: its order, its capacity and its fields. Every thread that attaches to it has the same.

use serde::Deserialize;

use crate::column::{Field, Kind};
use crate::ensure;
use crate::error::Result;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum Order {
    Fifo,
    Random {
        min_after_dequeue: u32,
        seed: u64,
    },
    /// Lowest first, by the field with this name; equal priorities in order of arrival.
    Priority {
        field: String,
    },
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Policy {
    pub order: Order,
    /// In rows. `None` is unbounded.
    pub capacity: Option<u32>,
    /// While it holds fewer bytes than this, the queue takes rows beyond its capacity. Pipelines read ahead so.
    pub slack_bytes: u32,
    /// While it holds this many bytes or more, it takes no rows.
    pub limit_bytes: Option<u32>,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Spec {
    pub policy: Policy,
    pub fields: Vec<Field>,
    /// Batches are padded to their longest row.
    pub pads: bool,
}

impl Spec {
    pub fn check(&self) -> Result<()> {
        ensure!(self.policy.capacity != Some(0), "a queue of capacity 0 could never pass an element");
        if let (&Order::Random { min_after_dequeue: least, .. }, Some(capacity)) =
            (&self.policy.order, self.policy.capacity)
        {
            ensure!(
                least < capacity,
                "minAfterDequeue ({least}) must be below the capacity ({capacity}), or dequeues would wait for ever"
            );
        }
        Ok(())
    }

    /// Checks fields that a user declares. Those that come from a dataset may be looser.
    pub fn check_fields(&self) -> Result<()> {
        ensure!(!self.fields.is_empty(), "a queue needs at least one field");
        self.fields.iter().try_for_each(|field| self.check_field(field).map_err(|error| error.in_field(&field.name)))
    }

    fn check_field(&self, Field { ty, .. }: &Field) -> Result<()> {
        ty.check()?;
        ensure!(!self.pads || ty.shape.is_some(), "padding needs a shape, with null for each size that varies");
        let is_partial = ty.kind == Kind::Dense && ty.shape.is_some() && !ty.is_fixed();
        ensure!(self.pads || !is_partial, "{ty} has a size that varies; use a PaddingFIFOQueue or `dynamicPad`");
        Ok(())
    }

    fn kind(&self) -> String {
        let padding = if self.pads { " with dynamicPad" } else { "" };
        match &self.policy.order {
            Order::Fifo if self.pads => "PaddingFIFOQueue".into(),
            Order::Fifo => "FIFOQueue".into(),
            Order::Random { min_after_dequeue, .. } => {
                format!("RandomShuffleQueue{padding} and minAfterDequeue {min_after_dequeue}")
            }
            Order::Priority { field } => format!("PriorityQueue{padding} by \"{field}\""),
        }
    }

    /// Checks that `asked`, under the same shared name, describes this queue.
    pub fn check_same(&self, asked: &Spec) -> Result<()> {
        let differs = |what: &str, show: &dyn Fn(&Spec) -> String| {
            ensure!(show(self) == show(asked), "it has {what} {}, but {} was asked for", show(self), show(asked));
            Ok(())
        };
        differs("the kind", &Spec::kind)?;
        differs("the capacity", &|spec| {
            spec.policy.capacity.map_or("Infinity".into(), |capacity| capacity.to_string())
        })?;
        differs("the fields", &|spec| {
            spec.fields.iter().map(|field| field.name.as_str()).collect::<Vec<_>>().join(", ")
        })?;
        for (Field { name, ty: has, .. }, Field { ty: wants, .. }) in self.fields.iter().zip(&asked.fields) {
            let what = if has.dtype == wants.dtype { "shapes" } else { "dtypes" };
            ensure!(
                has == wants || (self.pads && has.may_fit(wants)),
                "the {what} of \"{name}\" differ: it has {has}, but {wants} was asked for"
            );
        }
        Ok(())
    }
}
