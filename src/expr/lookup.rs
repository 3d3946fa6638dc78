//! Between words and ids.

use std::rc::Rc;

use super::list;
use super::value::Value;
use crate::column::numbers::{narrow, widen};
use crate::column::{Column, DType, Scalar};
use crate::engine::{Meter, Tally};
use crate::ensure;
use crate::error::Result;
use crate::table::{self, Table};

pub fn lookup(words: &Value, table: &Rc<Table>, meter: Meter) -> Result<Value> {
    words.require_text()?;
    let id = |marker: &Scalar| {
        let id = table.id(marker.to_column(DType::Bytes)?.strings().get(0)).map_err(|mut error| {
            error.0.detail += ", so this marker would pass for an unknown word; add it to the vocabulary";
            error
        });
        Ok(Scalar::Number(id?.into()))
    };
    let ids = |markers: &[Scalar]| markers.iter().map(id).collect::<Result<Vec<_>>>();
    ids(&words.provenance.markers)?;
    if let Some([before, after]) = &words.wrapping {
        // Adding the markers as ids spares a copy of all the text.
        return list::wrap(&lookup(&words.inputs[0], table, meter)?, &ids(before)?, &ids(after)?);
    }
    let table = table.clone();
    Ok(words.map_values(words.ty.with_dtype(DType::Int32), move |flat| {
        let (ids, unknown) = table.lookup_counting(flat.strings());
        meter.add(Tally { rows: ids.len() as f64, bytes: unknown as f64, ..Tally::default() });
        Ok(Column::numbers(DType::Int32, ids))
    }))
}

pub fn words(ids: &Value, table: &Rc<Table>, unknown: &str) -> Result<Value> {
    ids.require("integer ids", DType::is_integer)?;
    let (table, unknown) = (table.clone(), unknown.to_owned());
    Ok(ids.map_values(ids.ty.with_dtype(table.dtype()), move |flat| {
        Ok(Column::Strings(widen::<i64>(flat).iter().map(|&id| table.word(id).unwrap_or(unknown.as_bytes())).collect()))
    }))
}

pub fn hash_bucket(words: &Value, buckets: i64, dtype: DType) -> Result<Value> {
    words.require_text()?;
    ensure!(buckets > 0, "the count of buckets must be above 0");
    Ok(words.map_values(words.ty.with_dtype(dtype), move |flat| {
        narrow(flat.strings().iter().map(|word| table::hash_bucket(word, buckets as u64) as i64).collect(), dtype)
    }))
}
