//! Turns Arrow's numbers into a dtype's. Only a fraction's rounding to a float may change a value.

use std::borrow::Cow;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_schema::{DataType, TimeUnit};

use crate::column::numbers::{narrow, show_float};
use crate::column::{Column, DType};
use crate::error;
use crate::error::{Error, Result};
use crate::schema::dtype_of;
use crate::sink::Target;

enum Wide {
    Integers(Vec<i64>),
    Floats(Vec<f64>),
}

/// The bytes of an array of fixed-width values.
fn bytes_of(array: &dyn Array) -> Buffer {
    let (data, width) = (array.to_data(), array.data_type().primitive_width().expect("the type is numeric"));
    data.buffers()[0].slice_with_length(data.offset() * width, data.len() * width)
}

fn misfit(value: impl std::fmt::Display, dtype: DType) -> Error {
    error!(InvalidArgument, "{value} does not fit in {dtype}")
}

fn each<T: ArrowPrimitiveType, U>(array: &dyn Array, change: impl Fn(T::Native) -> U) -> Vec<U> {
    array.as_primitive::<T>().values().iter().map(|&value| change(value)).collect()
}

/// Whole numbers of a unit that is `times / over`. What lies under a null is no number.
fn scaled(array: &dyn Array, times: i128, over: i128, to: DType) -> Result<Wide> {
    let (bytes, width) = (bytes_of(array), array.data_type().primitive_width().unwrap_or(1));
    let counts = bytes.chunks_exact(width).enumerate().map(|(index, bytes)| {
        let count = match array.data_type() {
            _ if array.is_null(index) => Some(0),
            DataType::UInt64 => Some(bytemuck::pod_read_unaligned::<u64>(bytes).into()),
            DataType::Decimal256(..) => array.as_primitive::<Decimal256Type>().value(index).to_i128(),
            _ if width == 4 => Some(bytemuck::pod_read_unaligned::<i32>(bytes).into()),
            _ if width == 8 => Some(bytemuck::pod_read_unaligned::<i64>(bytes).into()),
            _ => Some(bytemuck::pod_read_unaligned::<i128>(bytes)),
        };
        count.and_then(|count| count.checked_mul(times)).ok_or_else(|| misfit("a number of over 38 digits", to))
    });
    let float = |count: i128| match count as f64 {
        exact if count.unsigned_abs() < 1 << 53 => exact / over as f64,
        _ => (count / over) as f64 + (count % over) as f64 / over as f64,
    };
    if to.is_float() && *array.data_type() != DataType::UInt64 {
        return counts.map(|count| count.map(float)).collect::<Result<_>>().map(Wide::Floats);
    }
    let whole = |count: i128| match count % over {
        0 => i64::try_from(count / over).map_err(|_| misfit(count / over, DType::Int64)),
        _ => Err(misfit(show_float(float(count)), to)),
    };
    counts.map(|count| whole(count?)).collect::<Result<_>>().map(Wide::Integers)
}

fn widen(array: &dyn Array, to: DType) -> Result<Wide> {
    use DataType::*;
    Ok(match array.data_type() {
        Boolean => Wide::Integers(array.as_boolean().values().iter().map(i64::from).collect()),
        Int8 => Wide::Integers(each::<Int8Type, _>(array, i64::from)),
        Int16 => Wide::Integers(each::<Int16Type, _>(array, i64::from)),
        Int32 => Wide::Integers(each::<Int32Type, _>(array, i64::from)),
        Int64 => Wide::Integers(each::<Int64Type, _>(array, i64::from)),
        UInt8 => Wide::Integers(each::<UInt8Type, _>(array, i64::from)),
        UInt16 => Wide::Integers(each::<UInt16Type, _>(array, i64::from)),
        UInt32 => Wide::Integers(each::<UInt32Type, _>(array, i64::from)),
        Float16 => Wide::Floats(each::<Float16Type, _>(array, f64::from)),
        Float32 => Wide::Floats(each::<Float32Type, _>(array, f64::from)),
        Float64 => Wide::Floats(each::<Float64Type, _>(array, f64::from)),
        UInt64 | Date64 => scaled(array, 1, 1, to)?,
        Date32 => scaled(array, 86_400_000, 1, to)?,
        Timestamp(unit, _) | Duration(unit) | Time32(unit) | Time64(unit) => match unit {
            TimeUnit::Second => scaled(array, 1000, 1, to)?,
            TimeUnit::Millisecond => scaled(array, 1, 1, to)?,
            TimeUnit::Microsecond => scaled(array, 1, 1000, to)?,
            TimeUnit::Nanosecond => scaled(array, 1, 1_000_000, to)?,
        },
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => {
            let power = 10i128.checked_pow(scale.unsigned_abs().into());
            let power = power.ok_or_else(|| misfit("a number of over 38 digits", to))?;
            if *scale < 0 { scaled(array, power, 1, to)? } else { scaled(array, 1, power, to)? }
        }
        ty => unreachable!("{ty} is refused with the schema"),
    })
}

pub fn each_null(nulls: Option<&NullBuffer>, visit: impl FnMut(usize)) {
    if let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) {
        (!nulls.inner()).set_indices().for_each(visit);
    }
}

/// Adds the target's `nullValues` to the nulls, and zeroes them all, since they need not fit.
fn blank<T: Default + PartialEq>(
    values: &mut [T],
    nulls: &mut Option<NullBuffer>,
    target: &Target,
    parse: impl Fn(&str) -> Option<T>,
) {
    let markers: Vec<T> = target.spec.null_values.iter().filter_map(|text| parse(text)).collect();
    if !markers.is_empty() {
        let unmarked = BooleanBuffer::collect_bool(values.len(), |index| !markers.contains(&values[index]));
        *nulls = NullBuffer::union(nulls.as_ref(), Some(&unmarked.into()));
    }
    each_null(nulls.as_ref(), |index| values[index] = T::default());
}

/// Refuses the first value that `keeps` does not hold for.
fn all_kept<T: Copy>(values: &[T], keeps: impl Fn(T) -> bool, refuse: impl Fn(T) -> Error) -> Result<()> {
    values.iter().find(|&&value| !keeps(value)).map_or(Ok(()), |&value| Err(refuse(value)))
}

fn from_integers(values: Vec<i64>, to: DType) -> Result<Column> {
    let inexact =
        |value| error!(InvalidArgument, "{value} is not exact in {to}; read it as int64, and `cast` to round");
    let is_exact = |value: i64, digits: u32| {
        let size = value.unsigned_abs();
        size.leading_zeros() + size.trailing_zeros() + digits >= 64
    };
    match to {
        DType::Float32 => all_kept(&values, |value| is_exact(value, f32::MANTISSA_DIGITS), inexact)?,
        DType::Float64 => all_kept(&values, |value| is_exact(value, f64::MANTISSA_DIGITS), inexact)?,
        DType::Bool => all_kept(&values, |value| matches!(value, 0 | 1), |value| misfit(value, to))?,
        _ => {}
    }
    narrow(Cow::Owned(values), to).map_err(|fault| fault.error)
}

fn from_floats(values: Vec<f64>, to: DType) -> Result<Column> {
    let refuse = |value| misfit(show_float(value), to);
    match to {
        DType::Float32 => all_kept(&values, |value| (value as f32).is_finite() == value.is_finite(), refuse)?,
        DType::Float64 => {}
        DType::Bool => all_kept(&values, |value| value == 0.0 || value == 1.0, refuse)?,
        _ => all_kept(&values, |value| value.fract() == 0.0, refuse)?,
    }
    narrow(Cow::Owned(values), to).map_err(|fault| fault.error)
}

/// The values as the target's dtype, and which of them are missing.
pub fn numbers(array: &dyn Array, target: &Target) -> Result<(Vec<u8>, Option<NullBuffer>)> {
    let (ty, to, mut nulls) = (array.data_type(), target.dtype, array.nulls().cloned());
    let is_alike = dtype_of(ty) == Some(to) && ty.primitive_width() == Some(to.width()) && *ty != DataType::UInt64;
    if is_alike && target.spec.null_values.is_empty() {
        return Ok((bytes_of(array).to_vec(), nulls));
    }
    let column = match widen(array, to)? {
        Wide::Integers(mut values) => {
            let whole = |text: &str| text.parse::<f64>().ok().filter(|value| value.fract() == 0.0);
            blank(&mut values, &mut nulls, target, |text| text.parse().ok().or(whole(text).map(|value| value as i64)));
            from_integers(values, to)?
        }
        Wide::Floats(mut values) => {
            let stored = |value: f64| if *ty == DataType::Float32 { f64::from(value as f32) } else { value };
            if target.spec.null_values.iter().any(|text| text.eq_ignore_ascii_case("nan")) {
                let numbers = BooleanBuffer::collect_bool(values.len(), |index| !values[index].is_nan());
                nulls = NullBuffer::union(nulls.as_ref(), Some(&numbers.into()));
            }
            blank(&mut values, &mut nulls, target, |text| text.parse().ok().map(stored));
            from_floats(values, to)?
        }
    };
    Ok((column.values::<u8>().to_vec(), nulls))
}
