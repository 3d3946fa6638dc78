//! The boxed layout (see [`Column`]), and conversion to and from the nested one.

use super::{Column, DType, Dim, Kind, Type, offsets_of};

impl Column {
    /// `values` and `shapes` are list columns with one row for each tensor.
    pub fn boxed(values: Column, shapes: Column) -> Self {
        Self::Tuple(vec![values, shapes])
    }

    /// A list column of `rows` shapes of one rank, laid end to end in `sizes`.
    pub fn shapes(rows: usize, rank: usize, sizes: Vec<u32>) -> Self {
        Self::list(offsets_of(std::iter::repeat_n(rank, rows)), Self::numbers(DType::Int32, sizes))
    }

    /// Sparse tensors of one rank, from the count of each one's values and their flat parts.
    pub fn sparse(values: Column, counts: &[usize], shapes: Vec<u32>, indices: Vec<u32>, rank: usize) -> Self {
        Self::Tuple(vec![
            Self::list(offsets_of(counts.iter().copied()), values),
            Self::shapes(counts.len(), rank, shapes),
            Self::list(offsets_of(counts.iter().map(|count| count * rank)), Self::numbers(DType::Int32, indices)),
        ])
    }

    pub fn parts(&self) -> &[Column] {
        match self {
            Self::Tuple(parts) => parts,
            _ => &[],
        }
    }

    /// The shape of one row of a boxed column.
    pub fn shape_of(&self, row: usize) -> &[u32] {
        let shapes = &self.parts()[1];
        &shapes.values()[shapes.row(row)]
    }

    /// The indices of one row of a sparse column: a whole index for each value, flat.
    pub fn indices_of(&self, row: usize) -> &[u32] {
        let indices = &self.parts()[2];
        &indices.values()[indices.row(row)]
    }
}

/// A dense column in the nested layout, whichever it came in. The values are shared.
pub fn nest(column: &Column, dims: &[Dim]) -> Column {
    let Column::Tuple(parts) = column else { return column.clone() };
    let shapes = || parts[1].values::<u32>().chunks_exact(dims.len());
    let mut nested = column.leaf().clone();
    for (axis, dim) in dims.iter().enumerate().rev() {
        let lists = |shape: &[u32]| shape[..axis].iter().product::<u32>() as usize;
        nested = match dim {
            Some(size) => Column::fixed(shapes().map(lists).sum(), *size as usize, nested),
            None => {
                let lengths = shapes().flat_map(|shape| std::iter::repeat_n(shape[axis] as usize, lists(shape)));
                Column::list(offsets_of(lengths), nested)
            }
        };
    }
    nested
}

/// Boxes a nested column whose rows are rectangular. A varying axis below an empty one gets size 0.
pub fn unnest(column: &Column, rank: usize) -> Column {
    let mut sizes = Vec::with_capacity(column.len() * rank);
    for row in 0..column.len() {
        let (mut level, mut lists) = (column, row..row + 1);
        while let Some(items) = level.items() {
            sizes.push(match level {
                Column::Fixed { size, .. } => *size as u32,
                _ if lists.is_empty() => 0,
                _ => level.row(lists.start).len() as u32,
            });
            (level, lists) = (items, level.item_range(lists));
        }
    }
    Column::boxed(Column::list(column.leaf_offsets(), column.leaf().clone()), Column::shapes(column.len(), rank, sizes))
}

/// A column in the layout that its type has outside expressions.
pub fn outside(column: &Column, ty: &Type) -> Column {
    match &ty.shape {
        Some(dims) if ty.kind == Kind::Dense && ty.is_boxed() => unnest(column, dims.len()),
        _ => column.clone(),
    }
}

/// The reverse of [`outside`].
pub fn inside(column: &Column, ty: &Type) -> Column {
    match &ty.shape {
        Some(dims) if ty.kind == Kind::Dense => nest(column, dims),
        _ => column.clone(),
    }
}
