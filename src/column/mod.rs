//! Columns: the values of one field for many rows.

pub mod append;
pub mod boxed;
pub mod buffer;
mod chunk;
pub mod collate;
mod gather;
pub mod numbers;
mod scalar;
mod strings;
mod types;
pub mod utf8;

use std::ops::Range;

use bytemuck::Pod;
use bytes::Bytes;

use crate::error::Fault;
pub use buffer::Buffer;
pub use chunk::{Chunk, Origin};
pub use gather::{Picks, gather, indices_where, runs_where};
pub use scalar::Scalar;
pub use strings::{Span, Strings, StringsBuilder};
pub use types::{AxisLabel, DType, Dim, Field, Kind, MAX_RANK, Type, find_field, show_dims};

/// The largest tensor that an operation may produce.
pub const MAX_TENSOR_BYTES: u64 = 1 << 30;

/// A field's [`Type`] decides its layout:
///
/// - *Nested*: a `Fixed` for each known axis and a `List` for each varying one, over the values.
/// - *Boxed* ([`Type::is_boxed`]): a `Tuple` of each row's flat values, its shape and, if sparse, its indices.
///   Nesting cannot tell `[0, 2]` from `[0, 3]`, nor hold rows of different ranks.
///
/// Invariant: `items` holds exactly the items of the column's rows, so offsets start at 0 and end at its length.
#[derive(Clone, Debug)]
pub enum Column {
    /// `data` is aligned for `dtype`.
    Numbers {
        dtype: DType,
        data: Bytes,
    },
    Strings(Strings),
    Fixed {
        len: usize,
        size: usize,
        items: Box<Column>,
    },
    List {
        offsets: Buffer<u32>,
        items: Box<Column>,
    },
    Tuple(Vec<Column>),
}

impl Column {
    pub fn numbers<T: Pod + Send>(dtype: DType, values: Vec<T>) -> Self {
        Self::Numbers { dtype, data: Buffer::from(values).into_bytes() }
    }

    pub fn from_bytes(dtype: DType, data: impl Into<Bytes>) -> Self {
        Self::Numbers { dtype, data: buffer::aligned(data.into(), dtype.width()) }
    }

    pub fn list(offsets: impl Into<Buffer<u32>>, items: Column) -> Self {
        Self::List { offsets: offsets.into(), items: Box::new(items) }
    }

    pub fn fixed(len: usize, size: usize, items: Column) -> Self {
        Self::Fixed { len, size, items: Box::new(items) }
    }

    /// `len` rows of one shape, over their flat values.
    pub fn dense(len: usize, shape: &[u32], values: Column) -> Self {
        match shape {
            [] => values,
            [size, below @ ..] => Self::fixed(len, *size as usize, Self::dense(len * *size as usize, below, values)),
        }
    }

    /// `len` rows over their flat values. It takes the offsets of each axis whose size varies.
    pub fn nested(len: usize, dims: &[Dim], offsets: &mut [Vec<u32>], values: Column) -> Self {
        let Some((own, below)) = offsets.split_first_mut() else { return values };
        match dims[0] {
            Some(size) => Self::fixed(len, size as usize, Self::nested(len * size as usize, &dims[1..], below, values)),
            None => {
                let items = Self::nested(own[own.len() - 1] as usize, &dims[1..], below, values);
                Self::list(std::mem::take(own), items)
            }
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Numbers { dtype, data } => data.len() >> dtype.width().trailing_zeros(),
            Self::Strings(strings) => strings.len(),
            Self::Fixed { len, .. } => *len,
            Self::List { offsets, .. } => offsets.len() - 1,
            Self::Tuple(parts) => parts[0].len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes that the rows would take if they were copied.
    pub fn size_bytes(&self) -> usize {
        match self {
            Self::Numbers { data, .. } => data.len(),
            Self::Strings(strings) => strings.text_bytes().saturating_add(strings.len() * size_of::<Span>()),
            Self::Fixed { items, .. } => items.size_bytes(),
            Self::List { offsets, items } => items.size_bytes().saturating_add(offsets.len() * 4),
            Self::Tuple(parts) => parts.iter().map(Self::size_bytes).sum(),
        }
    }

    /// The level below, on the way to the values.
    #[inline]
    pub fn items(&self) -> Option<&Column> {
        match self {
            Self::Fixed { items, .. } | Self::List { items, .. } => Some(items),
            Self::Tuple(parts) => Some(&parts[0]),
            _ => None,
        }
    }

    /// The level below, of a column whose type says that it has one.
    #[inline]
    pub fn inner(&self) -> &Column {
        self.items().expect("the type has another axis")
    }

    /// Where `rows` lie in [`Self::items`].
    #[inline]
    pub fn item_range(&self, rows: Range<usize>) -> Range<usize> {
        match self {
            Self::Fixed { size, .. } => rows.start * size..rows.end * size,
            Self::List { offsets, .. } => {
                let offsets = &**offsets;
                offsets[rows.start] as usize..offsets[rows.end] as usize
            }
            _ => rows,
        }
    }

    #[inline]
    pub fn row(&self, row: usize) -> Range<usize> {
        self.item_range(row..row + 1)
    }

    /// The row that holds an item of [`Self::items`].
    pub fn row_of_item(&self, item: usize) -> usize {
        match self {
            Self::Fixed { size, .. } => item / size.max(&1),
            Self::List { offsets, .. } => offsets.partition_point(|&offset| offset as usize <= item) - 1,
            _ => item,
        }
    }

    /// The same rows over other items, as many as before.
    pub fn with_items(&self, items: Column) -> Column {
        match self {
            Self::Fixed { len, size, .. } => Self::fixed(*len, *size, items),
            Self::List { offsets, .. } => Self::list(offsets.clone(), items),
            Self::Tuple(parts) => Self::Tuple([items].into_iter().chain(parts[1..].iter().cloned()).collect()),
            _ => items,
        }
    }

    /// All the values, flat.
    pub fn leaf(&self) -> &Column {
        self.items().map_or(self, Self::leaf)
    }

    /// Where `rows` lie in [`Self::leaf`].
    pub fn leaf_range(&self, rows: Range<usize>) -> Range<usize> {
        let (mut column, mut range) = (self, rows);
        while let Some(items) = column.items() {
            (column, range) = (items, column.item_range(range));
        }
        range
    }

    pub fn row_of_leaf(&self, index: usize) -> usize {
        self.items().map_or(index, |items| self.row_of_item(items.row_of_leaf(index)))
    }

    /// The flat values of a numeric column.
    pub fn values<T: Pod>(&self) -> &[T] {
        match self.leaf() {
            Self::Numbers { data, .. } => buffer::view(data),
            _ => unreachable!("the type is numeric"),
        }
    }

    /// The flat values of a string or bytes column.
    pub fn strings(&self) -> &Strings {
        match self.leaf() {
            Self::Strings(strings) => strings,
            _ => unreachable!("the type is text"),
        }
    }

    /// Shares the values; copies only offsets.
    pub fn slice(&self, rows: Range<usize>) -> Column {
        let range = self.item_range(rows.clone());
        match self {
            _ if rows.len() == self.len() => self.clone(),
            Self::Numbers { dtype, data } => {
                Self::Numbers { dtype: *dtype, data: data.slice(rows.start * dtype.width()..rows.end * dtype.width()) }
            }
            Self::Strings(strings) => Self::Strings(strings.with_spans(strings.spans.slice(rows))),
            Self::Fixed { size, items, .. } => Self::fixed(rows.len(), *size, items.slice(range)),
            Self::List { offsets, items } => {
                let rebased: Vec<u32> = offsets[rows.start..=rows.end].iter().map(|o| o - range.start as u32).collect();
                Self::list(rebased, items.slice(range))
            }
            Self::Tuple(parts) => Self::Tuple(parts.iter().map(|part| part.slice(rows.clone())).collect()),
        }
    }

    /// Replaces the level `depth` below this one. A fault's index becomes that of a row of this column.
    pub fn map_level(&self, depth: usize, change: &dyn Fn(&Column) -> Result<Column, Fault>) -> Result<Column, Fault> {
        let Some(items) = self.items().filter(|_| depth > 0) else { return change(self) };
        let changed = items.map_level(depth - 1, change);
        changed.map(|items| self.with_items(items)).map_err(|fault| fault.error.at_index(self.row_of_item(fault.index)))
    }

    /// Replaces the flat values.
    pub fn map_leaf(&self, change: &dyn Fn(&Column) -> Result<Column, Fault>) -> Result<Column, Fault> {
        self.map_level(usize::MAX, change)
    }

    /// A level of lists over `items`: `Fixed` if their size is known.
    pub fn level(size: Option<u32>, offsets: Vec<u32>, items: Column) -> Column {
        match size {
            Some(size) => Column::fixed(offsets.len() - 1, size as usize, items),
            None => Column::list(offsets, items),
        }
    }

    /// Where each row starts in [`Self::items`], and where the last ends.
    pub fn offsets(&self) -> Buffer<u32> {
        match self {
            Column::List { offsets, .. } => offsets.clone(),
            _ => offsets_of((0..self.len()).map(|row| self.row(row).len())).into(),
        }
    }

    /// Where each row starts in [`Self::leaf`], and where the last ends.
    pub fn leaf_offsets(&self) -> Buffer<u32> {
        let (mut offsets, mut level) = (self.offsets(), self);
        while let Some(items) = level.items().filter(|items| items.items().is_some()) {
            offsets = offsets.iter().map(|&at| items.item_range(0..at as usize).end as u32).collect::<Vec<_>>().into();
            level = items;
        }
        offsets
    }

    /// The rows at these indices. Strings share their text.
    pub fn pick(&self, rows: &[u32]) -> Column {
        gather::pick(self, rows)
    }

    /// A copy of the given runs of rows.
    pub fn select(&self, runs: impl IntoIterator<Item = Range<usize>>) -> Column {
        gather::gather_in_place(self, &mut runs.into_iter().map(|rows| (self, rows)).collect::<Vec<_>>())
    }
}

/// Running totals of `lengths`, starting at zero.
pub fn offsets_of(lengths: impl Iterator<Item = usize>) -> Vec<u32> {
    let (mut offsets, mut total) = (Vec::with_capacity(lengths.size_hint().0 + 1), 0);
    offsets.push(0);
    lengths.for_each(|length| {
        total += length as u32;
        offsets.push(total);
    });
    offsets
}
