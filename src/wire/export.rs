//! Writes rows as tensors for TypeScript to read.

use std::ops::Range;

use super::tensor::head;
use super::{Form, align, put_word, put_words, start};
use crate::column::utf8::utf16_units;
use crate::column::{Chunk, Column, DType, Field, Kind, Span, Type};

/// In the first word of a tensor. See [`lend`].
const LENT: u32 = 2 << 24;
/// Fewer values are cheaper to copy.
const LEAST_LENT: usize = 256;

/// Replaces `out` with a parcel that holds the given rows of `chunk`.
pub fn write_elements(fields: &[Field], chunk: &Chunk, rows: Range<usize>, out: &mut Vec<u8>) {
    start(out, Form::Elements, rows.len());
    for row in rows {
        fields.iter().zip(&chunk.fields).for_each(|(field, column)| write_tensor(&field.ty, column, row, false, out));
    }
}

/// Each level of a nested column, with the lists in it that belong to `row`.
fn levels(column: &Column, row: usize) -> impl Iterator<Item = (&Column, Range<usize>)> {
    let first = column.items().map(|_| (column, row..row + 1));
    std::iter::successors(first, |(level, lists)| {
        level.inner().items().map(|_| (level.inner(), level.item_range(lists.clone())))
    })
}

/// Appends a dense tensor whose data stays where it is: its index has the address and length of each part.
pub fn lend(dtype: DType, shape: &[u32], parts: &[&[u8]], out: &mut Vec<u8>) {
    let bytes: usize = parts.iter().map(|part| part.len()).sum();
    put_words(
        out,
        &[head(Kind::Dense, dtype, shape.len()) | LENT, 2 * parts.len() as u32, (bytes / dtype.width()) as u32, 0],
    );
    put_words(out, shape);
    parts.iter().for_each(|part| put_words(out, &[part.as_ptr().addr() as u32, part.len() as u32]));
    align(out);
}

/// If it `lends`, `column` must outlive the reading of `out`, on this thread.
pub fn write_tensor(ty: &Type, column: &Column, row: usize, lends: bool, out: &mut Vec<u8>) {
    let head_at = out.len();
    out.extend_from_slice(&[0; 16]);
    match (ty.kind, column) {
        (_, Column::Tuple(_)) => put_words(out, column.shape_of(row)),
        (Kind::Ragged, _) => levels(column, row).skip(1).for_each(|(_, lists)| put_word(out, lists.len() as u32 + 1)),
        _ => levels(column, row).for_each(|(level, lists)| put_word(out, level.row(lists.start).len() as u32)),
    }
    let (index_at, values) = (out.len(), column.leaf_range(row..row + 1));
    let is_lent = lends && ty.kind == Kind::Dense && !ty.dtype.is_text() && values.len() >= LEAST_LENT;
    match ty.kind {
        Kind::Dense if is_lent => {
            let data = &column.values::<u8>()[values.start * ty.dtype.width()..values.end * ty.dtype.width()];
            put_words(out, &[data.as_ptr().addr() as u32, data.len() as u32]);
        }
        Kind::Dense => {}
        Kind::Sparse => out.extend_from_slice(bytemuck::cast_slice(column.indices_of(row))),
        Kind::Ragged => levels(column, row).skip(1).for_each(|(level, lists)| {
            (lists.start..=lists.end).for_each(|end| put_word(out, level.item_range(lists.start..end).len() as u32));
        }),
    }
    let (rank, index_words) = ((index_at - head_at - 16) / 4, (out.len() - index_at) / 4);
    let data_bytes = write_values(ty.dtype, column.leaf(), if is_lent { 0..0 } else { values.clone() }, out);
    let words = [
        head(ty.kind, ty.dtype, rank) | if is_lent { LENT } else { 0 },
        index_words as u32,
        values.len() as u32,
        data_bytes as u32,
    ];
    out[head_at..head_at + 16].copy_from_slice(bytemuck::cast_slice(&words));
}

/// Returns the length of the data.
fn write_values(dtype: DType, leaf: &Column, range: Range<usize>, out: &mut Vec<u8>) -> usize {
    let packed;
    let data = match leaf {
        Column::Numbers { data, .. } => &data[range.start * dtype.width()..range.end * dtype.width()],
        _ if range.len() == 1 => {
            let text = leaf.strings().get(range.start);
            write_lengths(dtype, text, &[[0, text.len() as u32]], out);
            text
        }
        _ => {
            packed = leaf.strings().packed(range);
            write_lengths(dtype, &packed.bytes, &packed.spans, out);
            &packed.bytes
        }
    };
    align(out);
    out.extend_from_slice(data);
    align(out);
    data.len()
}

#[inline(never)]
fn write_lengths(dtype: DType, bytes: &[u8], spans: &[Span], out: &mut Vec<u8>) {
    let are_bytes = dtype == DType::Bytes || bytes.is_ascii();
    spans.iter().for_each(|&span| put_word(out, if are_bytes { span[1] - span[0] } else { utf16_units(bytes, span) }));
}
