//! A declared column, and the buffer into which a parser writes its values.

use serde::Deserialize;

use crate::column::{Column, DType, Dim, Field, Kind, Scalar, StringsBuilder};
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

    pub fn is_null(&self, text: &[u8]) -> bool {
        self.spec.null_values.iter().any(|null| null.as_bytes() == text)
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
    /// Numbers use only the bytes.
    values: StringsBuilder,
    /// For each axis whose size varies.
    offsets: Vec<Vec<u32>>,
}

impl<'a> Sink<'a> {
    pub fn new(target: &'a Target) -> Self {
        Self { target, values: StringsBuilder::default(), offsets: vec![vec![0]; target.dims.len()] }
    }

    /// Adds a number, given in the low bytes.
    #[inline(always)]
    pub fn push_bits(&mut self, bits: u64) {
        let len = self.values.bytes.len() + self.target.dtype.width();
        self.values.bytes.extend_from_slice(&bits.to_le_bytes());
        self.values.bytes.truncate(len);
    }

    pub fn push_all_bits(&mut self, all: &[u64]) {
        let (bytes, width) = (&mut self.values.bytes, self.target.dtype.width());
        let mut at = bytes.len();
        bytes.resize(at + all.len() * width + 8, 0);
        for bits in all {
            bytes[at..][..8].copy_from_slice(&bits.to_le_bytes());
            at += width;
        }
        bytes.truncate(at);
    }

    /// Adds numbers of the column's own dtype.
    pub fn push_raw(&mut self, bytes: &[u8]) {
        self.values.bytes.extend_from_slice(bytes);
    }

    pub fn push_text(&mut self, text: &[u8]) {
        self.values.push(text);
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
            Column::Strings(texts) => texts.iter().for_each(|text| self.push_text(text)),
            _ => self.push_raw(default.values()),
        }
        Ok(())
    }

    pub fn finish(mut self, rows: usize) -> Column {
        Column::nested(rows, &self.target.dims, &mut self.offsets, self.values.into_column(self.target.dtype))
    }
}
