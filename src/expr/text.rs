//! Operations on strings. On dtype `string` they count characters, which are code points; on `bytes`, bytes.

use base64::engine::general_purpose::{GeneralPurpose, GeneralPurposeConfig};
use base64::engine::{DecodePaddingMode, Engine};
use memchr::memmem::Finder;
use serde::Deserialize;

use super::logic::flags;
use super::value::Value;
use crate::column::{Column, DType, Kind, MAX_TENSOR_BYTES, Scalar, Span, StringsBuilder, Type};
use crate::error::{Fault, Result, quoted};
use crate::text::split::{SplitBy, Splitting, starts_character};
use crate::text::{number, whitespace};
use crate::{ensure, error};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum TextOp {
    Split(Splitting),
    /// Without a length, to the end.
    Substr(i32, Option<u32>),
    Case {
        upper: bool,
        ascii: bool,
    },
    Strip,
    Length,
    Contains(String),
    StartsWith(String),
    EndsWith(String),
    Replace(String, String),
    /// The dtype, and what stands for text that is not a number.
    ToNumber(DType, Option<Scalar>),
    DecodeBase64,
    /// What stands for each bad sequence.
    DecodeUtf8(String),
    DecodeRaw(DType),
}

impl Value {
    /// Replaces each string with what `write` appends.
    pub(super) fn rewrite(&self, dtype: DType, write: impl Fn(&[u8], &mut Vec<u8>) -> Result<()> + 'static) -> Value {
        self.map_values(self.ty.with_dtype(dtype), move |flat| {
            let mut out = StringsBuilder::default();
            for (index, text) in flat.strings().iter().enumerate() {
                out.push_with(|bytes| write(text, bytes))
                    .and_then(|()| check_size(out.bytes.len() as u64))
                    .map_err(|error| error.at_index(index))?;
            }
            Ok(Column::Strings(out.finish()))
        })
    }

    /// Replaces each string with the part of it that `keep` gives.
    fn narrow(&self, keep: impl Fn(&[u8]) -> Result<&[u8]> + 'static) -> Value {
        self.map_values(self.ty.clone(), move |flat| {
            let strings = flat.strings();
            let span = |(index, text)| {
                let kept: &[u8] = keep(text).map_err(|error| error.at_index(index))?;
                let start = kept.as_ptr().addr() - strings.bytes.as_ptr().addr();
                Ok([start as u32, (start + kept.len()) as u32])
            };
            Ok(Column::Strings(
                strings.with_spans(strings.iter().enumerate().map(span).collect::<Result<Vec<Span>, Fault>>()?),
            ))
        })
    }

    fn test(&self, holds: impl Fn(&[u8]) -> bool + 'static) -> Value {
        self.map_values(self.ty.with_dtype(DType::Bool), move |flat| {
            Ok(flags(flat.strings().iter().map(|text| holds(text).into())))
        })
    }

    /// The type of a list of `dtype` in place of each value.
    pub(super) fn list_type(&self, dtype: DType) -> Result<Type> {
        let kind = if self.ty.is_scalar() { Kind::Dense } else { Kind::Ragged };
        Ok(Type { dtype, kind, shape: Some([self.axes()?, &[None]].concat()) })
    }
}

pub fn check_size(bytes: u64) -> Result<()> {
    if bytes <= MAX_TENSOR_BYTES { Ok(()) } else { Err(error!(ResourceExhausted, "the result exceeds 1 GiB")) }
}

fn units(text: &[u8], is_utf8: bool) -> usize {
    if is_utf8 { text.iter().filter(|&&byte| starts_character(byte)).count() } else { text.len() }
}

/// Where unit number `unit` starts, or the end of the text.
fn offset(text: &[u8], unit: usize, is_utf8: bool) -> usize {
    if is_utf8 {
        (0..text.len()).filter(|&at| starts_character(text[at])).nth(unit).unwrap_or(text.len())
    } else {
        unit.min(text.len())
    }
}

fn decode_base64(text: &[u8], out: &mut Vec<u8>) -> Result<()> {
    const LENIENT: GeneralPurposeConfig = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent);
    static ENGINES: [GeneralPurpose; 2] = [
        GeneralPurpose::new(&base64::alphabet::STANDARD, LENIENT),
        GeneralPurpose::new(&base64::alphabet::URL_SAFE, LENIENT),
    ];
    let engine = &ENGINES[usize::from(memchr::memchr2(b'-', b'_', text).is_some())];
    let is_whole = text.len().is_multiple_of(4) || !text.ends_with(b"=");
    ensure!(is_whole && engine.decode_vec(text, out).is_ok(), "{} is not base64", quoted(text));
    Ok(())
}

fn change_case(text: &[u8], out: &mut Vec<u8>, upper: bool, by_byte: bool) {
    let start = out.len();
    match str::from_utf8(text).ok().filter(|text| !by_byte && !text.is_ascii()) {
        Some(text) => out.extend_from_slice(if upper { text.to_uppercase() } else { text.to_lowercase() }.as_bytes()),
        None => {
            out.extend_from_slice(text);
            if upper { out[start..].make_ascii_uppercase() } else { out[start..].make_ascii_lowercase() }
        }
    }
}

fn to_number(text: &Value, dtype: DType, default: Option<&Scalar>) -> Result<Value> {
    ensure!(!dtype.is_text(), "expected a numeric dtype, found {dtype}");
    let default = default.map(|default| default.to_column(dtype)).transpose()?.map(|default| default.bits());
    Ok(text.map_values(text.ty.with_dtype(dtype), move |flat| {
        let strings = flat.strings();
        let (mut values, others) = number::parse_plain(&strings.bytes, &strings.spans, dtype, b'.');
        for index in others.into_iter().map(|index| index as usize) {
            let bits = number::parse(strings.get(index), dtype, false)
                .or_else(|error| default.ok_or(error.at_index(index)))?;
            number::set(&mut values, index, dtype, bits);
        }
        Ok(Column::from_bytes(dtype, values))
    }))
}

fn decode_raw(text: &Value, dtype: DType) -> Result<Value> {
    ensure!(!dtype.is_text() && dtype != DType::Bool, "expected a numeric dtype, found {dtype}");
    Ok(text.map_values(text.list_type(dtype)?, move |flat| {
        if let Some(index) = flat.strings().iter().position(|bytes| !bytes.len().is_multiple_of(dtype.width())) {
            return Err(error!(
                InvalidArgument,
                "{} bytes are no whole number of {dtype}",
                flat.strings().get(index).len()
            )
            .at_index(index));
        }
        let offsets = crate::column::offsets_of(flat.strings().iter().map(|bytes| bytes.len() / dtype.width()));
        Ok(Column::list(offsets, Column::from_bytes(dtype, flat.strings().iter().collect::<Vec<_>>().concat())))
    }))
}

pub fn apply(text: &Value, op: &TextOp) -> Result<Value> {
    text.require_text()?;
    let (dtype, is_utf8) = (text.ty.dtype, text.ty.dtype == DType::String);
    Ok(match op.clone() {
        TextOp::Split(splitting) => {
            ensure!(
                is_utf8 || !matches!(splitting.by, SplitBy::Characters),
                "bytes have no characters; use decodeUtf8 first"
            );
            let dtype = if let SplitBy::Bytes = splitting.by { DType::Bytes } else { dtype };
            text.map_values(text.list_type(dtype)?, move |flat| Ok(splitting.apply(flat.strings(), is_utf8)))
        }
        TextOp::Substr(start, length) => text.narrow(move |text| {
            let units = if start == 0 { 0 } else { units(text, is_utf8) };
            ensure!(start.unsigned_abs() as usize <= units, "the position {start} is outside {}", quoted(text));
            let rest = &text[offset(
                text,
                if start < 0 { units - start.unsigned_abs() as usize } else { start as usize },
                is_utf8,
            )..];
            Ok(&rest[..length.map_or(rest.len(), |length| offset(rest, length as usize, is_utf8))])
        }),
        TextOp::Strip => text.narrow(|text| Ok(whitespace::trim(text))),
        TextOp::Case { upper, ascii } => text.rewrite(dtype, move |text, out| {
            change_case(text, out, upper, ascii || !is_utf8);
            Ok(())
        }),
        TextOp::Length => text.map_values(text.ty.with_dtype(DType::Int32), move |flat| {
            Ok(Column::numbers(DType::Int32, flat.strings().iter().map(|text| units(text, is_utf8) as u32).collect()))
        }),
        TextOp::Contains(part) => {
            let finder = Finder::new(&part).into_owned();
            text.test(move |text| finder.find(text).is_some())
        }
        TextOp::StartsWith(part) => text.test(move |text| text.starts_with(part.as_bytes())),
        TextOp::EndsWith(part) => text.test(move |text| text.ends_with(part.as_bytes())),
        TextOp::Replace(old, new) => {
            ensure!(!old.is_empty(), "the text to replace is empty");
            let finder = Finder::new(&old).into_owned();
            text.rewrite(dtype, move |mut text, out| {
                while let Some(at) = finder.find(text) {
                    out.extend_from_slice(&text[..at]);
                    out.extend_from_slice(new.as_bytes());
                    text = &text[at + old.len()..];
                    check_size(out.len() as u64)?;
                }
                out.extend_from_slice(text);
                Ok(())
            })
        }
        TextOp::ToNumber(dtype, default) => to_number(text, dtype, default.as_ref())?,
        TextOp::DecodeBase64 => text.rewrite(DType::Bytes, decode_base64),
        TextOp::DecodeUtf8(replacement) => text.rewrite(DType::String, move |bytes, out| {
            for part in bytes.utf8_chunks() {
                out.extend_from_slice(part.valid().as_bytes());
                out.extend_from_slice(if part.invalid().is_empty() { b"" } else { replacement.as_bytes() });
            }
            Ok(())
        }),
        TextOp::DecodeRaw(dtype) => decode_raw(text, dtype)?,
    })
}
