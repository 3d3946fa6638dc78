//! Operations on strings.

use std::rc::Rc;

use super::list;
use super::value::Value;
use crate::column::{Column, DType, Kind, Scalar, Type};
use crate::error::Result;
use crate::table::Table;
use crate::text::whitespace;

pub fn split(text: &Value) -> Result<Value> {
    text.require_text()?;
    let kind = if text.ty.is_scalar() { Kind::Dense } else { Kind::Ragged };
    let ty = Type { dtype: text.ty.dtype, kind, shape: Some([text.axes()?, &[None]].concat()) };
    Ok(text.map_values(ty, |flat| Ok(whitespace::split(flat.strings()))))
}

pub fn lookup(words: &Value, table: &Rc<Table>) -> Result<Value> {
    words.require_text()?;
    let id = |marker: &Scalar| {
        let id = table.id(marker.to_column(words.ty.dtype)?.strings().get(0)).map_err(|mut error| {
            error.0.detail += ", so this marker would pass for an unknown word; add it to the vocabulary";
            error
        });
        Ok(Scalar::Number(id?.into()))
    };
    let ids = |markers: &[Scalar]| markers.iter().map(id).collect::<Result<Vec<_>>>();
    ids(&words.provenance.markers)?;
    if let Some([before, after]) = &words.wrapping {
        // Adding the markers as ids spares a copy of all the text.
        return list::wrap(&lookup(&words.inputs[0], table)?, &ids(before)?, &ids(after)?);
    }
    let table = table.clone();
    Ok(words.map_values(words.ty.with_dtype(DType::Int32), move |flat| {
        Ok(Column::numbers(DType::Int32, table.lookup(flat.strings())))
    }))
}
