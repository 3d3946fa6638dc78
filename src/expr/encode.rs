//! Encodes integers as vectors of flags.

use serde::Deserialize;

use super::text::check_size;
use super::value::Value;
use crate::column::numbers::{cast, widen};
use crate::column::{Column, DType, Type};
use crate::error::{Fault, Result};
use crate::{ensure, error};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum Encoding {
    /// A vector for each index.
    OneHot,
    /// A vector for each innermost list of indices.
    MultiHot,
    /// A vector for each length, with that many flags set.
    Mask,
}

/// A vector for each range of `indices` between an offset and the next.
fn vectors(encoding: Encoding, indices: &[i64], offsets: &[u32], depth: usize, dtype: DType) -> Result<Column, Fault> {
    let count = offsets.len() - 1;
    check_size(count as u64 * depth as u64 * dtype.width() as u64).map_err(|error| error.at_index(0))?;
    let mut flags = vec![0u8; count * depth];
    for (vector, pair) in offsets.windows(2).enumerate() {
        let own = &mut flags[vector * depth..][..depth];
        for &index in &indices[pair[0] as usize..pair[1] as usize] {
            match usize::try_from(index) {
                Ok(length) if encoding == Encoding::Mask => own[..length.min(depth)].fill(1),
                Ok(index) if index < depth => own[index] = 1,
                _ => {
                    return Err(
                        error!(InvalidArgument, "{index} is out of range for a depth of {depth}").at_index(vector)
                    );
                }
            }
        }
    }
    Ok(Column::fixed(count, depth, cast(&Column::numbers(DType::Uint8, flags), DType::Uint8, dtype)?))
}

pub fn encode(value: &Value, encoding: Encoding, depth: u32, dtype: DType) -> Result<Value> {
    value.require("integers", DType::is_integer)?;
    ensure!(!dtype.is_text(), "expected a numeric dtype, found {dtype}");
    let mut dims = value.axes()?.to_vec();
    if encoding != Encoding::MultiHot {
        let ty = Type { shape: Some([&dims[..], &[Some(depth)]].concat()), ..value.ty.with_dtype(dtype) };
        return Ok(value.map_values(ty, move |flat| {
            vectors(encoding, &widen(flat), &(0..=flat.len() as u32).collect::<Vec<_>>(), depth as usize, dtype)
        }));
    }
    let last = value.axis(-1)?;
    dims[last] = Some(depth);
    Ok(value.map_lists(value.ty.reshaped(dtype, dims), last, move |lists| {
        vectors(encoding, &widen(lists), &lists.offsets(), depth as usize, dtype)
    }))
}
