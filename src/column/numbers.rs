//! Converts between the numeric dtypes and the three *lanes* that arithmetic is written for.
//!
//! Three lanes instead of nine dtypes keep the download small. Every integer computes as `i64`.

use std::borrow::Cow;

use bytemuck::Pod;

use super::{Column, DType};
use crate::error;
use crate::error::Fault;

pub trait Lane: Pod + Send + PartialOrd {
    const DTYPE: DType;
    fn from_i64(value: i64) -> Self;
    fn from_f64(value: f64) -> Self;
    fn to_f32(self) -> f32;
    fn to_f64(self) -> f64;
    /// Rounds toward zero.
    fn to_i64(self) -> i64;
    /// Whether rounding toward zero gives an integer in `min..=max`.
    fn fits(self, min: i64, max: i64) -> bool;
}

macro_rules! lane {
    ($type:ty, $dtype:ident, $fits:expr) => {
        impl Lane for $type {
            const DTYPE: DType = DType::$dtype;
            fn from_i64(value: i64) -> Self {
                value as _
            }
            fn from_f64(value: f64) -> Self {
                value as _
            }
            fn to_f32(self) -> f32 {
                self as _
            }
            fn to_f64(self) -> f64 {
                self as _
            }
            fn to_i64(self) -> i64 {
                self as _
            }
            fn fits(self, min: i64, max: i64) -> bool {
                $fits(self as _, min, max)
            }
        }
    };
}

fn float_fits(value: f64, min: i64, max: i64) -> bool {
    value.trunc() >= min as f64 && value < max as f64 + 1.0
}

lane!(f32, Float32, float_fits);
lane!(f64, Float64, float_fits);
lane!(i64, Int64, |value: i64, min, max| (min..=max).contains(&value));

/// Runs `$body` with `$lane` naming the lane that holds `$dtype` exactly.
#[macro_export]
macro_rules! with_lane {
    ($dtype:expr, $lane:ident => $body:expr) => {
        match $dtype {
            $crate::column::DType::Float32 => {
                type $lane = f32;
                $body
            }
            $crate::column::DType::Float64 => {
                type $lane = f64;
                $body
            }
            _ => {
                type $lane = i64;
                $body
            }
        }
    };
}

/// The least and greatest value of an integer or bool dtype.
pub fn limits(dtype: DType) -> (i64, i64) {
    match dtype {
        DType::Int8 => (i8::MIN.into(), i8::MAX.into()),
        DType::Int16 => (i16::MIN.into(), i16::MAX.into()),
        DType::Int32 => (i32::MIN.into(), i32::MAX.into()),
        DType::Uint8 => (0, u8::MAX.into()),
        DType::Uint16 => (0, u16::MAX.into()),
        DType::Bool => (0, 1),
        _ => (i64::MIN, i64::MAX),
    }
}

/// The flat values of a numeric column in lane `L`.
pub fn widen<L: Lane>(column: &Column) -> Cow<'_, [L]> {
    fn integers<T: Pod + Into<i64>, L: Lane>(column: &Column) -> Vec<L> {
        column.values::<T>().iter().map(|&value| L::from_i64(value.into())).collect()
    }
    let Column::Numbers { dtype, .. } = column.leaf() else { unreachable!("the type is numeric") };
    Cow::Owned(match *dtype {
        dtype if dtype == L::DTYPE => return Cow::Borrowed(column.values()),
        DType::Float32 => column.values::<f32>().iter().map(|&value| L::from_f64(value.into())).collect(),
        DType::Float64 => column.values::<f64>().iter().map(|&value| L::from_f64(value)).collect(),
        DType::Int8 => integers::<i8, L>(column),
        DType::Int16 => integers::<i16, L>(column),
        DType::Int32 => integers::<i32, L>(column),
        DType::Int64 => integers::<i64, L>(column),
        DType::Uint16 => integers::<u16, L>(column),
        _ => integers::<u8, L>(column),
    })
}

/// A flat column of `dtype`. A value that an integer dtype cannot hold is a fault; it never wraps.
pub fn narrow<L: Lane>(values: Cow<[L]>, dtype: DType) -> Result<Column, Fault> {
    fn convert<L: Lane, T: Pod + Send>(values: &[L], dtype: DType, to: impl Fn(L) -> T) -> Column {
        Column::numbers(dtype, values.iter().map(|&value| to(value)).collect())
    }
    if dtype == L::DTYPE {
        return Ok(Column::numbers(dtype, values.into_owned()));
    }
    let (min, max) = limits(dtype);
    if dtype.is_integer()
        && let Some(index) = values.iter().position(|value| !value.fits(min, max))
    {
        let value =
            if L::DTYPE.is_float() { show_float(values[index].to_f64()) } else { values[index].to_i64().to_string() };
        return Err(error!(InvalidArgument, "{value} does not fit in {dtype}").at_index(index));
    }
    Ok(match dtype {
        DType::Float32 => convert(&values, dtype, L::to_f32),
        DType::Float64 => convert(&values, dtype, L::to_f64),
        DType::Bool => convert(&values, dtype, |value| u8::from(value != L::zeroed())),
        DType::Int8 | DType::Uint8 => convert(&values, dtype, |value| value.to_i64() as u8),
        DType::Int16 | DType::Uint16 => convert(&values, dtype, |value| value.to_i64() as u16),
        DType::Int32 => convert(&values, dtype, |value| value.to_i64() as u32),
        _ => convert(&values, dtype, L::to_i64),
    })
}

/// The flat values of a numeric column of dtype `from`, as `to`.
pub fn cast(column: &Column, from: DType, to: DType) -> Result<Column, Fault> {
    let lane = if from.is_float() || !to.is_float() { from } else { to };
    with_lane!(lane, L => narrow(widen::<L>(column), to))
}

pub fn show_float(value: f64) -> String {
    if value.abs() < 1e21 { value.to_string() } else { format!("{value:e}") }
}
