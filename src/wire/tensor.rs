//! One tensor as TypeScript writes and reads it (`js/tensor/`), and the check that it fits a field.
//!
//! | Part | Content |
//! | --- | --- |
//! | 4 bytes | kind, dtype, rank, and 1 if the first axis counts rows or 2 if the data is lent |
//! | 3 words | words of index, count of values, bytes of data |
//! | rank words | the shape; if ragged, the length of each level's row splits |
//! | index | the row splits, or the sparse indices |
//! | count words | only for text: each value's length, in UTF-16 units for `string` and bytes for `bytes` |
//! | data | at a multiple of 8, and padded to one; strings are UTF-8 |

use super::Reader;
use crate::column::{DType, Dim, Kind, Type, show_dims};
use crate::ensure;
use crate::error::Result;

pub struct Tensor<'a> {
    pub kind: Kind,
    pub dtype: DType,
    pub stacked: bool,
    pub count: usize,
    pub dims: &'a [u32],
    pub index: &'a [u32],
    pub lengths: &'a [u32],
    pub data: &'a [u8],
}

pub fn head(kind: Kind, dtype: DType, rank: usize) -> u32 {
    u32::from_le_bytes([kind as u8, dtype as u8, rank as u8, 0])
}

fn fits(dims: &[Dim], shape: &[u32]) -> bool {
    dims.len() == shape.len() && dims.iter().zip(shape).all(|(dim, &size)| dim.is_none_or(|dim| dim == size))
}

impl<'a> Tensor<'a> {
    #[inline]
    pub(super) fn read(reader: &mut Reader<'a>) -> Self {
        let [kind, dtype, rank, stacked] = reader.word().to_le_bytes();
        let (kind, dtype) = (Kind::ALL[usize::from(kind)], DType::ALL[usize::from(dtype)]);
        let (index, count, bytes) = (reader.word() as usize, reader.word() as usize, reader.word() as usize);
        let (dims, index) = (reader.words(rank.into()), reader.words(index));
        let lengths = reader.words(if dtype.is_text() { count } else { 0 });
        reader.align();
        let data = reader.take(bytes);
        reader.align();
        Self { kind, dtype, stacked: stacked != 0, count, dims, index, lengths, data }
    }

    /// The row splits of each level of a ragged tensor.
    pub fn splits(&self) -> impl Iterator<Item = &'a [u32]> {
        let mut rest = self.index;
        self.dims.iter().map_while(move |&len| rest.split_off(..len as usize))
    }

    /// The size of the first axis.
    pub fn outer(&self) -> usize {
        self.dims[0] as usize - usize::from(self.kind == Kind::Ragged)
    }

    /// The shape of one row of a dense or sparse tensor.
    pub fn row_dims(&self) -> &'a [u32] {
        &self.dims[usize::from(self.stacked)..]
    }

    /// Checks that this is one row of type `ty`, or `rows` of them if it is stacked.
    #[inline]
    pub fn check(&self, ty: &Type, rows: usize) -> Result<()> {
        ensure!(self.dtype == ty.dtype, "expected dtype {}, found {}", ty.dtype, self.dtype);
        ensure!(self.dtype != DType::Bool || self.data.iter().all(|&value| value <= 1), "a bool must be 0 or 1");
        let rows_of_lists = self.stacked && self.kind == Kind::Ragged && self.dims.len() == 1 && !ty.is_boxed();
        ensure!(self.kind == ty.kind || rows_of_lists, "expected a {} tensor, found a {} one", ty.kind, self.kind);
        ensure!(!self.stacked || !self.dims.is_empty(), "expected a first axis that counts the rows, found a scalar");
        match self.kind {
            Kind::Dense => self.check_dense(ty),
            Kind::Ragged => self.check_ragged(ty.dims()?),
            Kind::Sparse => self.check_shape(ty).and_then(|()| self.check_sparse()),
        }?;
        ensure!(
            !self.stacked || self.outer() == rows,
            "expected {rows} rows as in the first field, found {}",
            self.outer()
        );
        Ok(())
    }

    #[inline]
    fn check_shape(&self, ty: &Type) -> Result<()> {
        let Some(dims) = &ty.shape else { return Ok(()) };
        let what = if self.stacked { "rows of shape" } else { "shape" };
        ensure!(
            fits(dims, self.row_dims()),
            "expected {what} {}, found {}",
            show_dims(dims),
            show_dims(self.row_dims())
        );
        Ok(())
    }

    #[inline]
    fn check_dense(&self, ty: &Type) -> Result<()> {
        let needed = self.dims.iter().fold(1u64, |count, &size| count.saturating_mul(size.into()));
        let found = self.count;
        ensure!(needed == found as u64, "shape {} needs {needed} values, found {found}", show_dims(self.dims));
        self.check_shape(ty)
    }

    fn check_ragged(&self, dims: &[Dim]) -> Result<()> {
        let levels = dims.len() - usize::from(!self.stacked);
        let found = self.dims.len();
        ensure!(found == levels, "expected {levels} levels of rowSplits for shape {}, found {found}", show_dims(dims));
        ensure!(self.dims.iter().all(|&len| len > 0), "each level of rowSplits starts with 0");
        let ends = self.dims[1..].iter().map(|len| len - 1).chain([self.count as u32]);
        for ((splits, end), dim) in self.splits().zip(ends).zip(&dims[dims.len() - levels..]) {
            let rises = splits[0] == 0 && splits.is_sorted() && splits.last() == Some(&end);
            ensure!(rises, "each level of rowSplits must rise from 0 to the length of the next, here {end}");
            let even = dim.is_none_or(|size| splits.windows(2).all(|pair| pair[1] - pair[0] == size));
            ensure!(even, "expected shape {}, found a row of another length", show_dims(dims));
        }
        let outer_fits = self.stacked || fits(&dims[..1], &[self.outer() as u32]);
        ensure!(outer_fits, "expected shape {}, found {} rows", show_dims(dims), self.outer());
        Ok(())
    }

    fn check_sparse(&self) -> Result<()> {
        let (rank, count, found) = (self.dims.len(), self.count, self.index.len());
        ensure!(
            found as u64 == count as u64 * rank as u64,
            "expected {rank} indices for each of {count} values, found {found}"
        );
        let indices = || self.index.chunks_exact(rank.max(1));
        for index in indices() {
            let inside = index.iter().zip(self.dims).all(|(at, size)| at < size);
            ensure!(inside, "the index {} is outside the shape {}", show_dims(index), show_dims(self.dims));
        }
        ensure!(
            !self.stacked || indices().is_sorted_by_key(|index| index[0]),
            "indices must be in order of their rows"
        );
        Ok(())
    }
}
