//! A chunk: some rows of every field, and where each row came from.

use std::ops::Range;

use super::gather::gather_in_place;
use super::{Column, DType, Picks};
use crate::error::Error;

/// An input of the run (high 24 bits) and a line or record in it (low 40 bits).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin(pub u64);

impl Origin {
    pub const MAX_INPUTS: u32 = 1 << 24;

    pub fn new(input: u32, position: u64) -> Self {
        Self(u64::from(input) << 40 | position)
    }

    pub fn input(self) -> u32 {
        (self.0 >> 40) as u32
    }

    pub fn position(self) -> u64 {
        self.0 & ((1 << 40) - 1)
    }

    pub fn column(input: u32, positions: impl Iterator<Item = u64>) -> Column {
        Column::numbers(DType::Int64, positions.map(|position| Self::new(input, position).0).collect())
    }

    /// The first origin of each row, as a flat column.
    pub fn firsts(origins: &Column) -> Column {
        let all = origins.values::<u64>();
        Column::numbers(
            DType::Int64,
            (0..origins.len()).map(|row| all[origins.leaf_range(row..row + 1).start]).collect(),
        )
    }

    /// A column of origins, each with the name of the file that its row holds.
    pub fn named(origins: Column, names: Column) -> Column {
        Column::Tuple(vec![origins, names])
    }

    pub fn blame(self, error: Error) -> Error {
        error.in_input(self.input()).at(self.position())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Chunk {
    pub rows: usize,
    pub fields: Vec<Column>,
    /// One column of [`Origin`]s for each zipped reader. Batching nests them like any field.
    pub origins: Vec<Column>,
}

impl Chunk {
    /// Rows that came from `input`, numbered from `first`.
    pub fn read_from(input: u32, first: u64, rows: usize, fields: Vec<Column>) -> Self {
        Self { rows, fields, origins: vec![Origin::column(input, first..first + rows as u64)] }
    }

    pub fn map_columns(&self, rows: usize, change: impl Fn(&Column) -> Column) -> Self {
        let map = |columns: &[Column]| columns.iter().map(&change).collect();
        Self { rows, fields: map(&self.fields), origins: map(&self.origins) }
    }

    pub fn size_bytes(&self) -> usize {
        self.fields.iter().chain(&self.origins).map(Column::size_bytes).fold(0, usize::saturating_add)
    }

    /// The same without the origins.
    pub fn field_bytes(&self) -> usize {
        self.fields.iter().map(Column::size_bytes).fold(0, usize::saturating_add)
    }

    /// About how many of these rows fit in `bytes`; at least one.
    pub fn rows_within(&self, bytes: usize) -> usize {
        (bytes / (self.size_bytes() / self.rows.max(1)).max(1)).max(1)
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        self.map_columns(rows.len(), |column| column.slice(rows.clone()))
    }

    /// Removes and returns the first `rows` rows.
    pub fn split_to(&mut self, rows: usize) -> Self {
        if rows == self.rows {
            return std::mem::take(self);
        }
        let head = self.slice(0..rows);
        *self = self.slice(rows..self.rows);
        head
    }

    /// A copy of the given runs of rows.
    pub fn select(&self, runs: &[Range<usize>]) -> Self {
        self.map_columns(runs.iter().map(Range::len).sum(), |column| column.select(runs.iter().cloned()))
    }

    /// A copy of the picked rows, of which there must be at least one run.
    pub fn gather(picks: &Picks<Chunk>) -> Self {
        let mut columns = Vec::with_capacity(picks.len());
        let mut gather_all = |part: fn(&Chunk) -> &Vec<Column>| {
            let gather_one = |(index, like)| {
                columns.clear();
                columns.extend(picks.iter().map(|(chunk, rows)| (&part(chunk)[index], rows.clone())));
                gather_in_place(like, &mut columns)
            };
            part(picks[0].0).iter().enumerate().map(gather_one).collect()
        };
        Self {
            rows: picks.iter().map(|(_, rows)| rows.len()).sum(),
            fields: gather_all(|chunk| &chunk.fields),
            origins: gather_all(|chunk| &chunk.origins),
        }
    }

    pub fn concat(chunks: &[Chunk]) -> Self {
        match chunks {
            [only] => only.clone(),
            _ => Self::gather(&chunks.iter().map(|chunk| (chunk, 0..chunk.rows)).collect::<Vec<_>>()),
        }
    }

    /// Makes one row of each `size` rows, and of any left over.
    pub fn group(&self, size: usize) -> Self {
        self.group_at((0..self.rows.div_ceil(size) + 1).map(|n| (n * size).min(self.rows) as u32).collect())
    }

    /// Makes one row of the rows between each offset and the next.
    pub fn group_at(&self, offsets: Vec<u32>) -> Self {
        let offsets = super::Buffer::from(offsets);
        self.map_columns(offsets.len() - 1, |column| Column::list(offsets.clone(), column.clone()))
    }
}

impl Column {
    /// Adds to `error` the origin of `row`, or of the first record in it, given a column of origins.
    pub fn blame(&self, row: usize, mut error: Error) -> Error {
        let (mut level, rows) = (self, self.leaf_range(row..row + 1));
        let Some(&origin) = self.values()[rows.clone()].first() else { return error };
        while let Some(items) = level.items() {
            let name = level.parts().get(1).map(|names| names.strings().get(rows.start));
            if let Some(name) = name.filter(|name| !name.is_empty() && error.0.input.is_none()) {
                error = error.during(&String::from_utf8_lossy(name));
            }
            level = items;
        }
        Origin(origin).blame(error)
    }
}
