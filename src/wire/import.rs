//! Checks the tensors that TypeScript wrote, and builds columns of them.

use std::iter::repeat_n;

use super::stencil::Stencil;
use super::tensor::Tensor;
use super::{Form, HEADER_BYTES, Reader, header};
use crate::column::{Chunk, Column, DType, Field, Kind, StringsBuilder, Type};
use crate::error::{Error, Fault, Result};

/// Calls `visit` with each checked tensor and the index of its field. A fault's index is the row.
#[inline]
fn walk<'a>(fields: &[Field], parcel: &'a [u8], mut visit: impl FnMut(usize, &Tensor<'a>)) -> Result<(), Fault> {
    let (form, rows) = header(parcel);
    let mut reader = Reader { bytes: parcel, at: HEADER_BYTES };
    let mut step = |field: usize, row: usize| {
        let tensor = Tensor::read(&mut reader);
        tensor.check(&fields[field].ty, rows).map_err(|error| error.in_field(&fields[field].name).at_index(row))?;
        visit(field, &tensor);
        Ok(tensor.stacked)
    };
    if form == Form::Elements {
        return (0..rows).try_for_each(|row| (0..fields.len()).try_for_each(|field| step(field, row).map(drop)));
    }
    for field in 0..fields.len() {
        if !step(field, 0)? {
            (1..rows).try_for_each(|row| step(field, row).map(drop))?;
        }
    }
    Ok(())
}

/// Checks a parcel of tensors without building anything.
pub fn check(fields: &[Field], parcel: &[u8]) -> Result<()> {
    walk(fields, parcel, |_, _| {}).map_err(|fault| fault.error)
}

/// Whether a checked, stacked parcel already reads as one element whose tensors are batches.
pub fn is_one_batch(fields: &[Field], parcel: &[u8]) -> bool {
    let mut reader = Reader { bytes: parcel, at: HEADER_BYTES };
    fields.iter().all(|field| {
        field.ty.is_fixed() && matches!(Tensor::read(&mut reader), Tensor { stacked: true, kind: Kind::Dense, .. })
    })
}

/// The rows of a parcel of tensors. If one is bad, those known to be good, and an error with the bad one's position.
pub fn import(fields: &[Field], parcel: &[u8]) -> (Chunk, Option<Error>) {
    if let (Form::Elements, rows) = header(parcel)
        && let Some(fields) = Stencil::new(fields, parcel, rows).and_then(|stencil| stencil.read(fields, parcel, rows))
    {
        return (Chunk { rows, fields, origins: Vec::new() }, None);
    }
    let mut columns: Vec<_> = fields.iter().map(|field| ColumnBuilder::new(&field.ty)).collect();
    let fault = walk(fields, parcel, |field, tensor| columns[field].push(tensor)).err();
    let rows = columns.iter().map(|column| column.rows).min().unwrap_or(0);
    let fields = columns.into_iter().map(|column| column.finish().slice(0..rows)).collect();
    (Chunk { rows, fields, origins: Vec::new() }, fault.map(|fault| fault.error.at(fault.index as u64)))
}

struct ColumnBuilder<'a> {
    ty: &'a Type,
    rows: usize,
    /// Nested: for each axis. Boxed: for the values, the shapes and the indices.
    offsets: Vec<Vec<u32>>,
    shapes: Vec<u32>,
    indices: Vec<u32>,
    /// Numbers use only the bytes.
    values: StringsBuilder,
}

fn extend_offsets(offsets: &mut Vec<u32>, lengths: impl Iterator<Item = u32>) {
    let mut end = offsets[offsets.len() - 1];
    offsets.extend(lengths.map(|length| {
        end += length;
        end
    }));
}

impl<'a> ColumnBuilder<'a> {
    fn new(ty: &'a Type) -> Self {
        let levels = if ty.is_boxed() { 3 } else { ty.shape.as_ref().map_or(0, Vec::len) };
        let (shapes, indices, values) = Default::default();
        Self { ty, rows: 0, offsets: vec![vec![0]; levels], shapes, indices, values }
    }

    fn push(&mut self, tensor: &Tensor) {
        let rows = if tensor.stacked { tensor.outer() } else { 1 };
        self.rows += rows;
        self.push_values(tensor);
        if tensor.kind == Kind::Ragged {
            let mut levels = self.offsets.iter_mut();
            if !tensor.stacked {
                extend_offsets(levels.next().expect("the rank was checked"), repeat_n(tensor.outer() as u32, 1));
            }
            for (offsets, splits) in levels.zip(tensor.splits()) {
                extend_offsets(offsets, splits.windows(2).map(|pair| pair[1] - pair[0]));
            }
        } else if self.ty.is_boxed() {
            self.push_boxed(tensor, rows);
        } else if let Some([None, ..]) = self.ty.shape.as_deref() {
            extend_offsets(&mut self.offsets[0], repeat_n(tensor.row_dims()[0], rows));
        }
    }

    fn push_boxed(&mut self, tensor: &Tensor, rows: usize) {
        let dims = tensor.row_dims();
        let mut counts = vec![(tensor.count / rows.max(1)) as u32; rows];
        if tensor.kind == Kind::Sparse && tensor.stacked {
            counts.fill(0);
            for index in tensor.index.chunks_exact(tensor.dims.len()) {
                counts[index[0] as usize] += 1;
                self.indices.extend(&index[1..]);
            }
        } else {
            self.indices.extend(tensor.index);
        }
        self.shapes.extend(repeat_n(dims, rows).flatten());
        extend_offsets(&mut self.offsets[0], counts.iter().copied());
        extend_offsets(&mut self.offsets[1], repeat_n(dims.len() as u32, rows));
        if tensor.kind == Kind::Sparse {
            extend_offsets(&mut self.offsets[2], counts.iter().map(|count| count * dims.len() as u32));
        }
    }

    fn push_values(&mut self, tensor: &Tensor) {
        let StringsBuilder { spans, bytes } = &mut self.values;
        let mut end = bytes.len();
        bytes.extend_from_slice(tensor.data);
        let lengths_are_bytes = tensor.lengths.is_empty() || tensor.dtype == DType::Bytes || tensor.data.is_ascii();
        spans.extend(tensor.lengths.iter().map(|&length| {
            let start = end;
            end += if lengths_are_bytes { length as usize } else { utf8_length(&bytes[start..], length) };
            [start as u32, end as u32]
        }));
    }

    fn finish(mut self) -> Column {
        let values = self.values.into_column(self.ty.dtype);
        if self.ty.is_boxed() {
            let parts =
                [values, Column::numbers(DType::Int32, self.shapes), Column::numbers(DType::Int32, self.indices)];
            self.offsets.truncate(if self.ty.kind == Kind::Sparse { 3 } else { 2 });
            return Column::Tuple(
                self.offsets.into_iter().zip(parts).map(|(o, items)| Column::list(o, items)).collect(),
            );
        }
        let dims = self.ty.shape.as_deref().unwrap_or_default();
        Column::nested(self.rows, dims, &mut self.offsets, values)
    }
}

/// The bytes of UTF-8 that the first `units` UTF-16 code units of `text` take.
fn utf8_length(text: &[u8], units: u32) -> usize {
    let (mut at, mut seen) = (0, 0);
    while seen < units {
        let width = text[at].leading_ones().max(1);
        at += width as usize;
        seen += 1 + width / 4;
    }
    at
}
