//! Operations on strings. On dtype `string` they count characters, which are code points; on `bytes`, bytes.

use base64::engine::general_purpose::{GeneralPurpose, GeneralPurposeConfig};
use base64::engine::{DecodePaddingMode, Engine};
use memchr::memmem::Finder;
use serde::Deserialize;

use super::logic::flags;
use super::value::Value;
use crate::column::append::Appender;
use crate::column::utf8::{characters, starts_character};
use crate::column::{Column, DType, Kind, MAX_TENSOR_BYTES, Scalar, Span, Strings, StringsBuilder, Type};
use crate::error::{Fault, Result, quoted};
use crate::text::case::change_case;
use crate::text::split::{SplitBy, Splitting};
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

#[inline(never)]
fn lengths(strings: &Strings, is_utf8: bool) -> Vec<u32> {
    let bytes = &*strings.bytes;
    strings.spans.iter().map(|&span| if is_utf8 { characters(bytes, span) } else { span[1] - span[0] }).collect()
}

/// Where unit number `unit` starts, if the text has that many.
fn offset(text: &[u8], unit: usize, is_utf8: bool) -> Option<usize> {
    match text.get(..unit)? {
        head if is_utf8 && !head.is_ascii() => {
            (0..=text.len()).filter(|&at| text.get(at).is_none_or(|&byte| starts_character(byte))).nth(unit)
        }
        _ => Some(unit),
    }
}

fn substr(text: &[u8], start: i32, length: Option<u32>, is_utf8: bool) -> Result<&[u8]> {
    let units = || if is_utf8 { characters(text, [0, text.len() as u32]) } else { text.len() as u32 };
    let first = if start < 0 { units().checked_add_signed(start) } else { Some(start as u32) };
    let Some(rest) = first.and_then(|first| offset(text, first as usize, is_utf8)).map(|at| &text[at..]) else {
        return Err(error!(InvalidArgument, "the position {start} is outside {}", quoted(text)));
    };
    Ok(&rest[..length.and_then(|length| offset(rest, length as usize, is_utf8)).unwrap_or(rest.len())])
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

#[inline(never)]
fn replace(strings: &Strings, finder: &Finder, new: &[u8]) -> Result<Column, Fault> {
    let (bytes, mut spans, mut out) =
        (&*strings.bytes, Vec::with_capacity(strings.len()), Appender::with_capacity(strings.text_bytes()));
    let padded = [new, &[0; 256]].concat();
    for (index, &[start, end]) in strings.spans.iter().enumerate() {
        let (first, mut at, end) = (out.len() as u32, start as usize, end as usize);
        while let Some(found) = finder.find(&bytes[at..end]) {
            out.copy(bytes, at..at + found);
            out.copy(&padded, 0..new.len());
            at += found + finder.needle().len();
            check_size(out.len() as u64).map_err(|error| error.at_index(index))?;
        }
        out.copy(bytes, at..end);
        spans.push([first, out.len() as u32]);
    }
    Ok(Column::Strings(Strings { spans: spans.into(), bytes: out.finish() }))
}

fn to_number(text: &Value, dtype: DType, default: Option<&Scalar>) -> Result<Value> {
    ensure!(!dtype.is_text(), "expected a numeric dtype, found {dtype}");
    let default = default.map(|default| default.to_column(dtype)).transpose()?.map(|default| default.bits());
    Ok(text.map_values(text.ty.with_dtype(dtype), move |flat| {
        let strings = flat.strings();
        let (mut values, others) = number::parse_plain(&strings.bytes, &strings.spans, dtype, b'.');
        for index in others.into_iter().map(|index| index as usize) {
            let bits = number::try_parse(strings.get(index), dtype, false)
                .or(default)
                .ok_or_else(|| number::not_a(dtype, strings.get(index)).at_index(index))?;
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
        Ok(Column::list(offsets, Column::from_bytes(dtype, flat.strings().packed(0..flat.len()).bytes)))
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
        TextOp::Substr(start, length) => text.narrow(move |text| substr(text, start, length, is_utf8)),
        TextOp::Strip => text.narrow(|text| Ok(whitespace::trim(text))),
        TextOp::Case { upper, ascii } => text.map_values(text.ty.clone(), move |flat| {
            Ok(Column::Strings(change_case(flat.strings(), upper, ascii || !is_utf8)))
        }),
        TextOp::Length => text.map_values(text.ty.with_dtype(DType::Int32), move |flat| {
            Ok(Column::numbers(DType::Int32, lengths(flat.strings(), is_utf8)))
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
            text.map_values(text.ty.clone(), move |flat| replace(flat.strings(), &finder, new.as_bytes()))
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
