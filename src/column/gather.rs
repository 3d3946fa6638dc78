//! Copies runs of rows from any number of columns into one. Filtering, shuffling and joining are all this.

use std::ops::Range;

use super::{Column, StringsBuilder, offsets_of};

/// Runs of rows, each with the column or chunk that it comes from.
pub type Picks<'a, T> = [(&'a T, Range<usize>)];

/// Every picked column must have the layout of `like`. The result shares nothing with them.
pub fn gather(like: &Column, picks: &Picks<Column>) -> Column {
    let count = picks.iter().map(|(_, rows)| rows.len()).sum();
    let items = || picks.iter().map(|(column, rows)| (column.inner(), column.item_range(rows.clone())));
    match like {
        Column::Numbers { dtype, .. } => Column::from_bytes(
            *dtype,
            match dtype.width() {
                1 => gather_values::<1>(picks, count),
                2 => gather_values::<2>(picks, count),
                4 => gather_values::<4>(picks, count),
                _ => gather_values::<8>(picks, count),
            },
        ),
        Column::Strings(_) => {
            let texts = || picks.iter().flat_map(|(column, rows)| column.strings().range(rows.clone()));
            let bytes = Vec::with_capacity(texts().map(<[u8]>::len).sum());
            let mut builder = StringsBuilder { spans: Vec::with_capacity(count), bytes };
            texts().for_each(|text| builder.push(text));
            Column::Strings(builder.finish())
        }
        Column::Fixed { size, items: like, .. } => {
            Column::fixed(count, *size, gather(like, &items().collect::<Vec<_>>()))
        }
        Column::List { items: like, .. } => {
            let items: Vec<_> = items().collect();
            let offsets = if picks.iter().all(|(_, rows)| rows.len() == 1) {
                offsets_of(items.iter().map(|(_, items)| items.len()))
            } else {
                offsets_of(picks.iter().flat_map(|(column, rows)| rows.clone().map(|row| column.row(row).len())))
            };
            Column::list(offsets, gather(like, &items))
        }
        Column::Tuple(parts) => {
            let gather_part = |(index, like)| {
                let picks = picks.iter().map(|(column, rows)| (&column.parts()[index], rows.clone()));
                gather(like, &picks.collect::<Vec<_>>())
            };
            Column::Tuple(parts.iter().enumerate().map(gather_part).collect())
        }
    }
}

fn gather_values<const WIDTH: usize>(picks: &Picks<Column>, count: usize) -> Vec<u8> {
    let mut out: Vec<[u8; WIDTH]> = Vec::with_capacity(count);
    for (column, rows) in picks {
        let Column::Numbers { data, .. } = column else { unreachable!("picked columns share a layout") };
        match &data.as_chunks().0[rows.clone()] {
            // A bulk copy is a call out of WebAssembly, which costs more than one value does.
            [value] => out.push(*value),
            values => out.extend_from_slice(values),
        }
    }
    out.into_flattened()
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
