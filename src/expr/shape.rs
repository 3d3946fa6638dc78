//! Operations that give a tensor another shape or kind.

use super::text::check_size;
use super::value::Value;
use crate::column::boxed::{nest, unnest};
use crate::column::collate::Collation;
use crate::column::{Column, Dim, Kind, Scalar, Type, gather, offsets_of, show_dims};
use crate::error::{Fault, Result};
use crate::{ensure, error};

fn volume(shape: &[u32]) -> u64 {
    shape.iter().fold(1, |volume, &size| volume.saturating_mul(size.into()))
}

/// `shape` with its one unknown size chosen so that it holds `count` values.
fn solve(shape: &[Dim], count: u64) -> Result<Vec<u32>> {
    let known = volume(&shape.iter().flatten().copied().collect::<Vec<_>>());
    let solved: Vec<u32> = shape.iter().map(|dim| dim.unwrap_or((count / known.max(1)) as u32)).collect();
    ensure!(volume(&solved) == count, "{count} values do not fill the shape {}", show_dims(shape));
    Ok(solved)
}

/// Rows of the given shapes over flat values, in the nested layout.
fn shaped(values: Column, rows: usize, shapes: Vec<u32>, dims: &[Dim]) -> Column {
    if dims.is_empty() {
        return values;
    }
    let offsets = offsets_of(shapes.chunks_exact(dims.len()).map(|shape| volume(shape) as usize));
    nest(&Column::boxed(Column::list(offsets, values), Column::shapes(rows, dims.len(), shapes)), dims)
}

fn flat_index(index: &[u32], shape: &[u32]) -> u64 {
    index.iter().zip(shape).fold(0, |flat, (&at, &size)| flat * u64::from(size) + u64::from(at))
}

/// The index of each value of one row of a sparse column.
fn entries(sparse: &Column, row: usize) -> impl Iterator<Item = &[u32]> {
    let (indices, rank) = (sparse.indices_of(row), sparse.shape_of(row).len());
    (0..sparse.inner().row(row).len()).map(move |value| &indices[value * rank..][..rank])
}

/// `None` stands for the size that makes the count of values come out.
pub fn reshape(value: &Value, shape: &[Dim]) -> Result<Value> {
    ensure!(shape.iter().filter(|dim| dim.is_none()).count() <= 1, "only one size may be -1");
    let mut dims = shape.to_vec();
    if value.ty.is_fixed() {
        dims = solve(shape, volume(&value.ty.dims()?.iter().flatten().copied().collect::<Vec<_>>()))?
            .into_iter()
            .map(Some)
            .collect();
    }
    let is_sparse = value.ty.kind == Kind::Sparse;
    let is_fixed = !is_sparse && dims.iter().all(Option::is_some);
    let ty =
        Type { kind: if is_sparse { Kind::Sparse } else { Kind::Dense }, ..Type::dense(value.ty.dtype, dims.clone()) };
    let reshaped = Value::call(ty, &[value], move |inputs| {
        let (column, offsets, mut shapes, mut indices) = (&inputs[0], inputs[0].leaf_offsets(), Vec::new(), Vec::new());
        let (mut shape, mut solved_for) = (Vec::new(), None);
        for row in 0..column.len() {
            let count = if is_sparse { volume(column.shape_of(row)) } else { (offsets[row + 1] - offsets[row]).into() };
            if solved_for.replace(count) != Some(count) {
                shape = solve(&dims, count).map_err(|error| error.at_index(row))?;
            }
            if is_fixed {
                continue;
            }
            for index in is_sparse.then(|| entries(column, row)).into_iter().flatten() {
                let flat = flat_index(index, column.shape_of(row));
                indices.extend(
                    (0..shape.len()).map(|axis| (flat / volume(&shape[axis + 1..]) % u64::from(shape[axis])) as u32),
                );
            }
            shapes.extend(&shape);
        }
        Ok(if is_fixed {
            Column::dense(column.len(), &dims.iter().flatten().copied().collect::<Vec<_>>(), column.leaf().clone())
        } else if is_sparse {
            let counts: Vec<_> = offsets.windows(2).map(|pair| (pair[1] - pair[0]) as usize).collect();
            Column::sparse(column.leaf().clone(), &counts, shapes, indices, dims.len())
        } else {
            shaped(column.leaf().clone(), column.len(), shapes, &dims)
        })
    });
    Ok(reshaped.keeping_markers())
}

/// Axis `i` of the result is axis `order[i]` of the input. Without an order, the axes are reversed.
pub fn transpose(value: &Value, order: Option<&[u32]>) -> Result<Value> {
    let from = value.axes()?;
    let order: Vec<usize> =
        order.map_or((0..from.len()).rev().collect(), |order| order.iter().map(|&axis| axis as usize).collect());
    ensure!(value.ty.kind == Kind::Dense, "expected a dense tensor, found {}", value.ty);
    ensure!(
        order.len() == from.len() && (0..from.len()).all(|axis| order.contains(&axis)),
        "the order must name each axis of {} once",
        value.ty
    );
    let dims: Vec<Dim> = order.iter().map(|&axis| from[axis]).collect();
    let labels = value.labels.as_ref().map(|labels| order.iter().map(|&axis| labels[axis].clone()).collect());
    let moved = Value::call(Type::dense(value.ty.dtype, dims.clone()), &[value], move |inputs| {
        let (rows, mut shapes, mut sources) = (unnest(&inputs[0], order.len()), Vec::new(), Vec::new());
        for row in 0..rows.len() {
            transposed_indices(rows.shape_of(row), &order, rows.leaf_range(row..row + 1).start, &mut sources);
            shapes.extend(order.iter().map(|&axis| rows.shape_of(row)[axis]));
        }
        Ok(shaped(
            rows.leaf().pick(&sources.iter().map(|&at| at as u32).collect::<Vec<_>>()),
            rows.len(),
            shapes,
            &dims,
        ))
    });
    Ok(moved.keeping_markers().edit(|new| new.labels = labels))
}

/// Appends where each value of the transposed tensor lies in the original, which starts at `first`.
pub fn transposed_indices(shape: &[u32], order: &[usize], first: usize, out: &mut Vec<usize>) {
    match order {
        [] => out.push(first),
        [axis, rest @ ..] => {
            let stride = volume(&shape[axis + 1..]) as usize;
            (0..shape[*axis] as usize).for_each(|at| transposed_indices(shape, rest, first + at * stride, out));
        }
    }
}

/// Makes a dense tensor: each axis is padded or cut to its size in `shape`, or padded to its longest list.
pub fn pad_to(value: &Value, shape: &[Dim], pad: Option<&Scalar>) -> Result<Value> {
    ensure!(
        shape.len() == value.axes()?.len(),
        "the shape {} does not have the rank of {}",
        show_dims(shape),
        value.ty
    );
    let cut = (0..shape.len()).try_fold(value.clone(), |value, axis| match shape[axis] {
        Some(size) => super::list::slice(&value, 0, Some(size.min(i32::MAX as u32) as i32), axis as i32),
        None => Ok(value),
    })?;
    let collation = Collation::pad(&cut.ty, Some(shape), pad)?;
    let batch_dims = collation.batch.dims()?.to_vec();
    let padded = Value::call(Type::dense(value.ty.dtype, batch_dims[1..].to_vec()), &[&cut], move |inputs| {
        let alone = Column::list((0..=inputs[0].len() as u32).collect::<Vec<_>>(), inputs[0].clone());
        Ok(nest(&collation.apply(&alone)?, &batch_dims).inner().clone())
    });
    Ok(padded
        .keeping_markers()
        .edit(|new| new.provenance.markers.extend(pad.filter(|_| new.ty.dtype.is_text()).cloned())))
}

pub fn to_dense(value: &Value, default: Option<&Scalar>) -> Result<Value> {
    let dims = value.ty.dims()?.to_vec();
    if value.ty.kind != Kind::Sparse {
        return pad_to(value, &vec![None; dims.len()], default);
    }
    let filler = default.unwrap_or(&Scalar::zero(value.ty.dtype)).to_column(value.ty.dtype)?;
    Ok(Value::call(Type::dense(value.ty.dtype, dims.clone()), &[value], move |inputs| {
        scatter(&inputs[0], &filler, &dims)
    })
    .keeping_markers())
}

fn scatter(sparse: &Column, filler: &Column, dims: &[Dim]) -> Result<Column, Fault> {
    let (mut sources, mut shapes) = (Vec::<Option<usize>>::new(), Vec::new());
    for row in 0..sparse.len() {
        let (shape, first) = (sparse.shape_of(row), sources.len());
        check_size(volume(shape).saturating_add(first as u64).saturating_mul(8))
            .map_err(|error| error.at_index(row))?;
        sources.resize(first + volume(shape) as usize, None);
        for (index, value) in entries(sparse, row).zip(sparse.inner().row(row)) {
            if sources[first + flat_index(index, shape) as usize].replace(value).is_some() {
                return Err(error!(InvalidArgument, "the index {} comes twice", show_dims(index)).at_index(row));
            }
        }
        shapes.extend(shape);
    }
    let gaps = filler.repeat(sources.chunk_by(|a, b| a.is_none() && b.is_none()).map(<[_]>::len).max().unwrap_or(0));
    let runs = sources.chunk_by(|a, b| a.map(|at| at + 1) == *b);
    let picks: Vec<_> =
        runs.map(|run| run[0].map_or((&gaps, 0..run.len()), |at| (sparse.leaf(), at..at + run.len()))).collect();
    Ok(shaped(gather(filler, &picks), sparse.len(), shapes, dims))
}

/// Every value becomes an entry, and the shape is just large enough.
pub fn to_sparse(value: &Value) -> Result<Value> {
    fn walk(level: &Column, row: usize, index: &mut Vec<u32>, shape: &mut [u32], out: &mut Vec<u32>) {
        let Some(items) = level.items() else { return out.extend(&*index) };
        shape[index.len()] = shape[index.len()].max(level.row(row).len() as u32);
        for (at, item) in level.row(row).enumerate() {
            index.push(at as u32);
            walk(items, item, index, shape, out);
            index.pop();
        }
    }
    let dims = value.axes()?.to_vec();
    let sparse = Value::call(Type { kind: Kind::Sparse, ..value.ty.clone() }, &[value], move |inputs| {
        let (column, mut shapes, mut indices) = (&inputs[0], Vec::new(), Vec::new());
        for row in 0..column.len() {
            shapes.extend(dims.iter().map(|dim| dim.unwrap_or(0)));
            walk(column, row, &mut Vec::new(), &mut shapes[row * dims.len()..], &mut indices);
        }
        let counts: Vec<_> = column.leaf_offsets().windows(2).map(|pair| (pair[1] - pair[0]) as usize).collect();
        Ok(Column::sparse(column.leaf().clone(), &counts, shapes, indices, dims.len()))
    });
    Ok(sparse.keeping_markers())
}
