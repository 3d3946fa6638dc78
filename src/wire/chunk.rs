//! The encoding of a chunk. It describes its own layout, and reading it copies no values.
//!
//! Words: rows, field count, origin count; then each column as a tag and its parts, depth first.
//! A buffer is its length in bytes, then its data at the next multiple of 8.

use bytes::Bytes;

use super::{Reader, align, put_word, put_words};
use crate::column::{Buffer, Chunk, Column, DType, Strings};

const STRINGS: u32 = 16;
const FIXED: u32 = 17;
const LIST: u32 = 18;
const TUPLE: u32 = 19;

/// Appends to `out`, whose start must be the start of the parcel.
pub fn write(chunk: &Chunk, out: &mut Vec<u8>) {
    put_words(out, &[chunk.rows as u32, chunk.fields.len() as u32, chunk.origins.len() as u32]);
    chunk.fields.iter().chain(&chunk.origins).for_each(|column| write_column(column, out));
}

fn write_buffer(bytes: &[u8], out: &mut Vec<u8>) {
    put_word(out, bytes.len() as u32);
    align(out);
    out.extend_from_slice(bytes);
    align(out);
}

/// Replaces `out` with plain buffers, for [`read_buffers`].
pub fn write_buffers(buffers: &[&[u8]], out: &mut Vec<u8>) {
    out.clear();
    out.reserve(buffers.iter().map(|bytes| bytes.len() + 16).sum());
    buffers.iter().for_each(|bytes| write_buffer(bytes, out));
}

fn write_column(column: &Column, out: &mut Vec<u8>) {
    match column {
        Column::Numbers { dtype, data } => {
            put_word(out, *dtype as u32);
            write_buffer(data, out);
        }
        Column::Strings(strings) => {
            let Strings { spans, bytes } = strings.trimmed();
            put_word(out, STRINGS);
            write_buffer(bytemuck::cast_slice(&spans), out);
            write_buffer(&bytes, out);
        }
        Column::Fixed { len, size, items } => {
            put_words(out, &[FIXED, *len as u32, *size as u32]);
            write_column(items, out);
        }
        Column::List { offsets, items } => {
            put_word(out, LIST);
            write_buffer(bytemuck::cast_slice(offsets), out);
            write_column(items, out);
        }
        Column::Tuple(parts) => {
            put_words(out, &[TUPLE, parts.len() as u32]);
            parts.iter().for_each(|part| write_column(part, out));
        }
    }
}

/// The chunk that starts `at` bytes into `parcel`.
pub fn read(parcel: &Bytes, at: usize) -> Chunk {
    let reader = &mut Reader { bytes: parcel, at };
    let (rows, fields, origins) = (reader.word() as usize, reader.word(), reader.word());
    Chunk { rows, fields: read_columns(parcel, reader, fields), origins: read_columns(parcel, reader, origins) }
}

fn read_columns(parcel: &Bytes, reader: &mut Reader, count: u32) -> Vec<Column> {
    (0..count).map(|_| read_column(parcel, reader)).collect()
}

fn read_buffer(parcel: &Bytes, reader: &mut Reader) -> Bytes {
    let len = reader.word() as usize;
    reader.align();
    let bytes = parcel.slice_ref(reader.take(len));
    reader.align();
    bytes
}

pub fn read_buffers<const N: usize>(parcel: &Bytes) -> [Bytes; N] {
    let reader = &mut Reader::new(parcel);
    std::array::from_fn(|_| read_buffer(parcel, reader))
}

fn read_column(parcel: &Bytes, reader: &mut Reader) -> Column {
    match reader.word() {
        STRINGS => {
            let spans = Buffer::from_bytes(read_buffer(parcel, reader));
            Column::Strings(Strings { spans, bytes: read_buffer(parcel, reader) })
        }
        FIXED => Column::fixed(reader.word() as usize, reader.word() as usize, read_column(parcel, reader)),
        LIST => Column::list(Buffer::from_bytes(read_buffer(parcel, reader)), read_column(parcel, reader)),
        TUPLE => {
            let count = reader.word();
            Column::Tuple(read_columns(parcel, reader, count))
        }
        dtype => Column::from_bytes(DType::ALL[dtype as usize], read_buffer(parcel, reader)),
    }
}
