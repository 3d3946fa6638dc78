//! Writes rows as tensors for TypeScript to read.

use std::ops::Range;

use super::stencil::Stencil;
use super::tensor::head;
use super::{Form, HEADER_BYTES, align, put_word, put_words, start};
use crate::column::utf8::utf16_units;
use crate::column::{Chunk, Column, DType, Field, Kind, Span, Type};

/// In the first word of a tensor. See [`lend`].
const LENT: u32 = 2 << 24;
/// Fewer values are cheaper to copy.
const LEAST_LENT: usize = 256;

/// Replaces `out` with a parcel that holds the given rows of `chunk`.
pub fn write_elements(fields: &[Field], chunk: &Chunk, rows: Range<usize>, out: &mut Vec<u8>) {
    start(out, Form::Elements, rows.len());
    for row in rows.clone() {
        write_element(fields, chunk, row, out);
        if row == rows.start
            && let Some(stencil) = Stencil::new(fields, out, rows.len())
        {
            return stencil.write(chunk, row + 1..rows.end, HEADER_BYTES, out);
        }
    }
}

/// Replaces `out` with a parcel for each row of `chunk`, end to end, and gives their lengths.
pub fn write_singles(fields: &[Field], chunk: &Chunk, out: &mut Vec<u8>) -> Vec<u32> {
    let mut lens = Vec::with_capacity(chunk.rows);
    out.clear();
    for row in 0..chunk.rows {
        let start = out.len();
        put_words(out, &[Form::Elements as u32, 1]);
        write_element(fields, chunk, row, out);
        lens.push((out.len() - start) as u32);
        if row == 0
            && let Some(stencil) = Stencil::new(fields, out, chunk.rows)
        {
            stencil.write(chunk, 1..chunk.rows, 0, out);
            return lens.repeat(chunk.rows);
        }
    }
    lens
}

fn write_element(fields: &[Field], chunk: &Chunk, row: usize, out: &mut Vec<u8>) {
    fields.iter().zip(&chunk.fields).for_each(|(field, column)| write_tensor(&field.ty, column, row, false, out));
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
        _ => {
            let (bytes, spans) = (&leaf.strings().bytes, &leaf.strings().spans[range.clone()]);
            if spans.windows(2).all(|pair| pair[0][1] == pair[1][0]) {
                write_lengths(dtype, bytes, spans, out)
            } else {
                packed = leaf.strings().packed(range);
                write_lengths(dtype, &packed.bytes, &packed.spans, out)
            }
        }
    };
    align(out);
    out.extend_from_slice(data);
    align(out);
    data.len()
}

/// For spans that lie end to end. Returns all their text.
#[inline(never)]
fn write_lengths<'a>(dtype: DType, bytes: &'a [u8], spans: &[Span], out: &mut Vec<u8>) -> &'a [u8] {
    let text =
        spans.first().zip(spans.last()).map_or(&[][..], |(first, last)| &bytes[first[0] as usize..last[1] as usize]);
    let (are_bytes, start) = (dtype == DType::Bytes || text.is_ascii(), out.len());
    out.resize(start + 4 * spans.len(), 0);
    for (word, &span) in out[start..].as_chunks_mut().0.iter_mut().zip(spans) {
        *word = if are_bytes { span[1] - span[0] } else { utf16_units(bytes, span) }.to_le_bytes();
    }
    text
}
