//! Batches of large rows, such as images, which are put together only on the consumer's thread.
//!
//! A whole batch would be copied several times on its way there, each time through memory that no cache holds. So the
//! rows travel a few at a time, and are copied once, from where they arrived into the user's array.

use crate::column::{Chunk, Column, Field};
use crate::error::Result;
use crate::random::Luck;
use crate::stage::Step;
use crate::wire;

/// Smaller batches are made on the lead.
const LARGE_BATCH_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct Assembly {
    pub size: usize,
    pub drop_remainder: bool,
    /// About.
    pub batch_bytes: usize,
    /// For each field: the shape of a row, if the field is numeric and batching only stacks it.
    shapes: Vec<Option<Vec<u32>>>,
}

impl Assembly {
    /// `None` unless it pays.
    pub fn new(rows: &[Field], batches: &[Field], size: usize, drop_remainder: bool) -> Option<Self> {
        let (mut shapes, mut bytes) = (Vec::new(), 0u64);
        for (Field { ty, .. }, batch) in rows.iter().zip(batches) {
            let is_stacked = ty.is_fixed()
                && !ty.dtype.is_text()
                && ty.shape.as_deref() == batch.ty.shape.as_ref().map(|dims| &dims[1..]);
            let shape: Option<Vec<u32>> = is_stacked.then(|| ty.shape.iter().flatten().flatten().copied().collect());
            let least = size as u64 * ty.dtype.width() as u64;
            bytes = bytes.saturating_add(
                shape
                    .as_ref()
                    .map_or(0, |shape| shape.iter().fold(least, |bytes, &size| bytes.saturating_mul(size.into()))),
            );
            shapes.push(shape);
        }
        let pays = (LARGE_BATCH_BYTES as u64..=crate::column::MAX_TENSOR_BYTES).contains(&bytes);
        pays.then_some(Self { size, drop_remainder, batch_bytes: bytes as usize, shapes })
    }

    /// Replaces `out` with one batch of the `pieces`, and returns the rest of it. Both must outlive its reading.
    pub fn write(&self, fields: &[Field], pieces: &[Chunk], collation: &Step, out: &mut Vec<u8>) -> Result<Chunk> {
        let without_stacked = |piece: &Chunk| {
            let mut rest = piece.clone();
            for (column, _) in rest.fields.iter_mut().zip(&self.shapes).filter(|(_, shape)| shape.is_some()) {
                *column = Column::fixed(piece.rows, 0, column.leaf().slice(0..0));
            }
            rest
        };
        let rest = Chunk::concat(&pieces.iter().map(without_stacked).collect::<Vec<_>>());
        let (batch, error) = collation.run(rest.group(self.size), Luck::default());
        error.map_or(Ok(()), Err)?;
        wire::start(out, wire::Form::Elements, 1);
        for (index, (field, shape)) in fields.iter().zip(&self.shapes).enumerate() {
            match shape {
                Some(shape) => {
                    let parts: Vec<_> = pieces.iter().map(|piece| piece.fields[index].values()).collect();
                    wire::lend(field.ty.dtype, &[&[rest.rows as u32], &shape[..]].concat(), &parts, out);
                }
                None => wire::write_tensor(&field.ty, &batch.fields[index], 0, true, out),
            }
        }
        Ok(batch)
    }
}
