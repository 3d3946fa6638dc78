//! Comparisons, boolean logic and `where`.

use std::cmp::Ordering;

use serde::Deserialize;

use super::broadcast::elementwise;
use super::value::{Rule, Value};
use crate::column::numbers::widen;
use crate::column::{Column, DType, Kind, Type, gather, offsets_of};
use crate::error::Result;
use crate::{ensure, with_lane};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Comparison {
    /// The answer when the first operand is less, equal, greater, and when either is NaN.
    fn answers(self) -> [u8; 4] {
        [[0, 1, 0, 0], [1, 0, 1, 1], [1, 0, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0], [0, 1, 1, 0]][self as usize]
    }
}

pub fn flags(values: impl Iterator<Item = u8>) -> Column {
    Column::numbers(DType::Bool, values.collect())
}

pub fn require_bool(value: &Value) -> Result<()> {
    value.require("bools", |dtype| dtype == DType::Bool)
}

pub fn compare(a: &Value, b: &Value, comparison: Comparison) -> Result<Value> {
    let (a, b) = Value::unify(a, b)?;
    let (dtype, answers) = (a.ty.dtype, comparison.answers());
    let answer = move |order: Option<Ordering>| answers[order.map_or(3, |order| (order as i8 + 1) as usize)];
    elementwise(&[&a, &b], DType::Bool, move |flat| {
        Ok(if dtype.is_text() {
            flags(flat[0].strings().iter().zip(flat[1].strings().iter()).map(|(a, b)| answer(a.partial_cmp(b))))
        } else {
            with_lane!(dtype, L => {
                let (a, b) = (widen::<L>(&flat[0]), widen::<L>(&flat[1]));
                flags(a.iter().zip(b.iter()).map(|(a, b)| answer(a.partial_cmp(b))))
            })
        })
    })
}

pub fn combine(a: &Value, b: &Value, op: impl Fn(u8, u8) -> u8 + 'static) -> Result<Value> {
    require_bool(a)?;
    require_bool(b)?;
    elementwise(&[a, b], DType::Bool, move |flat| {
        Ok(flags(flat[0].values().iter().zip(flat[1].values()).map(|(&a, &b)| op(a, b))))
    })
}

pub fn not(value: &Value) -> Result<Value> {
    require_bool(value)?;
    Ok(value.map_values(value.ty.clone(), |flat| Ok(flags(flat.values::<u8>().iter().map(|flag| flag ^ 1)))))
}

/// With one condition for each row, each branch runs only on its own rows. Otherwise it is elementwise.
pub fn choose(condition: &Value, then: &Value, otherwise: &Value) -> Result<Value> {
    require_bool(condition)?;
    let (then, otherwise) = Value::unify(then, otherwise)?;
    let (then, otherwise) = (then.into_marker(), otherwise.into_marker());
    if condition.ty.is_scalar() && then.ty.is_scalar() == otherwise.ty.is_scalar() {
        let ty = common_type(&then.ty, &otherwise.ty)?;
        let branches = [then, otherwise].map(|branch| loosen(&branch, &ty));
        return Ok(Value::new(ty, &[condition, &branches[0], &branches[1]], Rule::Branch).keeping_markers());
    }
    let chosen = elementwise(&[condition, &then, &otherwise], then.ty.dtype, |flat| {
        let (flags, len) = (flat[0].values::<u8>(), flat[0].len());
        let order: Vec<u32> =
            flags.iter().zip(0..).map(|(&flag, index)| index + u32::from(flag) * len as u32).collect();
        Ok(gather(&flat[1], &[(&flat[2], 0..len), (&flat[1], 0..len)]).pick(&order))
    });
    Ok(chosen?.keeping_markers())
}

/// The narrowest type that holds the rows of both.
pub fn common_type(a: &Type, b: &Type) -> Result<Type> {
    if a == b {
        return Ok(a.clone());
    }
    let alike = a.dtype == b.dtype && (a.kind == Kind::Sparse) == (b.kind == Kind::Sparse);
    ensure!(alike && a.dims()?.len() == b.dims()?.len(), "expected one dtype and rank, found {a} and {b}");
    let dims = a.dims()?.iter().zip(b.dims()?).map(|(a, b)| a.filter(|_| a == b)).collect();
    Ok(Type { dtype: a.dtype, kind: if b.kind == Kind::Ragged { b.kind } else { a.kind }, shape: Some(dims) })
}

/// `value` as type `ty`, in which some of its known axes may vary.
pub fn loosen(value: &Value, ty: &Type) -> Value {
    fn relevel(column: &Column, dims: &[Option<u32>]) -> Column {
        match (column, dims) {
            (Column::Fixed { len, size, items }, [None, below @ ..]) => {
                Column::list(offsets_of(std::iter::repeat_n(*size, *len)), relevel(items, below))
            }
            (Column::Fixed { items, .. } | Column::List { items, .. }, [_, below @ ..]) => {
                column.with_items(relevel(items, below))
            }
            _ => column.clone(),
        }
    }
    if value.ty == *ty {
        return value.clone();
    }
    let dims = ty.shape.clone().unwrap_or_default();
    Value::call(ty.clone(), &[value], move |inputs| Ok(relevel(&inputs[0], &dims))).keeping_markers()
}
