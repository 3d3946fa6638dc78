//! Parses `tf.Example` and `tf.SequenceExample` (`tensorflow/core/example/*.proto`) straight into columns.
//!
//! Field 1 of both is a map from names to features; field 2 of a SequenceExample maps names to lists of them.
//! A feature has a list of bytes (1), of floats (2) or of integers (3), whose field 1 repeats, packed or not.
//! As in any protocol buffer, unknown fields are skipped and the last entry for a key counts.

use std::rc::Rc;

use super::Parser;
use super::sink::{ColumnSpec, Sink, Target};
use crate::column::numbers::limits;
use crate::column::{Column, DType, Span, Strings};
use crate::error::{Error, Fault, Result, quoted};
use crate::table::Index;
use crate::text::masks::find;
use crate::{ensure, error};

const KINDS: [&str; 4] = ["", "bytes_list", "float_list", "int64_list"];
const VARINT: u32 = 0;
const DELIMITED: u32 = 2;
const FIXED_32: u32 = 5;
/// The tags of fields 1 and 2, if they are delimited.
const FIRST: u8 = 0x0a;
const SECOND: u8 = 0x12;

#[cold]
fn malformed() -> Error {
    error!(InvalidArgument, "the record is not a tf.Example")
}

/// The unread part of a message, as positions in the records' buffer.
#[derive(Clone, Copy)]
struct Message<'a> {
    /// Up to the message's end.
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Message<'a> {
    #[inline(always)]
    fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    #[inline(always)]
    fn span(&self) -> Span {
        [self.at as u32, self.bytes.len() as u32]
    }

    #[inline(always)]
    fn varint(&mut self) -> Result<u64> {
        let mut value = 0;
        for shift in 0..10 {
            let byte = *self.bytes.get(self.at).ok_or_else(malformed)?;
            (self.at, value) = (self.at + 1, value | u64::from(byte & 0x7f) << (7 * shift));
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(malformed())
    }

    /// The next field's number, its wire type and its bytes.
    #[inline(always)]
    fn field(&mut self) -> Result<Option<(u32, u32, Message<'a>)>> {
        match *self.rest() {
            [] => Ok(None),
            // Nearly every field has a tag of one byte and a length of one byte.
            [tag @ 8..0x80, len @ ..0x80, ref rest @ ..]
                if tag & 7 == DELIMITED as u8 && usize::from(len) <= rest.len() =>
            {
                let start = self.at + 2;
                self.at = start + usize::from(len);
                Ok(Some((u32::from(tag >> 3), DELIMITED, Message { bytes: &self.bytes[..self.at], at: start })))
            }
            _ => self.any_field().map(Some),
        }
    }

    #[inline(never)]
    fn any_field(&mut self) -> Result<(u32, u32, Message<'a>)> {
        let tag = u32::try_from(self.varint()?).map_err(|_| malformed())?;
        let len = match tag & 7 {
            VARINT => {
                let mut after = *self;
                after.varint().map(|_| (after.at - self.at) as u64)?
            }
            1 => 8,
            DELIMITED => self.varint()?,
            FIXED_32 => 4,
            _ => u64::MAX,
        };
        if tag < 8 || len > self.rest().len() as u64 {
            return Err(malformed());
        }
        let start = self.at;
        self.at += len as usize;
        Ok((tag >> 3, tag & 7, Message { bytes: &self.bytes[..self.at], at: start }))
    }
}

/// Adds one field of a list, and returns the count of values in it.
#[inline(always)]
fn read_values(sink: &mut Sink, kind: u32, wire: u32, mut values: Message) -> Result<usize> {
    let (dtype, bytes) = (sink.target.dtype, values.rest());
    match (kind, wire) {
        (1, DELIMITED) => {
            let is_valid = dtype == DType::Bytes
                || find(sink.texts.source(), values.at, values.bytes.len(), |lanes| lanes.to_bitmask())
                    == values.bytes.len()
                || simdutf8::basic::from_utf8(bytes).is_ok();
            ensure!(is_valid, "{} is not UTF-8; declare the feature as `bytes`", quoted(bytes));
            sink.texts.push(values.span());
            Ok(1)
        }
        (2, DELIMITED | FIXED_32) if bytes.len().is_multiple_of(4) => {
            match (dtype, bytes.as_chunks().0) {
                (DType::Float32, &[one]) => sink.push_bits(u32::from_le_bytes(one).into()),
                (DType::Float32, _) => sink.push_raw(bytes),
                (_, floats) => {
                    floats.iter().for_each(|&float| sink.push_bits(f64::from(f32::from_le_bytes(float)).to_bits()))
                }
            }
            Ok(bytes.len() / 4)
        }
        (3, DELIMITED | VARINT) => {
            let ((min, max), mut count) = (limits(dtype), 0);
            while !values.rest().is_empty() {
                let value = values.varint()? as i64;
                ensure!((min..=max).contains(&value), "{value} does not fit in {dtype}");
                sink.push_bits(value as u64);
                count += 1;
            }
            Ok(count)
        }
        _ => Err(malformed()),
    }
}

/// Adds a feature's values, and returns their count. A feature with no list is missing.
#[inline(never)]
fn read_feature(sink: &mut Sink, feature: Message) -> Result<Option<usize>> {
    let dtype = sink.target.dtype;
    let wanted = if dtype.is_text() { 1 } else { 3 - u32::from(dtype.is_float()) };
    // A short feature as every writer has it: one list, of one field.
    if let [kind, len @ ..0x80, FIRST, inner, ref rest @ ..] = *feature.rest()
        && u32::from(kind) == wanted << 3 | DELIMITED
        && usize::from(len) == rest.len() + 2
        && usize::from(inner) == rest.len()
    {
        return read_values(sink, wanted, DELIMITED, Message { at: feature.at + 4, ..feature }).map(Some);
    }
    read_lists(sink, feature, wanted)
}

#[inline(never)]
fn read_lists(sink: &mut Sink, mut feature: Message, wanted: u32) -> Result<Option<usize>> {
    let (dtype, mut count) = (sink.target.dtype, None);
    while let Some((kind, wire, mut list)) = feature.field()? {
        if kind > 3 || wire != DELIMITED {
            continue;
        }
        ensure!(kind == wanted, "expected {} for {dtype}, found {}", KINDS[wanted as usize], KINDS[kind as usize]);
        let total = count.get_or_insert(0);
        while let Some((number, wire, values)) = list.field()? {
            *total += if number == 1 { read_values(sink, kind, wire, values)? } else { 0 };
        }
    }
    Ok(count)
}

/// Ends a feature of `count` values, which fill the axes from `axis` on.
#[inline]
fn end_feature(sink: &mut Sink, axis: usize, count: usize) -> Result<()> {
    let dims = &sink.target.dims[axis..];
    let size = dims.iter().flatten().product::<u32>() as usize;
    if dims.first() == Some(&None) {
        ensure!(count.is_multiple_of(size), "expected a multiple of {size} values, found {count}");
        return sink.end_list(axis, count / size.max(1));
    }
    ensure!(count == size, "expected {size} values, found {count}; for a list of any length, give the `shape` [null]");
    Ok(())
}

#[inline(never)]
fn read_column(sink: &mut Sink, found: Option<Message>) -> Result<()> {
    let target = sink.target;
    match found {
        Some(mut steps) if target.spec.sequence => {
            let mut len = 0;
            while let Some((number, wire, feature)) = steps.field()? {
                if (number, wire) == (1, DELIMITED) {
                    let count = read_feature(sink, feature)?;
                    end_feature(sink, 1, count.unwrap_or(0))?;
                    len += 1;
                }
            }
            return sink.end_list(0, len);
        }
        Some(feature) => {
            if let Some(count) = read_feature(sink, feature)? {
                return if count == 1 && target.dims.is_empty() { Ok(()) } else { end_feature(sink, 0, count) };
            }
        }
        None => {}
    }
    // As in TensorFlow, a feature of any length is empty if it is missing.
    if target.dims.get(usize::from(target.spec.sequence)) == Some(&None) {
        sink.end_list(0, 0)
    } else {
        sink.push_missing(0)
    }
}

/// The names in one of the two maps, and the column of each.
struct Names {
    index: Index,
    columns: Vec<usize>,
}

/// The next entry's key and value, if it is short and has just those, in that order.
#[inline(always)]
fn short_entry<'a>(map: &mut Message<'a>) -> Option<(Span, Message<'a>)> {
    let &[FIRST, len @ ..0x80, FIRST, key_len] = map.bytes.get(map.at..)?.first_chunk()? else { return None };
    let (key_end, end) = (map.at + 4 + usize::from(key_len), map.at + 2 + usize::from(len));
    let bytes = map.bytes.get(..end)?;
    let [SECOND, value_len, ref value @ ..] = *bytes.get(key_end..)? else { return None };
    let key = [map.at as u32 + 4, key_end as u32];
    (usize::from(value_len) == value.len()).then(|| {
        map.at = end;
        (key, Message { bytes, at: key_end + 2 })
    })
}

#[inline(never)]
fn any_entry<'a>(map: &mut Message<'a>) -> Result<Option<(Span, Message<'a>)>> {
    let Some((1, DELIMITED, mut entry)) = map.field()? else { return Ok(None) };
    let (mut key, mut value) = ([0, 0], Message { bytes: &[], at: 0 });
    while let Some((number, wire, part)) = entry.field()? {
        match (number, wire) {
            (1, DELIMITED) => key = part.span(),
            (2, DELIMITED) => value = part,
            _ => {}
        }
    }
    Ok(Some((key, value)))
}

#[inline(never)]
fn find_features<'a>(
    all: &'a [u8],
    mut map: Message<'a>,
    names: &Names,
    found: &mut [Option<Message<'a>>],
) -> Result<()> {
    while map.at < map.bytes.len() {
        let (key, value) = match short_entry(&mut map) {
            Some(entry) => entry,
            None => {
                // A copy, so that `map` can stay in registers.
                let mut rest = map;
                let entry = any_entry(&mut rest)?;
                map.at = rest.at;
                let Some(entry) = entry else { continue };
                entry
            }
        };
        if let Some(place) = names.index.get(all, key).checked_sub(1) {
            found[names.columns[place as usize]] = Some(value);
        }
    }
    Ok(())
}

fn parse(records: &Strings, targets: &[Target], maps: &[Names; 2]) -> Result<Vec<Column>, Fault> {
    let (mut sinks, mut found): (Vec<_>, _) =
        (targets.iter().map(|target| Sink::new(target, records)).collect(), vec![None; targets.len()]);
    for (index, &[start, end]) in records.spans.iter().enumerate() {
        let mut read = || {
            let mut record = Message { bytes: &records.bytes[..end as usize], at: start as usize };
            while let Some((number, wire, map)) = record.field()? {
                if let Some(names) =
                    maps.get(number as usize - 1).filter(|names| wire == DELIMITED && !names.columns.is_empty())
                {
                    find_features(&records.bytes, map, names, &mut found)?;
                }
            }
            sinks
                .iter_mut()
                .zip(&mut found)
                .try_for_each(|(sink, found)| read_column(sink, found.take()).map_err(|error| sink.target.blame(error)))
        };
        read().map_err(|error: Error| error.at_index(index))?;
    }
    Ok(sinks.into_iter().map(|sink| sink.finish(records.len())).collect())
}

pub fn parser(columns: &[ColumnSpec]) -> Result<Parser> {
    let (targets, mut maps) =
        (Target::all(columns)?, [(); 2].map(|()| Names { index: Index::with_capacity(0), columns: Vec::new() }));
    for (column, target) in targets.iter().enumerate() {
        let (steps, name) = (usize::from(target.spec.sequence), target.spec.from.concat());
        let mut check = || {
            ensure!(target.dims.len() >= steps, "the shape of a sequence starts with its steps, as in [null]");
            ensure!(
                target.dims.iter().skip(steps + 1).all(Option::is_some),
                "a feature is flat, so only its first size may vary"
            );
            ensure!(
                maps[steps].index.insert(name.as_bytes(), [0, name.len() as u32]) == 0,
                "another column reads this feature; copy the field with `map`"
            );
            Ok(())
        };
        check().map_err(|error| target.blame(error))?;
        maps[steps].columns.push(column);
    }
    Ok(Rc::new(move |columns| parse(columns[0].strings(), &targets, &maps)))
}
