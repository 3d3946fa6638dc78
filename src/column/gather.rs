//! Copies runs of rows from any number of columns into one. Filtering, shuffling and joining are all this.

use std::ops::Range;

use bytemuck::Pod;

use super::append::Appender;
use super::{Column, Strings};

/// Runs of rows, each with the column or chunk that it comes from.
pub type Picks<'a, T> = [(&'a T, Range<usize>)];

/// Every picked column must have the layout of `like`. The result shares nothing with them.
pub fn gather(like: &Column, picks: &Picks<Column>) -> Column {
    gather_in_place(like, &mut picks.to_vec())
}

/// Like [`gather`], but uses up `picks`.
pub(super) fn gather_in_place(like: &Column, picks: &mut Picks<Column>) -> Column {
    let (count, is_scattered) = count_rows(picks);
    match like {
        &Column::Numbers { dtype, .. } => match dtype.width() {
            // Scalars of shuffled rows. With no copy to dispatch, their cache misses overlap.
            4 if is_scattered => Column::numbers(dtype, gather_singles::<u32>(picks)),
            8 if is_scattered => Column::numbers(dtype, gather_singles::<u64>(picks)),
            width => Column::from_bytes(dtype, gather_numbers(picks, count, width).finish()),
        },
        Column::Strings(_) => Column::Strings(gather_strings(picks, count)),
        Column::Fixed { size, items, .. } => {
            picks
                .iter_mut()
                .for_each(|(column, rows)| (*column, *rows) = (column.inner(), rows.start * size..rows.end * size));
            Column::fixed(count, *size, gather_in_place(items, picks))
        }
        Column::List { items, .. } => Column::list(descend_lists(picks, count), gather_in_place(items, picks)),
        Column::Tuple(parts) => {
            let gather_part = |(index, like)| {
                let picks = picks.iter().map(|(column, rows)| (&column.parts()[index], rows.clone()));
                gather_in_place(like, &mut picks.collect::<Vec<_>>())
            };
            Column::Tuple(parts.iter().enumerate().map(gather_part).collect())
        }
    }
}

pub(super) fn pick(column: &Column, rows: &[u32]) -> Column {
    #[inline(never)]
    fn values<T: Pod>(all: &[T], rows: &[u32]) -> Vec<T> {
        let mut out = vec![T::zeroed(); rows.len()];
        out.iter_mut().zip(rows).for_each(|(value, &row)| *value = all[row as usize]);
        out
    }
    match *column {
        Column::Numbers { dtype, .. } if dtype.width() == 1 => {
            Column::numbers(dtype, values::<u8>(column.values(), rows))
        }
        Column::Numbers { dtype, .. } if dtype.width() == 4 => {
            Column::numbers(dtype, values::<u32>(column.values(), rows))
        }
        Column::Strings(ref strings) => Column::Strings(strings.with_spans(values(&strings.spans, rows))),
        _ => column.select(rows.iter().map(|&row| row as usize..row as usize + 1)),
    }
}

/// The indices of the flags that are set.
#[inline(never)]
pub fn indices_where(flags: &[u8]) -> Vec<u32> {
    let (mut indices, mut count) = (vec![0; flags.len()], 0);
    for (&flag, index) in flags.iter().zip(0..) {
        indices[count] = index;
        count += usize::from(flag != 0);
    }
    indices.truncate(count);
    indices
}

/// The count of rows, and whether each pick is exactly one.
#[inline(never)]
fn count_rows(picks: &Picks<Column>) -> (usize, bool) {
    let (mut count, mut unlike_one) = (0, 0);
    for (_, rows) in picks {
        count += rows.end - rows.start;
        unlike_one |= (rows.end - rows.start) ^ 1;
    }
    (count, unlike_one == 0)
}

#[inline(always)]
fn data_of(column: &Column) -> &[u8] {
    let Column::Numbers { data, .. } = column else { unreachable!("picked columns share a layout") };
    data
}

#[inline(never)]
fn gather_singles<T: Pod>(picks: &Picks<Column>) -> Vec<T> {
    let mut out = vec![T::zeroed(); picks.len()];
    for (value, (column, rows)) in out.iter_mut().zip(picks) {
        *value = bytemuck::pod_read_unaligned(&data_of(column)[rows.start * size_of::<T>()..][..size_of::<T>()]);
    }
    out
}

#[inline(never)]
fn gather_numbers(picks: &Picks<Column>, count: usize, width: usize) -> Appender {
    let mut out = Appender::with_capacity(count * width);
    for (column, rows) in picks {
        out.copy(data_of(column), rows.start * width..rows.end * width);
    }
    out
}

#[inline(never)]
fn gather_strings(picks: &Picks<Column>, count: usize) -> Strings {
    let mut bytes = 0;
    for (column, rows) in picks {
        column.strings().spans[rows.clone()].iter().for_each(|[start, end]| bytes += (end - start) as usize);
    }
    let (mut spans, mut out) = (Vec::with_capacity(count), Appender::with_capacity(bytes));
    for (column, rows) in picks {
        let strings = column.strings();
        for &[start, end] in &strings.spans[rows.clone()] {
            spans.push([out.len() as u32, out.len() as u32 + end - start]);
            out.copy(&strings.bytes, start as usize..end as usize);
        }
    }
    Strings { spans: spans.into(), bytes: out.finish() }
}

/// Returns the offsets of the picked lists, and leaves `picks` pointing at their items.
#[inline(never)]
fn descend_lists(picks: &mut Picks<Column>, count: usize) -> Vec<u32> {
    let (mut gathered, mut row, mut total) = (vec![0; count + 1], 0, 0u32);
    for (column, rows) in picks {
        let Column::List { offsets, items } = column else { unreachable!("picked columns share a layout") };
        let offsets = &offsets[rows.start..rows.end + 1];
        let shift = total.wrapping_sub(offsets[0]);
        for offset in &offsets[1..] {
            (row, total) = (row + 1, offset.wrapping_add(shift));
            gathered[row] = total;
        }
        (*column, *rows) = (items, offsets[0] as usize..offsets[offsets.len() - 1] as usize);
    }
    gathered
}

/// The runs of neighbouring indices below `len` for which `keep` holds.
pub fn runs_where(len: usize, keep: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for index in (0..len).filter(|&index| keep(index)) {
        match runs.last_mut() {
            Some(run) if run.end == index => run.end += 1,
            _ => runs.push(index..index + 1),
        }
    }
    runs
}
