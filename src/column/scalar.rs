//! A constant from the user's program. It has no dtype until it meets a field.

use std::borrow::Cow;
use std::fmt::{self, Display};

use serde::Deserialize;

use super::numbers::{narrow, show_float};
use super::{Column, DType};
use crate::error;
use crate::error::{Result, quoted};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum Scalar {
    Number(f64),
    Bigint(#[cfg_attr(test, ts(type = "bigint"))] i64),
    Boolean(bool),
    String(String),
    Bytes(Vec<u8>),
}

impl Scalar {
    /// The zero or empty value of `dtype`.
    pub fn zero(dtype: DType) -> Self {
        match dtype {
            DType::Bool => Self::Boolean(false),
            _ if dtype.is_text() => Self::String(String::new()),
            _ => Self::Number(0.0),
        }
    }

    /// The dtype of a constant that meets no field.
    pub fn natural_dtype(&self) -> DType {
        match self {
            Self::Number(_) => DType::Float32,
            Self::Bigint(_) => DType::Int64,
            Self::Boolean(_) => DType::Bool,
            Self::String(_) => DType::String,
            Self::Bytes(_) => DType::Bytes,
        }
    }

    /// The flat column of these values.
    pub fn column_of(scalars: &[Scalar], dtype: DType) -> Result<Column> {
        let columns = scalars.iter().map(|scalar| scalar.to_column(dtype)).collect::<Result<Vec<_>>>()?;
        Ok(super::gather(
            &Self::zero(dtype).to_column(dtype)?,
            &columns.iter().map(|column| (column, 0..1)).collect::<Vec<_>>(),
        ))
    }

    /// A column of this one value. Only rounding to a float may change it.
    pub fn to_column(&self, dtype: DType) -> Result<Column> {
        let column = match self {
            Self::Number(value) if dtype.is_float() || (dtype.is_integer() && value.fract() == 0.0) => {
                narrow(Cow::Borrowed(&[*value]), dtype).ok()
            }
            Self::Bigint(value) if dtype.is_integer() => narrow(Cow::Borrowed(&[*value]), dtype).ok(),
            Self::Boolean(value) if dtype == DType::Bool => Some(Column::numbers(dtype, vec![u8::from(*value)])),
            Self::String(text) if dtype.is_text() => Some(Column::Strings([text.as_bytes()].into_iter().collect())),
            Self::Bytes(bytes) if dtype == DType::Bytes => Some(Column::Strings([&bytes[..]].into_iter().collect())),
            _ => None,
        };
        column.ok_or_else(|| error!(InvalidArgument, "expected a value of dtype {dtype}, found {self}"))
    }
}

impl Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(value) => f.write_str(&show_float(*value)),
            Self::Bigint(value) => write!(f, "{value}n"),
            Self::Boolean(value) => write!(f, "{value}"),
            Self::String(text) => f.write_str(&quoted(text.as_bytes())),
            Self::Bytes(bytes) => write!(f, "{} bytes", bytes.len()),
        }
    }
}

impl Column {
    /// The bits of a column's only number, in the low bytes.
    pub fn bits(&self) -> u64 {
        self.values::<u8>().iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    /// The only row of a dense column of one shape, `count` times.
    pub fn repeat(&self, count: usize) -> Column {
        match self {
            Self::Numbers { dtype, data } => Self::from_bytes(*dtype, data.repeat(count)),
            Self::Fixed { size, items, .. } => Self::fixed(count * self.len(), *size, items.repeat(count)),
            _ => Self::Strings(self.strings().with_spans(self.strings().spans.repeat(count))),
        }
    }
}
