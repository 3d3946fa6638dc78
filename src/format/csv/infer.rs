//! Proposes a name and a dtype for each column, from the head of a file.

use std::borrow::Cow;

use serde::Serialize;

use super::CsvOptions;
use super::dialect::{check_encoding, refuse_archive};
use super::frame::head_of;
use super::head::{Reading, readings};
use crate::column::DType;
use crate::ensure;
use crate::error::Result;
use crate::text::whitespace::trim;

const NULLS: [&str; 9] = ["NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "?", "-"];

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Proposal {
    /// Empty if the header gives none.
    pub name: String,
    pub dtype: DType,
    /// Some numbers are missing: their cells are empty or among `null_values`.
    pub has_gaps: bool,
    pub null_values: Vec<String>,
}

pub fn propose(head: &[u8], is_whole: bool, options: &CsvOptions) -> Result<Vec<Proposal>> {
    options.check()?;
    refuse_archive(head)?;
    let top = head_of(head, options);
    let mut reading = readings(top, is_whole && top.len() == head.len(), options).remove(0);
    if top.len() < head.len() {
        reading = Reading::new(head, is_whole, reading.syntax, options.skip_lines.unwrap_or(0));
    }
    ensure!(!reading.rows.is_empty(), "the file is empty, so its columns are not known");
    let header = if options.header { reading.guess_header(options) } else { 0 };
    let (names, first_row) = (&reading.rows[header].cells, header + usize::from(options.header));
    check_encoding(&names.concat())?;
    let numbers = reading.numbers(options, first_row, 0..names.len() as u32);
    let propose = |(cell, name): (usize, &Cow<[u8]>)| {
        let texts =
            || reading.rows[first_row..].iter().filter_map(move |row| row.cells.get(cell)).map(|text| trim(text));
        let null_values: Vec<String> =
            NULLS.iter().filter(|null| texts().any(|text| text == null.as_bytes())).map(|&null| null.into()).collect();
        let is_gap = |text: &&[u8]| text.is_empty() || null_values.iter().any(|null| null.as_bytes() == *text);
        let (values, has_gaps) = (|| texts().filter(|text| !is_gap(text)), texts().any(|text| is_gap(&text)));
        let all = |dtype| values().all(|text| numbers.parse(text, dtype).is_ok());
        let are_whole =
            values().all(|text| text.iter().all(|byte| !matches!(byte, b'.' | b',' | b'e' | b'E' | b'n' | b'N')));
        let dtype = match () {
            // A leading zero marks a code, such as a postal one, which a number would lose.
            () if values().next().is_none() || values().any(|text| matches!(text, [b'0', b'0'..=b'9', ..])) => {
                DType::String
            }
            () if !has_gaps && are_whole && all(DType::Int32) => DType::Int32,
            () if !has_gaps && are_whole && all(DType::Int64) => DType::Int64,
            () if !has_gaps && all(DType::Bool) && !all(DType::Float64) => DType::Bool,
            () if are_whole && values().any(|text| text.len() > 15) => DType::String,
            () if all(DType::Float32) && !(are_whole && values().any(|text| text.len() > 7)) => DType::Float32,
            () if all(DType::Float64) => DType::Float64,
            () => DType::String,
        };
        let name = if options.header { String::from_utf8_lossy(name).trim().to_owned() } else { String::new() };
        Proposal {
            name,
            dtype,
            has_gaps: has_gaps && !dtype.is_text(),
            null_values: if dtype.is_text() { Vec::new() } else { null_values.clone() },
        }
    };
    Ok(names.iter().enumerate().map(propose).collect())
}
