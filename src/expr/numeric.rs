//! Casts.

use super::value::Value;
use crate::column::{DType, numbers};
use crate::ensure;
use crate::error::{Fault, Result, quoted};

pub fn cast(value: &Value, to: DType) -> Result<Value> {
    let (from, ty) = (value.ty.dtype, value.ty.with_dtype(to));
    if from == to {
        return Ok(value.clone());
    }
    ensure!(from.is_text() == to.is_text(), "{from} cannot be cast to {to}; for text, use toNumber or lookup");
    if !to.is_text() {
        return Ok(value.map_values(ty, move |flat| numbers::cast(flat, from, to)));
    }
    let checked = value.map_values(ty, move |flat| {
        let invalid = |text| to == DType::String && simdutf8::basic::from_utf8(text).is_err();
        match flat.strings().iter().position(invalid) {
            None => Ok(flat.clone()),
            Some(index) => {
                let error = crate::error!(InvalidArgument, "{} is not valid UTF-8", quoted(flat.strings().get(index)));
                Err(Fault { index, error })
            }
        }
    });
    Ok(checked.keeping_markers())
}
