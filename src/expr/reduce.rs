//! Operations that make one value of each innermost list, or of each whole row.

use serde::Deserialize;

use super::arithmetic::{Binary, require_number};
use super::logic::{flags, require_bool};
use super::text::check_size;
use super::value::Value;
use crate::column::append::Appender;
use crate::column::numbers::{narrow, widen};
use crate::column::{Column, DType, Strings, Type};
use crate::error::{Fault, Result};
use crate::{ensure, error};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum Reduction {
    Size,
    Any,
    All,
    Sum,
    Mean,
    Min,
    Max,
    /// With this separator.
    Join(String),
}

impl Reduction {
    fn dtype(&self, value: &Value) -> Result<DType> {
        let from = value.ty.dtype;
        match self {
            Self::Size => {
                ensure!(
                    !(value.ty.is_scalar() && from.is_text()),
                    "one string always has size 1; split it, or use length"
                );
                Ok(DType::Int32)
            }
            Self::Any | Self::All => require_bool(value).map(|()| DType::Bool),
            Self::Join(_) => value.require_text().map(|()| from),
            Self::Min | Self::Max => require_number(value).map(|()| from),
            _ if from.is_text() => require_number(value).map(|()| from),
            Self::Mean if !from.is_float() => Ok(DType::Float32),
            _ => Ok(if from.width() < 4 { DType::Int32 } else { from }),
        }
    }

    /// One value for each range of `flat` between an offset and the next.
    fn apply(&self, flat: &Column, offsets: &[u32], dtype: DType) -> Result<Column, Fault> {
        let groups = offsets.iter().zip(&offsets[1..]).map(|(&start, &end)| start as usize..end as usize);
        let op = match self {
            Self::Size => {
                return Ok(Column::numbers(dtype, groups.map(|group| (group.end - group.start) as u32).collect()));
            }
            Self::Any => return Ok(flags(groups.map(|group| flat.values::<u8>()[group].contains(&1).into()))),
            Self::All => return Ok(flags(groups.map(|group| (!flat.values::<u8>()[group].contains(&0)).into()))),
            Self::Join(separator) => return join(flat, groups, separator.as_bytes()),
            Self::Sum | Self::Mean => Binary::Add,
            Self::Min => Binary::Minimum,
            Self::Max => Binary::Maximum,
        };
        if let Some(index) = groups.clone().position(|group| group.is_empty()).filter(|_| !matches!(self, Self::Sum)) {
            return Err(error!(InvalidArgument, "the list is empty").at_index(index));
        }
        if dtype.is_float() {
            let values = widen::<f64>(flat);
            let results = groups.map(|group| {
                let divisor = if let Self::Mean = self { group.len() } else { 1 };
                values[group].iter().copied().reduce(|a, b| op.float(a, b)).unwrap_or(0.0) / divisor as f64
            });
            return narrow(results.collect(), dtype);
        }
        let values = widen::<i64>(flat);
        let results = groups.enumerate().map(|(index, group)| {
            let Some((&first, rest)) = values[group].split_first() else { return Ok(0) };
            rest.iter()
                .try_fold(first, |a, &b| op.integer(a, b))
                .ok_or_else(|| error!(InvalidArgument, "the sum is no int64").at_index(index))
        });
        narrow(results.collect::<Result<_, _>>()?, dtype)
    }
}

#[inline(never)]
fn join(
    flat: &Column,
    groups: impl Iterator<Item = std::ops::Range<usize>>,
    separator: &[u8],
) -> Result<Column, Fault> {
    let (strings, padded, mut spans) = (flat.strings(), [separator, &[0; 256]].concat(), Vec::new());
    let (bytes, all, mut size) = (&*strings.bytes, &*strings.spans, strings.text_bytes() as u64);
    let mut out =
        Appender::with_capacity((size as usize).saturating_add(all.len() * separator.len().min(8)).min(1 << 24));
    for (index, group) in groups.enumerate() {
        size += group.len() as u64 * separator.len() as u64;
        check_size(size).map_err(|error| error.at_index(index))?;
        let first = out.len() as u32;
        for (at, &[start, end]) in all[group].iter().enumerate() {
            out.copy(&padded, 0..if at == 0 { 0 } else { separator.len() });
            out.copy(bytes, start as usize..end as usize);
        }
        spans.push([first, out.len() as u32]);
    }
    Ok(Column::Strings(Strings { spans: spans.into(), bytes: out.finish() }))
}

/// Without an axis, over the whole row. Otherwise the axis must be the last.
pub fn reduce(value: &Value, reduction: &Reduction, axis: Option<i32>) -> Result<Value> {
    let (dtype, reduction) = (reduction.dtype(value)?, reduction.clone());
    let Some(axis) = axis else {
        ensure!(value.ty.kind != crate::column::Kind::Sparse, "expected a dense or ragged tensor, found {}", value.ty);
        return Ok(Value::call(Type::scalar(dtype), &[value], move |inputs| {
            reduction.apply(inputs[0].leaf(), &inputs[0].leaf_offsets(), dtype)
        }));
    };
    let (depth, dims) = (value.axis(axis)?, value.axes()?);
    ensure!(depth + 1 == dims.len(), "only the last axis can be reduced; transpose first");
    Ok(value.map_lists(value.ty.reshaped(dtype, dims[..depth].to_vec()), depth, move |lists| {
        reduction.apply(lists.leaf(), &lists.offsets(), dtype)
    }))
}
