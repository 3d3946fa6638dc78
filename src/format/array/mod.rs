//! Reads an array file as rows along its first axis.

mod header;

use std::rc::Rc;

use bytes::Bytes;
use serde::Deserialize;

use super::binary::split_front;
use super::{BLOCK_BYTES, Framer};
use crate::column::{Chunk, Column, DType, Field, StringsBuilder, numbers};
use crate::error::{Fault, Result};
use crate::expr::transposed_indices;
use crate::{ensure, error};
pub use header::{ArrayKind, Header};

/// An array in Fortran order has no whole row until its last column, so it is held in memory.
const MAX_FORTRAN_BYTES: u64 = 512 << 20;

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct ArrayFormat {
    pub kind: ArrayKind,
    /// Every file's rows must have this shape. Numbers are cast to its dtype.
    pub field: Field,
    /// Each file's CRC-32, if they come from a zip archive.
    pub checksums: Vec<u32>,
}

pub struct Rows {
    input: u32,
    format: Rc<ArrayFormat>,
    /// The checksum expected, and that of the bytes so far.
    checksum: Option<(u32, u32)>,
    header: Option<Header>,
    buffer: Vec<u8>,
    rows: u64,
}

/// IEEE 754 half precision. Scaling by 2^112 moves the exponent's bias, and normalises subnormals on the way.
fn widen_half(half: u16) -> f32 {
    let (sign, rest) = (u32::from(half & 0x8000) << 16, u32::from(half & 0x7fff) << 13);
    let magnitude = if half & 0x7c00 == 0x7c00 {
        rest | 0x7f80_0000
    } else {
        (f32::from_bits(rest) * f32::from_bits(0x7780_0000)).to_bits()
    };
    f32::from_bits(sign | magnitude)
}

fn decode_texts(header: &Header, bytes: &[u8]) -> Result<Column, Fault> {
    let (mut texts, unit) = (StringsBuilder::default(), if header.letter == b'U' { 4 } else { 1 });
    for (index, value) in bytes.chunks_exact(header.width).enumerate() {
        let value =
            &value[..value.iter().rposition(|&byte| byte != 0).map_or(0, |last| (last + 1).next_multiple_of(unit))];
        let characters = || {
            value.as_chunks().0.iter().map(|&code| char::from_u32(u32::from_le_bytes(code))).collect::<Option<String>>()
        };
        match (unit == 4).then(characters) {
            None => texts.push(value),
            Some(text) => texts.push(
                text.ok_or_else(|| error!(InvalidArgument, "a string is not Unicode").at_index(index))?.as_bytes(),
            ),
        }
    }
    Ok(Column::Strings(texts.finish()))
}

/// The flat values in `bytes`. A fault has the index of a value.
fn decode(header: &Header, mut bytes: Bytes, dtype: DType) -> Result<Column, Fault> {
    if header.big_endian && header.width > 1 && header.letter != b'S' {
        let mut swapped = Vec::from(bytes);
        swapped.chunks_exact_mut(if header.letter == b'U' { 4 } else { header.width }).for_each(<[u8]>::reverse);
        bytes = swapped.into();
    }
    let own = header.dtype().map_err(|error| error.at_index(0))?;
    let column = match (header.letter, header.width) {
        (b'S' | b'U', _) => return decode_texts(header, &bytes),
        (b'f', 2) => {
            Column::numbers(own, bytes.as_chunks().0.iter().map(|&half| widen_half(u16::from_le_bytes(half))).collect())
        }
        (b'u', 4) => Column::numbers(
            own,
            bytes.as_chunks().0.iter().map(|&value| i64::from(u32::from_le_bytes(value))).collect(),
        ),
        (b'b', _) => Column::numbers(own, bytes.iter().map(|&byte| u8::from(byte != 0)).collect()),
        _ => Column::from_bytes(own, bytes),
    };
    if (header.letter, header.width) == (b'u', 8)
        && let Some(index) = column.values::<i64>().iter().position(|&value| value < 0)
    {
        return Err(error!(InvalidArgument, "{} does not fit in int64", column.values::<u64>()[index]).at_index(index));
    }
    if own == dtype { Ok(column) } else { numbers::cast(&column, own, dtype) }
}

impl Rows {
    pub fn new(input: u32, format: Rc<ArrayFormat>, place: usize) -> Self {
        let checksum = format.checksums.get(place).map(|&expected| (expected, 0));
        Self { input, format, checksum, header: None, buffer: Vec::new(), rows: 0 }
    }

    fn check(&self, header: &Header) -> Result<()> {
        let (found, wanted) = (header.row_type()?, &self.format.field.ty);
        let casts = !found.dtype.is_text() && !wanted.dtype.is_text();
        ensure!(
            found.shape == wanted.shape && (casts || found.dtype == wanted.dtype),
            "expected rows of {wanted}, found {found}"
        );
        if header.fortran_order && header.rows.saturating_mul(header.row_bytes() as u64) > MAX_FORTRAN_BYTES {
            return Err(error!(
                ResourceExhausted,
                "an array in Fortran order may have at most 512 MiB; save it with np.ascontiguousarray"
            ));
        }
        Ok(())
    }

    fn emit(&mut self, header: &Header, bytes: Bytes, out: &mut Vec<Chunk>) -> Result<()> {
        let (row_bytes, dtype) = (header.row_bytes(), self.format.field.ty.dtype);
        let (mut rows, mut failure) = (bytes.len() / row_bytes, None);
        let values = loop {
            match decode(header, bytes.slice(..rows * row_bytes), dtype) {
                Ok(values) => break values,
                Err(fault) => (rows, failure) = (fault.index / (row_bytes / header.width), Some(fault.error)),
            }
        };
        out.push(Chunk::read_from(self.input, self.rows, rows, vec![Column::dense(rows, &header.row_shape, values)]));
        self.rows += rows as u64;
        failure.map_or(Ok(()), |error| Err(error.at(self.rows)))
    }

    fn emit_transposed(&mut self, header: &Header, all: &[u8], out: &mut Vec<Chunk>) -> Result<()> {
        let (rows, width, mut columns) = (header.rows as usize, header.width, Vec::new());
        let reversed: Vec<u32> = header.row_shape.iter().rev().copied().collect();
        transposed_indices(&reversed, &(0..reversed.len()).rev().collect::<Vec<_>>(), 0, &mut columns);
        let step = (BLOCK_BYTES / header.row_bytes()).max(1);
        for first in (0..rows).step_by(step) {
            let mut piece = Vec::new();
            for row in first..rows.min(first + step) {
                columns
                    .iter()
                    .for_each(|column| piece.extend_from_slice(&all[(column * rows + row) * width..][..width]));
            }
            self.emit(header, piece.into(), out)?;
        }
        Ok(())
    }

    fn emit_ready(&mut self, header: &Header, out: &mut Vec<Chunk>) -> Result<()> {
        let left = header.rows - self.rows;
        let ready = left.min((self.buffer.len() / header.row_bytes().max(1)) as u64);
        if ready > 0 && (ready == left || !header.fortran_order) {
            let bytes = split_front(&mut self.buffer, ready as usize * header.row_bytes());
            if header.fortran_order {
                self.emit_transposed(header, &bytes, out)
            } else {
                self.emit(header, bytes, out)
            }?;
        }
        ensure!(
            self.rows < header.rows || self.buffer.is_empty(),
            "the file goes on after its array of {} rows",
            header.rows
        );
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        match (&self.header, self.checksum) {
            (None, _) => Err(error!(DataLoss, "the file is truncated inside its header")),
            (Some(Header { rows, .. }), _) if self.rows < *rows => {
                Err(error!(DataLoss, "the file is truncated; its header promises {rows} rows").at(self.rows))
            }
            (_, Some((expected, found))) if expected != found => Err(error!(DataLoss, "the array fails its checksum")),
            _ => Ok(()),
        }
    }
}

impl Framer for Rows {
    fn feed(&mut self, block: Option<&[u8]>, out: &mut Vec<Chunk>) -> Result<()> {
        let Some(block) = block else { return self.finish() };
        self.checksum.iter_mut().for_each(|(_, found)| *found = zlib_rs::crc32::crc32(*found, block));
        self.buffer.extend_from_slice(block);
        let header = match self.header.take() {
            Some(header) => header,
            None => {
                let Some(header) = Header::read(self.format.kind, &self.buffer)? else { return Ok(()) };
                self.check(&header)?;
                self.buffer.drain(..header.len);
                header
            }
        };
        let emitted = self.emit_ready(&header, out);
        self.header = Some(header);
        emitted
    }

    fn position(&self) -> u64 {
        self.rows
    }

    fn held_bytes(&self) -> Option<usize> {
        self.header.as_ref().filter(|header| !header.fortran_order).map(|_| self.buffer.len())
    }

    fn jump(&mut self, position: u64) {
        (self.buffer, self.rows, self.checksum) = (Vec::new(), position, None);
    }
}
