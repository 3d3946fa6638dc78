//! Brings the operands of an elementwise operation to one shape.
//!
//! As in NumPy, axes are matched from the last, and a missing axis or one of known size 1 is repeated.

use super::value::Value;
use crate::column::append::{Appender, Cells, pattern};
use crate::column::{Column, DType, Dim, Kind, Type, show_dims};
use crate::error::{Fault, Result};
use crate::{ensure, error};

/// An operation on flat values. `kernel` gets a flat column for each operand, all of one length.
pub fn elementwise(
    operands: &[&Value],
    dtype: DType,
    kernel: impl Fn(&[Column]) -> Result<Column, Fault> + 'static,
) -> Result<Value> {
    let shaped: Vec<_> = operands.iter().filter(|operand| !operand.ty.is_scalar()).collect();
    let ty = match shaped[..] {
        [] => Type::scalar(dtype),
        [only] => only.ty.with_dtype(dtype),
        _ => {
            let dims = shaped.iter().try_fold(Vec::new(), |dims, operand| common_dims(&dims, operand.axes()?))?;
            let ragged = shaped.iter().any(|operand| operand.ty.kind == Kind::Ragged);
            Type { dtype, kind: if ragged { Kind::Ragged } else { Kind::Dense }, shape: Some(dims) }
        }
    };
    ensure!(ty.kind != Kind::Sparse, "expected a dense or ragged tensor, found {}", shaped[0].ty);
    Ok(Value::call(ty, operands, move |columns| {
        let (structure, flat) = align(columns.to_vec())?;
        structure.map_leaf(&|_| kernel(&flat))
    })
    .keeping_labels())
}

fn common_dims(a: &[Dim], b: &[Dim]) -> Result<Vec<Dim>> {
    let from_end = |dims: &[Dim], back: usize| dims.len().checked_sub(back).map_or(Some(1), |axis| dims[axis]);
    let common = |back| match (from_end(a, back), from_end(b, back)) {
        (Some(1), dim) | (dim, Some(1)) => Ok(dim),
        (Some(x), Some(y)) if x != y => {
            Err(error!(InvalidArgument, "the shapes {} and {} do not match", show_dims(a), show_dims(b)))
        }
        (x, y) => Ok(x.or(y)),
    };
    (1..=a.len().max(b.len())).rev().map(common).collect()
}

fn depth(column: &Column) -> usize {
    column.items().map_or(0, |items| 1 + depth(items))
}

/// Repeats each row of `column` once for each item in that row of `like`.
fn stretch(column: &Column, like: &Column) -> Column {
    let counts = (0..like.len()).map(|row| like.row(row).len());
    if column.items().is_some() {
        return column.select(counts.enumerate().flat_map(|(row, count)| std::iter::repeat_n(row..row + 1, count)));
    }
    let cells = Cells::new(column, &[]);
    let mut out = Appender::with_capacity(like.inner().len() * cells.width);
    cells
        .bytes
        .chunks_exact(cells.width)
        .zip(counts)
        .for_each(|(cell, count)| out.fill(pattern(cell), count * cell.len()));
    cells.column(out)
}

/// The common structure of some columns of equal length, and each one's flat values in it.
fn align(columns: Vec<Column>) -> Result<(Column, Vec<Column>), Fault> {
    let deepest = columns.iter().map(depth).max().unwrap_or(0);
    if deepest == 0 {
        return Ok((columns[0].clone(), columns));
    }
    let repeats = |column: &Column| depth(column) < deepest || matches!(column, Column::Fixed { size: 1, .. });
    let rank = |column: &&Column| (depth(column) == deepest, !repeats(column), matches!(column, Column::Fixed { .. }));
    let lead = columns.iter().max_by_key(rank).expect("there are operands");
    let below = columns.iter().map(|column| match column {
        _ if depth(column) < deepest => Ok(stretch(column, lead)),
        _ if repeats(column) => Ok(stretch(column.inner(), lead)),
        _ => match (0..lead.len()).find(|&row| column.row(row).len() != lead.row(row).len()) {
            None => Ok(column.inner().clone()),
            Some(row) => {
                let (a, b) = (column.row(row).len(), lead.row(row).len());
                Err(error!(InvalidArgument, "the lengths {a} and {b} do not match").at_index(row))
            }
        },
    });
    match align(below.collect::<Result<_, _>>()?) {
        Ok((structure, flat)) => Ok((lead.with_items(structure), flat)),
        Err(fault) => Err(fault.error.at_index(lead.row_of_item(fault.index))),
    }
}
