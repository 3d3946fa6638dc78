//! Turns groups of rows into batch tensors: stacked, padded, ragged or sparse.

use std::ops::Range;

use super::append::{Appender, Cells};
use super::boxed::nest;
use super::{Column, Dim, Kind, MAX_TENSOR_BYTES, Scalar, Type, offsets_of, show_dims};
use crate::error::{Fault, Result};
use crate::{ensure, error};

/// How the rows of one field become a batch.
#[derive(Clone, Debug)]
pub struct Collation {
    /// The shape of one row.
    dims: Vec<Dim>,
    method: Method,
    /// Rising. Padding rounds the longest row up to the first that holds it.
    pub sizes: Vec<u32>,
    pub batch: Type,
}

#[derive(Clone, Debug)]
enum Method {
    /// The nested layout is already the answer.
    Nest,
    Sparse,
    /// Rows must agree in shape.
    Stack,
    /// Each axis grows to its size in `to`, or else to the batch's longest.
    Pad {
        to: Vec<Dim>,
        value: Column,
    },
}

impl Collation {
    fn new(row: &Type, kind: Kind, batch_dims: &[Dim], method: Method) -> Result<Self> {
        let batch = Type { dtype: row.dtype, kind, shape: Some([&[None], batch_dims].concat()) };
        batch.check()?;
        let method = match method {
            _ if kind == Kind::Sparse => Method::Sparse,
            _ if row.is_fixed() && row.dims()? == batch_dims => Method::Nest,
            method => method,
        };
        Ok(Self { dims: row.dims()?.to_vec(), method, sizes: Vec::new(), batch })
    }

    pub fn stack(row: &Type) -> Result<Self> {
        ensure!(row.kind != Kind::Ragged, "the rows are ragged; use paddedBatch or raggedBatch");
        Self::new(row, row.kind, row.dims()?, Method::Stack)
    }

    pub fn ragged(row: &Type) -> Result<Self> {
        let kind = if row.is_fixed() || row.kind == Kind::Sparse { row.kind } else { Kind::Ragged };
        Self::new(row, kind, row.dims()?, Method::Nest)
    }

    pub fn pad(row: &Type, to: Option<&[Dim]>, value: Option<&Scalar>) -> Result<Self> {
        if row.kind == Kind::Sparse {
            ensure!(to.is_none() && value.is_none(), "a sparse field is not padded");
            return Self::stack(row);
        }
        let dims = row.dims()?;
        let to = to.unwrap_or(dims);
        ensure!(to.len() == dims.len(), "the padded shape {} does not have the rank of {row}", show_dims(to));
        let to: Vec<_> = to.iter().zip(dims).map(|(to, dim)| to.or(*dim)).collect();
        let value = value.unwrap_or(&Scalar::zero(row.dtype)).to_column(row.dtype)?;
        Self::new(row, Kind::Dense, &to, Method::Pad { to: to.clone(), value })
    }

    /// Makes a batch of each row of `groups`. A fault's index counts the grouped rows, not the groups.
    pub fn apply(&self, groups: &Column) -> Result<Column, Fault> {
        let rows = groups.inner();
        if let Method::Sparse = self.method {
            return Ok(self.batch_sparse(groups));
        }
        let nested = nest(rows, &self.dims);
        if let Method::Nest = self.method {
            return Ok(groups.with_items(nested));
        }

        let rank = self.dims.len();
        let (mut shapes, mut counts, mut bytes) = (Vec::new(), Vec::new(), 0u64);
        for group in (0..groups.len()).map(|group| groups.row(group)) {
            let shape = self.batch_shape(rows, &nested, group.clone())?;
            let count = shape.iter().fold(group.len() as u64, |count, &size| count.saturating_mul(size.into()));
            let width = if self.batch.dtype.is_text() { 8 } else { self.batch.dtype.width() as u64 };
            bytes = bytes.saturating_add(count.saturating_mul(width));
            shapes.push(group.len() as u32);
            shapes.extend(shape);
            if bytes > MAX_TENSOR_BYTES {
                let shape = show_dims(&shapes[shapes.len() - rank - 1..]);
                return Err(error!(ResourceExhausted, "a batch of shape {shape} exceeds 1 GiB").at_index(group.start));
            }
            counts.push(count as usize);
        }

        let values = match &self.method {
            Method::Pad { value, .. } => pad_values(&groups.with_items(nested), &shapes, &counts, value),
            _ => nested.leaf().clone(),
        };
        let batches = Column::boxed(
            Column::list(offsets_of(counts.into_iter()), values),
            Column::shapes(groups.len(), rank + 1, shapes),
        );
        Ok(if self.batch.is_boxed() { batches } else { nest(&batches, self.batch.shape.as_deref().unwrap_or(&[])) })
    }

    /// The shape that each row of one group has in its batch.
    #[inline(never)]
    fn batch_shape(&self, rows: &Column, nested: &Column, group: Range<usize>) -> Result<Vec<u32>, Fault> {
        let extent = |range| extent(rows, nested, range);
        match &self.method {
            Method::Pad { to, .. } => {
                let fits = |shape: &[u32]| shape.iter().zip(to).all(|(&size, to)| to.is_none_or(|to| size <= to));
                let longest = extent(group.clone());
                if fits(&longest) {
                    let rounded = |size: u32| self.sizes.iter().copied().find(|&larger| larger >= size).unwrap_or(size);
                    return Ok(longest.iter().zip(to).map(|(&size, to)| to.unwrap_or_else(|| rounded(size))).collect());
                }
                let row = group.clone().find(|&row| !fits(&extent(row..row + 1))).unwrap_or(group.start);
                let (found, to) = (show_dims(&extent(row..row + 1)), show_dims(to));
                Err(error!(DataLoss, "a row of shape {found} does not fit the padded shape {to}").at_index(row))
            }
            _ => {
                let first = extent(group.start..group.end.min(group.start + 1));
                let differs = |&row: &usize| match rows {
                    Column::Tuple(_) => rows.shape_of(row) != first,
                    _ => rows.row(row).len() != first[0] as usize,
                };
                let Some(row) = group.clone().find(differs) else { return Ok(first) };
                let (first, found) = (show_dims(&first), show_dims(&extent(row..row + 1)));
                let hint = "use paddedBatch or raggedBatch";
                Err(error!(InvalidArgument, "rows of shapes {first} and {found} cannot be stacked; {hint}")
                    .at_index(row))
            }
        }
    }

    #[inline(never)]
    fn batch_sparse(&self, groups: &Column) -> Column {
        let (rows, rank) = (groups.inner(), self.dims.len());
        let (mut shapes, mut indices, mut counts) = (Vec::new(), Vec::new(), Vec::new());
        for group in (0..groups.len()).map(|group| groups.row(group)) {
            let mut longest: Vec<u32> = self.dims.iter().map(|dim| dim.unwrap_or(0)).collect();
            for (position, row) in group.clone().enumerate() {
                grow_to(&mut longest, rows.shape_of(row));
                for value in 0..rows.inner().row(row).len() {
                    indices.push(position as u32);
                    indices.extend(&rows.indices_of(row)[value * rank..][..rank]);
                }
            }
            shapes.push(group.len() as u32);
            shapes.extend(longest);
            counts.push(rows.leaf_range(group).len());
        }
        Column::sparse(rows.leaf().clone(), &counts, shapes, indices, rank + 1)
    }
}

fn grow_to(longest: &mut [u32], shape: &[u32]) {
    longest.iter_mut().zip(shape).for_each(|(longest, &size)| *longest = size.max(*longest));
}

/// The longest size along each axis among some rows, given as they came and nested.
fn extent(rows: &Column, nested: &Column, range: Range<usize>) -> Vec<u32> {
    let (mut longest, mut level, mut lists) = (Vec::new(), nested, range.clone());
    while let Some(items) = level.items() {
        longest.push(match level {
            Column::List { offsets, .. } => longest_list(&offsets[lists.start..=lists.end]),
            _ => level.row(0).len() as u32,
        });
        (level, lists) = (items, level.item_range(lists));
    }
    if let Column::Tuple(_) = rows {
        range.for_each(|row| grow_to(&mut longest, rows.shape_of(row)));
    }
    longest
}

/// Each row of a nested column, padded with `value` to its shape in `shapes`, which holds `counts` values.
#[inline(never)]
fn pad_values(nested: &Column, shapes: &[u32], counts: &[usize], value: &Column) -> Column {
    let cells = Cells::new(nested, std::slice::from_ref(value));
    let mut out = Appender::with_capacity(counts.iter().sum::<usize>() * cells.width);
    let rank = shapes.len() / counts.len().max(1);
    for row in 0..counts.len() {
        pad_rows(nested.inner(), nested.row(row), &shapes[row * rank + 1..][..rank - 1], &cells, &mut out);
    }
    cells.column(out)
}

/// Appends `rows` of `level`, each padded to `shape`.
fn pad_rows(level: &Column, rows: Range<usize>, shape: &[u32], cells: &Cells, out: &mut Appender) {
    let row_bytes = shape.iter().product::<u32>() as usize * cells.width;
    match (level, shape) {
        _ if row_bytes == 0 => {}
        (_, []) => out.copy(&cells.bytes, rows.start * cells.width..rows.end * cells.width),
        (Column::Fixed { size, items, .. }, _) if *size == shape[0] as usize => {
            pad_rows(items, level.item_range(rows), &shape[1..], cells, out);
        }
        (Column::List { offsets, .. }, [_]) => pad_lists(&offsets[rows.start..=rows.end], row_bytes, cells, out),
        _ => {
            for row in rows {
                let end = out.len() + row_bytes;
                pad_rows(level.inner(), level.row(row), &shape[1..], cells, out);
                out.fill(cells.constants[0], end - out.len());
            }
        }
    }
}

#[inline(never)]
fn pad_lists(offsets: &[u32], row_bytes: usize, cells: &Cells, out: &mut Appender) {
    let (bytes, width, pattern) = (&*cells.bytes, cells.width, cells.constants[0]);
    for pair in offsets.windows(2) {
        let (start, end) = (pair[0] as usize * width, pair[1] as usize * width);
        out.copy(bytes, start..end);
        out.fill(pattern, row_bytes - (end - start));
    }
}

#[inline(never)]
fn longest_list(offsets: &[u32]) -> u32 {
    offsets.iter().zip(&offsets[1..]).fold(0, |longest, (start, end)| longest.max(end - start))
}
