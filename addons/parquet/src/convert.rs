//! Writes rows of Arrow arrays to a declared column, a run of values at a time.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::ArrowNativeType;
use arrow_schema::DataType;

use crate::cast::{each_null, numbers};
use crate::column::DType;
use crate::ensure;
use crate::error::{Result, quoted};
use crate::schema::Step;
use crate::sink::Sink;

/// Where the items of each row lie.
type Spans<'a> = Box<dyn Fn(usize) -> Range<usize> + 'a>;

fn between<T: ArrowNativeType>(offsets: &[T]) -> Spans<'_> {
    Box::new(|row| offsets[row].as_usize()..offsets[row + 1].as_usize())
}

fn sized<'a, T: ArrowNativeType>(offsets: &'a [T], sizes: &'a [T]) -> Spans<'a> {
    Box::new(|row| offsets[row].as_usize()..offsets[row].as_usize() + sizes[row].as_usize())
}

fn as_lists(array: &dyn Array) -> Option<(&dyn Array, Spans<'_>)> {
    Some(match *array.data_type() {
        DataType::List(_) => (array.as_list::<i32>().values(), between(array.as_list::<i32>().value_offsets())),
        DataType::LargeList(_) => (array.as_list::<i64>().values(), between(array.as_list::<i64>().value_offsets())),
        DataType::Map(..) => (array.as_map().entries(), between(array.as_map().value_offsets())),
        DataType::ListView(_) => {
            let lists = array.as_list_view::<i32>();
            (lists.values(), sized(lists.value_offsets(), lists.value_sizes()))
        }
        DataType::LargeListView(_) => {
            let lists = array.as_list_view::<i64>();
            (lists.values(), sized(lists.value_offsets(), lists.value_sizes()))
        }
        DataType::FixedSizeList(_, size) => {
            let size = size as usize;
            (array.as_fixed_size_list().values(), Box::new(move |row| row * size..(row + 1) * size))
        }
        _ => return None,
    })
}

/// A dictionary's values, and the keys of some rows. Under a null the key is any that exists.
fn as_dictionary<'a>(array: &'a dyn Array, rows: &Range<usize>) -> Option<(&'a ArrayRef, Vec<usize>)> {
    let values = array.as_any_dictionary_opt()?.values();
    let part = array.slice(rows.start, rows.len());
    Some((values, if values.is_empty() { Vec::new() } else { part.as_any_dictionary().normalized_keys() }))
}

/// Visits the items of some lists, in as few runs as there can be.
fn each_run(
    spans: impl Iterator<Item = Range<usize>>,
    mut visit: impl FnMut(Range<usize>) -> Result<()>,
) -> Result<()> {
    let mut run = 0..0;
    for span in spans.filter(|span| !span.is_empty()) {
        if span.start == run.end {
            run.end = span.end;
        } else {
            visit(std::mem::replace(&mut run, span))?;
        }
    }
    visit(run)
}

/// Visits some rows of text or bytes, or gives `None` if the array has neither.
#[inline]
fn each_text(
    array: &dyn Array,
    rows: Range<usize>,
    mut visit: impl FnMut(usize, &[u8]) -> Result<()>,
) -> Option<Result<()>> {
    macro_rules! each {
        ($texts:expr) => {{
            let texts = $texts;
            rows.into_iter().try_for_each(|row| visit(row, texts.value(row).as_ref()))
        }};
    }
    Some(match array.data_type() {
        DataType::Utf8View => each!(array.as_string_view()),
        DataType::BinaryView => each!(array.as_binary_view()),
        DataType::Utf8 => each!(array.as_string::<i32>()),
        DataType::LargeUtf8 => each!(array.as_string::<i64>()),
        DataType::Binary => each!(array.as_binary::<i32>()),
        DataType::LargeBinary => each!(array.as_binary::<i64>()),
        DataType::FixedSizeBinary(_) => each!(array.as_fixed_size_binary()),
        _ => return None,
    })
}

/// About how many bytes some rows take once they are written out.
pub fn weigh(array: &dyn Array, rows: Range<usize>) -> u64 {
    let count = rows.len() as u64;
    if let Some(members) = array.as_struct_opt() {
        return members.columns().iter().map(|member| weigh(member, rows.clone())).fold(0, u64::saturating_add);
    }
    if let Some(texts) = array.as_string_view_opt() {
        return crate::views::text_bytes(texts, rows) + 8 * count;
    }
    let mut bytes = 0u64;
    let mut add = |more: u64| {
        bytes = bytes.saturating_add(more);
        Ok(())
    };
    if let Some((items, span_of)) = as_lists(array) {
        _ = each_run(rows.map(span_of), |run| add(weigh(items, run)));
    } else if let Some((values, keys)) = as_dictionary(array, &rows) {
        _ = keys.iter().try_for_each(|&key| add(weigh(values, key..key + 1)));
    } else if each_text(array, rows, |_, text| add(text.len() as u64 + 4)).is_none() {
        return count * array.data_type().primitive_width().unwrap_or(1) as u64;
    }
    bytes.saturating_add(4 * count)
}

fn write_texts(array: &dyn Array, rows: Range<usize>, axis: usize, sink: &mut Sink) -> Result<()> {
    let (target, nulls) = (sink.target, array.nulls());
    let needs_check =
        target.dtype == DType::String && crate::schema::dtype_of(array.data_type()) != Some(DType::String);
    let written = each_text(array, rows, |row, text| {
        if nulls.is_some_and(|nulls| nulls.is_null(row)) || target.is_null(text) {
            return sink.push_missing(axis);
        }
        ensure!(
            !needs_check || simdutf8::basic::from_utf8(text).is_ok(),
            "{} is not UTF-8; read it as bytes",
            quoted(text)
        );
        sink.texts.push_copy(text);
        Ok(())
    });
    written.expect("the type is checked with the schema")
}

fn write_numbers(array: &dyn Array, sink: &mut Sink) -> Result<()> {
    let target = sink.target;
    let (mut bytes, nulls) = numbers(array, target)?;
    if nulls.as_ref().is_some_and(|nulls| nulls.null_count() > 0) {
        let default = target.default.as_ref().filter(|default| default.len() == 1).ok_or_else(|| target.missing())?;
        let bits = default.bits().to_le_bytes();
        macro_rules! fill {
            ($width:literal) => {{
                let (values, default) = (bytes.as_chunks_mut::<$width>().0, bits.as_chunks::<$width>().0[0]);
                each_null(nulls.as_ref(), |index| values[index] = default)
            }};
        }
        match target.dtype.width() {
            1 => fill!(1),
            2 => fill!(2),
            4 => fill!(4),
            _ => fill!(8),
        }
    }
    sink.push_raw(&bytes);
    Ok(())
}

/// Writes rows that are not null, of an array that has others inside.
fn descend(array: &dyn Array, rows: Range<usize>, steps: &[Step], axis: usize, sink: &mut Sink) -> Result<()> {
    if let Some((values, keys)) = as_dictionary(array, &rows) {
        return keys.iter().try_for_each(|&key| write(values, key..key + 1, steps, axis, sink));
    }
    let (step, rest) = steps.split_first().expect("the route ends at plain values");
    match (step, as_lists(array)) {
        (Step::Member(name), _) => {
            let member = array.as_struct().column_by_name(name).expect("the route's columns are chosen");
            write(member, rows, rest, axis, sink)
        }
        (Step::Each, Some((items, span_of))) => {
            rows.clone().try_for_each(|row| sink.end_list(axis, span_of(row).len()))?;
            each_run(rows.map(span_of), |run| write(items, run, rest, axis + 1, sink))
        }
        (Step::Item(index), Some((items, span_of))) => {
            rows.map(span_of).try_for_each(|mut span| match span.nth(*index) {
                Some(item) => write(items, item..item + 1, rest, axis, sink),
                None => sink.push_missing(axis),
            })
        }
        _ => unreachable!("the route is checked with the schema"),
    }
}

/// Follows `steps` from some rows of `array`, which lie below the column's first `axis` axes.
pub fn write(array: &dyn Array, rows: Range<usize>, steps: &[Step], axis: usize, sink: &mut Sink) -> Result<()> {
    let mut done = rows.start;
    match array.data_type() {
        _ if rows.is_empty() => {}
        DataType::Null => {}
        ty if steps.is_empty() && !matches!(ty, DataType::Dictionary(..)) => {
            return match sink.target.dtype.is_text() {
                true => write_texts(array, rows, axis, sink),
                false => write_numbers(&array.slice(rows.start, rows.len()), sink),
            };
        }
        _ => {
            let Some(nulls) = array.nulls() else { return descend(array, rows, steps, axis, sink) };
            for (start, end) in nulls.inner().slice(rows.start, rows.len()).set_slices() {
                (done..rows.start + start).try_for_each(|_| sink.push_missing(axis))?;
                done = rows.start + end;
                descend(array, rows.start + start..done, steps, axis, sink)?;
            }
        }
    }
    (done..rows.end).try_for_each(|_| sink.push_missing(axis))
}
