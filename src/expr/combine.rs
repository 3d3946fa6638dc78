//! Joins tensors along an axis that they have, or along a new one.

use super::logic::{common_type, loosen};
use super::value::{Rule, Value};
use crate::column::{Column, Type, gather};
use crate::error::{Fault, Result};
use crate::{ensure, error};

/// The parts with one dtype, which literals take from the first that is not one.
fn unify(parts: &[Value]) -> Result<Vec<Value>> {
    ensure!(!parts.is_empty(), "expected at least one tensor");
    let lead = parts.iter().find(|part| !matches!(part.rule, Rule::Constant(_, Some(_)))).unwrap_or(&parts[0]);
    parts.iter().map(|part| Value::unify(lead, part).map(|(_, part)| part.into_marker())).collect()
}

/// Applies `join` to the levels `depth` below the parts, whose levels above must agree.
pub(super) fn descend(parts: &[&Column], depth: usize, join: &dyn Fn(&[&Column]) -> Column) -> Result<Column, Fault> {
    if depth == 0 {
        return Ok(join(parts));
    }
    for part in parts {
        if let Some(row) = (0..part.len()).find(|&row| part.row(row) != parts[0].row(row)) {
            let (a, b) = (parts[0].row(row).len(), part.row(row).len());
            return Err(error!(InvalidArgument, "the lengths {a} and {b} do not match").at_index(row));
        }
    }
    let below = descend(&parts.iter().map(|part| part.inner()).collect::<Vec<_>>(), depth - 1, join);
    below
        .map(|items| parts[0].with_items(items))
        .map_err(|fault| fault.error.at_index(parts[0].row_of_item(fault.index)))
}

/// The first row of each part, then the second of each, and so on.
#[inline(never)]
fn interleave(parts: &[&Column]) -> Column {
    let rows = parts[0].len();
    match *parts[0] {
        Column::Numbers { dtype, .. } if dtype.width() == 4 => {
            let mut out = vec![0u32; rows * parts.len()];
            for (index, part) in parts.iter().enumerate() {
                out.chunks_exact_mut(parts.len()).zip(part.values()).for_each(|(row, &value)| row[index] = value);
            }
            Column::numbers(dtype, out)
        }
        _ => {
            let mut order = Vec::with_capacity(rows * parts.len());
            (0..rows as u32).for_each(|row| order.extend((0..parts.len() as u32).map(|part| part * rows as u32 + row)));
            gather(parts[0], &parts.iter().map(|&part| (part, 0..rows)).collect::<Vec<_>>()).pick(&order)
        }
    }
}

/// Dense parts give a dense result only if their rows are certain to agree where they must.
fn may_disagree(ty: &Type, depth: usize) -> bool {
    ty.shape.iter().flatten().skip(depth).any(Option::is_none)
}

pub fn stack(parts: &[Value], axis: i32) -> Result<Value> {
    let parts = unify(parts)?;
    let common = parts.iter().try_fold(parts[0].ty.clone(), |ty, part| common_type(&ty, &part.ty))?;
    let mut dims = parts[0].axes().and(common.dims())?.to_vec();
    let (depth, count) = (super::list::resolve(axis, dims.len() + 1)?, parts.len());
    dims.insert(depth, Some(count as u32));
    let mut ty = common.reshaped(common.dtype, dims);
    if may_disagree(&common, depth) {
        ty.kind = crate::column::Kind::Ragged;
    }
    let parts: Vec<_> = parts.iter().map(|part| loosen(part, &common)).collect();
    let stacked = Value::call(ty, &parts.iter().collect::<Vec<_>>(), move |inputs| {
        descend(&inputs.iter().collect::<Vec<_>>(), depth, &|parts| {
            Column::fixed(parts[0].len(), count, interleave(parts))
        })
    });
    Ok(stacked.keeping_markers())
}

pub fn concat(parts: &[Value], axis: i32) -> Result<Value> {
    let mut parts = unify(parts)?;
    // A scalar among lists counts as a list of one, as in concat(['<s>', words, '</s>']).
    for part in parts.iter_mut().filter(|part| part.ty.is_scalar()) {
        *part = stack(std::slice::from_ref(part), 0)?;
    }
    let mut common = parts.iter().try_fold(parts[0].ty.clone(), |ty, part| common_type(&ty, &part.ty))?;
    let depth = parts[0].axis(axis)?;
    let size: Option<u32> = parts.iter().map(|part| part.ty.shape.as_ref()?[depth]).sum();
    let parts: Vec<_> = parts.iter().map(|part| loosen(part, &common)).collect();
    if may_disagree(&common, depth + 1) {
        common.kind = crate::column::Kind::Ragged;
    }
    common.shape.iter_mut().for_each(|dims| dims[depth] = size);
    let joined = Value::call(common, &parts.iter().collect::<Vec<_>>(), move |inputs| {
        descend(&inputs.iter().collect::<Vec<_>>(), depth, &|parts| {
            let lists = interleave(parts);
            Column::level(size, lists.offsets().iter().step_by(parts.len()).copied().collect(), lists.inner().clone())
        })
    });
    Ok(joined.keeping_markers())
}
