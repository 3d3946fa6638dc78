//! A declared column, and the buffer into which a parser writes its values.

use serde::Deserialize;

use super::excerpts::Excerpts;
use crate::column::{Column, DType, Dim, Field, Kind, Scalar, Strings};
use crate::error::{Error, Result};
use crate::{ensure, error};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct ColumnSpec {
    pub field: Field,
    /// Its name in the file, or in JSON the path to it.
    pub from: Vec<String>,
    /// Its place in a CSV record, if it goes by that.
    pub index: Option<u32>,
    /// What stands for a missing value: one scalar, or all of a row's.
    pub default: Option<Vec<Scalar>>,
    /// Texts that count as missing.
    pub null_values: Vec<String>,
    /// It is one of a SequenceExample's feature lists.
    pub sequence: bool,
}

/// A checked [`ColumnSpec`].
pub struct Target {
    pub spec: ColumnSpec,
    pub dtype: DType,
    pub dims: Vec<Dim>,
    pub default: Option<Column>,
}

impl Target {
    pub fn all(specs: &[ColumnSpec]) -> Result<Vec<Self>> {
        specs.iter().map(|spec| Self::new(spec).map_err(|error| error.in_field(&spec.field.name))).collect()
    }

    fn new(spec: &ColumnSpec) -> Result<Self> {
        let ty = &spec.field.ty;
        ty.check()?;
        ensure!(
            ty.kind != Kind::Sparse && !ty.is_boxed(),
            "a column is dense, or ragged if an inner size varies; found {ty}"
        );
        let size = ty.dims()?.iter().flatten().fold(1u64, |size, &dim| size.saturating_mul(dim.into()));
        // An empty axis does not excuse the others, which are still walked.
        let extent = ty.dims()?.iter().flatten().fold(1u64, |size, &dim| size.saturating_mul(dim.max(1).into()));
        ensure!(extent <= 1 << 24, "a column may have at most {} values in a row", 1 << 24);
        let default = spec
            .default
            .as_ref()
            .map(|values| Scalar::column_of(values, ty.dtype).map_err(|error| error.during("default")))
            .transpose()?;
        let count = default.as_ref().map_or(1, Column::len) as u64;
        ensure!(
            count == 1 || (count == size && ty.is_fixed()) || (count == 0 && !ty.is_fixed()),
            "the default must be one value, or fit {ty}"
        );
        Ok(Self { spec: spec.clone(), dtype: ty.dtype, dims: ty.dims()?.to_vec(), default })
    }

    #[inline(always)]
    pub fn is_null(&self, text: &[u8]) -> bool {
        self.spec.null_values.iter().any(|null| null.as_bytes() == text)
    }

    /// Whether a plain decimal could be among its `null_values`, by its text or its value.
    pub fn has_numeric_null(&self) -> bool {
        let is_numeric = |null: &String| null.contains(|letter: char| letter.is_ascii_digit());
        self.spec.null_values.iter().any(|null| is_numeric(null) || self.dtype == DType::Bool)
    }

    pub fn blame(&self, error: Error) -> Error {
        error.in_field(&self.spec.field.name)
    }

    #[cold]
    pub fn missing(&self) -> Error {
        self.blame(error!(InvalidArgument, "the value is missing. To allow that, give the column a `default`"))
    }
}

pub struct Sink<'a> {
    pub target: &'a Target,
    pub texts: Excerpts<'a>,
    numbers: Vec<u8>,
    width: usize,
    /// For each axis whose size varies.
    offsets: Vec<Vec<u32>>,
}

impl<'a> Sink<'a> {
    pub fn new(target: &'a Target, records: &'a Strings) -> Self {
        let (dtype, size) = (target.dtype, target.dims.iter().flatten().product::<u32>() as usize);
        // A shape is only a claim, so it reserves no more values than the records have bytes.
        let count = records.len().saturating_mul(size).min(records.bytes.len());
        Self {
            target,
            texts: Excerpts::new(records, if dtype.is_text() { count } else { 0 }),
            numbers: Vec::with_capacity(if dtype.is_text() { 0 } else { count * dtype.width() + 8 }),
            width: dtype.width(),
            offsets: vec![vec![0]; target.dims.len()],
        }
    }

    /// Adds a number, given in the low bytes.
    #[inline(always)]
    pub fn push_bits(&mut self, bits: u64) {
        while !self.push_bits_if_room(bits) {
            self.numbers.reserve(8);
        }
    }

    #[inline(always)]
    pub fn push_bits_if_room(&mut self, bits: u64) -> bool {
        let len = self.numbers.len();
        let has_room = self.numbers.capacity() - len >= 8;
        if has_room {
            // SAFETY: there is room for 8 bytes, and no dtype is wider, so the new length takes in only written ones.
            unsafe {
                self.numbers.as_mut_ptr().add(len).cast::<u64>().write_unaligned(bits.to_le());
                self.numbers.set_len(len + self.width);
            }
        }
        has_room
    }

    /// Adds numbers of the column's own dtype.
    pub fn push_raw(&mut self, bytes: &[u8]) {
        self.numbers.extend_from_slice(bytes);
    }

    /// Ends a list of `len` items along an axis.
    #[inline]
    pub fn end_list(&mut self, axis: usize, len: usize) -> Result<()> {
        match (self.target.dims[axis], &mut self.offsets[axis]) {
            (Some(size), _) => ensure!(size as usize == len, "expected a list of {size}, found one of {len}"),
            (None, offsets) => offsets.push(offsets[offsets.len() - 1] + len as u32),
        }
        Ok(())
    }

    /// Fills in for a missing item below the first `axis` axes. A missing list of varying size is empty.
    #[inline(never)]
    pub fn push_missing(&mut self, axis: usize) -> Result<()> {
        let target @ Target { default, dims, .. } = self.target;
        let default = default.as_ref().ok_or_else(|| target.missing())?;
        match dims.get(axis) {
            Some(None) => return self.end_list(axis, 0),
            Some(Some(size)) if default.len() <= 1 => return (0..*size).try_for_each(|_| self.push_missing(axis + 1)),
            _ if default.len() != 1 && axis > 0 => return Err(target.missing()),
            _ => {}
        }
        match default {
            Column::Strings(texts) => texts.iter().for_each(|text| self.texts.push_copy(text)),
            _ => self.push_raw(default.values()),
        }
        Ok(())
    }

    pub fn finish(mut self, rows: usize) -> Column {
        let dtype = self.target.dtype;
        let values = if dtype.is_text() { self.texts.finish() } else { Column::from_bytes(dtype, self.numbers) };
        Column::nested(rows, &self.target.dims, &mut self.offsets, values)
    }
}
