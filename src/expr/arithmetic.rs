//! Elementwise arithmetic. Integers never wrap: a result that does not fit its dtype is an error.

use std::borrow::Cow;

use serde::Deserialize;

use super::broadcast::elementwise;
use super::value::Value;
use crate::column::numbers::{Lane, narrow, widen};
use crate::column::{Column, DType};
use crate::error::{Fault, Result};
use crate::{ensure, error};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    FloorDiv,
    /// Has the sign of the divisor, as in Python and TensorFlow.
    Mod,
    Pow,
    Minimum,
    Maximum,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum Unary {
    Neg,
    Abs,
    Floor,
    Ceil,
    /// Halves go to the even neighbour, as in TensorFlow.
    Round,
    Sqrt,
    Exp,
    Log,
}

impl Binary {
    pub(super) fn integer(self, a: i64, b: i64) -> Option<i64> {
        let floor_div = || a.checked_div(b).map(|quotient| quotient - i64::from(a % b != 0 && (a < 0) != (b < 0)));
        match self {
            Self::Add => a.checked_add(b),
            Self::Sub => a.checked_sub(b),
            Self::Mul => a.checked_mul(b),
            Self::Div | Self::FloorDiv => floor_div(),
            Self::Mod => floor_div().map(|quotient| a.wrapping_sub(quotient.wrapping_mul(b))),
            Self::Pow => a.checked_pow(b.try_into().ok()?),
            Self::Minimum => Some(a.min(b)),
            Self::Maximum => Some(a.max(b)),
        }
    }

    pub(super) fn float(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::FloorDiv => (a / b).floor(),
            Self::Mod if a % b != 0.0 && (a < 0.0) != (b < 0.0) => a % b + b,
            Self::Mod => a % b,
            Self::Pow => a.powf(b),
            _ if a.is_nan() || b.is_nan() => f64::NAN,
            Self::Minimum => a.min(b),
            Self::Maximum => a.max(b),
        }
    }
}

pub fn require_number(value: &Value) -> Result<()> {
    value.require("numbers", |dtype| dtype.is_float() || dtype.is_integer())
}

#[inline(never)]
fn pairwise<L: Lane>(flat: &[Column], op: impl Fn(L, L) -> L) -> Cow<'static, [L]> {
    widen::<L>(&flat[0]).iter().zip(widen::<L>(&flat[1]).iter()).map(|(&a, &b)| op(a, b)).collect()
}

fn integers(flat: &[Column], op: Binary, dtype: DType) -> Result<Column, Fault> {
    let (a, b) = (widen::<i64>(&flat[0]), widen::<i64>(&flat[1]));
    let results = a.iter().zip(b.iter()).enumerate().map(|(index, (&a, &b))| {
        op.integer(a, b)
            .ok_or_else(|| error!(InvalidArgument, "the result for {a} and {b} is no {dtype}").at_index(index))
    });
    narrow(results.collect::<Result<_, _>>()?, dtype)
}

pub fn binary(a: &Value, b: &Value, op: Binary) -> Result<Value> {
    // Dividing integers gives floats, as in TensorFlow.
    let divisible = |value: &Value| match op {
        Binary::Div if value.ty.dtype.is_integer() => super::numeric::cast(value, DType::Float32),
        _ => Ok(value.clone()),
    };
    let (a, b) = Value::unify(&divisible(a)?, &divisible(b)?)?;
    require_number(&a)?;
    let dtype = a.ty.dtype;
    elementwise(&[&a, &b], dtype, move |flat| match (dtype, op) {
        (DType::Float32, Binary::Add) => narrow(pairwise::<f32>(flat, |a, b| a + b), dtype),
        (DType::Float32, Binary::Sub) => narrow(pairwise::<f32>(flat, |a, b| a - b), dtype),
        (DType::Float32, Binary::Mul) => narrow(pairwise::<f32>(flat, |a, b| a * b), dtype),
        (DType::Float32, Binary::Div) => narrow(pairwise::<f32>(flat, |a, b| a / b), dtype),
        (DType::Float32 | DType::Float64, _) => narrow(pairwise::<f64>(flat, |a, b| op.float(a, b)), dtype),
        _ => integers(flat, op, dtype),
    })
}

pub fn unary(value: &Value, op: Unary) -> Result<Value> {
    require_number(value)?;
    let dtype = value.ty.dtype;
    if dtype.is_float() {
        let apply: fn(f64) -> f64 =
            [|x: f64| -x, f64::abs, f64::floor, f64::ceil, f64::round_ties_even, f64::sqrt, f64::exp, f64::ln]
                [op as usize];
        return Ok(value.map_values(value.ty.clone(), move |flat| {
            narrow(widen::<f64>(flat).iter().map(|&x| apply(x)).collect(), dtype)
        }));
    }
    ensure!(!matches!(op, Unary::Sqrt | Unary::Exp | Unary::Log), "expected floats, found {}; cast it first", value.ty);
    Ok(value.map_values(value.ty.clone(), move |flat| {
        let signs = widen::<i64>(flat)
            .iter()
            .map(|&x| if op == Unary::Neg || (op == Unary::Abs && x < 0) { -1i64 } else { 1 })
            .collect();
        integers(&[flat.clone(), Column::numbers(DType::Int64, signs)], Binary::Mul, dtype)
    }))
}
