//! Many small elements of one fixed shape, which differ only in their data.
//!
//! The first is written or checked as any other. It then shows where the data of each of the rest lies.

use std::ops::Range;

use super::tensor::Tensor;
use super::{HEADER_BYTES, Reader};
use crate::column::append::{Appender, STEP};
use crate::column::{Chunk, Column, DType, Field, Kind, buffer};

/// With fewer rows, or longer ones, there is nothing to gain.
const LEAST_ROWS: usize = 8;
const MOST_BYTES: usize = 2048;

pub struct Stencil {
    /// For each field: its tensor up to the end of the shape, and its data, as positions in the parcel.
    tensors: Vec<[Range<usize>; 2]>,
    /// Of the first element.
    end: usize,
}

impl Stencil {
    /// From the first element of a parcel, if that is valid and `rows` like it are worth a stencil.
    pub fn new(fields: &[Field], parcel: &[u8], rows: usize) -> Option<Self> {
        let (mut reader, mut tensors) = (Reader { bytes: parcel, at: HEADER_BYTES }, Vec::new());
        for Field { ty, .. } in fields {
            // Every bool has to be checked.
            let is_plain = ty.kind == Kind::Dense && ty.is_fixed() && !ty.dtype.is_text() && ty.dtype != DType::Bool;
            if !is_plain || rows < LEAST_ROWS || reader.at > MOST_BYTES {
                return None;
            }
            let (start, tensor) = (reader.at, Tensor::read(&mut reader));
            tensor.check(ty, rows).ok().filter(|()| !tensor.stacked)?;
            let data = tensor.data.as_ptr().addr() - parcel.as_ptr().addr();
            tensors.push([start..start + 16 + size_of_val(tensor.dims), data..data + tensor.data.len()]);
        }
        (!fields.is_empty() && reader.at <= MOST_BYTES).then_some(Self { tensors, end: reader.at })
    }

    /// The columns of a parcel of elements, unless one of them is unlike the first.
    #[inline(never)]
    pub fn read(&self, fields: &[Field], parcel: &[u8], rows: usize) -> Option<Vec<Column>> {
        let stride = self.end - HEADER_BYTES;
        let words: &[u32] = buffer::view(parcel.get(..rows.checked_mul(stride)?.checked_add(HEADER_BYTES)?)?);
        let mut columns = Vec::new();
        for (Field { ty, .. }, [head, data]) in fields.iter().zip(&self.tensors) {
            let (first, mut values) =
                (&words[head.start / 4..head.end / 4], Appender::with_capacity(rows * data.len()));
            for shift in (0..rows).map(|row| row * stride) {
                if first.iter().zip(&words[(head.start + shift) / 4..]).any(|(a, b)| a != b) {
                    return None;
                }
                values.copy(parcel, data.start + shift..data.end + shift);
            }
            columns.push(Column::dense(rows, &first[4..], Column::from_bytes(ty.dtype, values.finish())));
        }
        Some(columns)
    }

    /// Adds `rows` to the parcel that the stencil was made from, each as a copy of that parcel's bytes from `from` on.
    #[inline(never)]
    pub fn write(&self, chunk: &Chunk, rows: Range<usize>, from: usize, parcel: &mut Vec<u8>) {
        let first = [&parcel[..], &[0; STEP]].concat();
        let values: Vec<&[u8]> = chunk.fields.iter().map(Column::values).collect();
        let mut out = Appender::after(std::mem::take(parcel), rows.len() * (self.end - from));
        for row in rows {
            let mut at = from;
            for ([_, data], values) in self.tensors.iter().zip(&values) {
                out.copy(&first, at..data.start);
                out.copy(values, row * data.len()..(row + 1) * data.len());
                at = data.end;
            }
            out.copy(&first, at..self.end);
        }
        *parcel = out.into_vec();
    }
}
