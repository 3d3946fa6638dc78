//! Parquet: the footer, and then the chosen columns of each row group.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Fields, TimeUnit};
use millrace_kit::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::arrow::{FieldLevels, ProjectionMask, parquet_to_arrow_field_levels, parquet_to_arrow_schema};
use parquet::basic::Type;
use parquet::file::metadata::{
    ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};
use parquet::schema::types::ColumnDescPtr;

use crate::error::Result;
use crate::pages::{RowGroup, codec_of};
use crate::scan::{BATCH_BYTES, Format, Next, Opener, Table};
use crate::schema::Route;
use crate::sniff::{HEAD_BYTES, PARQUET, refuse};
use crate::source::Source;
use crate::windows::{Piece, Windows};
use crate::{damaged, error};

#[derive(Default)]
pub enum ParquetOpener {
    #[default]
    Tail,
    Footer(Piece),
    /// Of a file that is not whole Parquet, to say what it is.
    Head(Piece),
}

impl Opener for ParquetOpener {
    fn poll(&mut self, source: &mut Source) -> Result<Option<Box<dyn Table>>> {
        match self {
            Self::Tail => {
                let Some((tail, size)) = source.tail()? else { return Ok(None) };
                *self = match tail.strip_suffix(PARQUET).and_then(|rest| rest.last_chunk()) {
                    Some(&len) => {
                        let start = (size - 8).checked_sub(u32::from_le_bytes(len).into());
                        let start = start.ok_or_else(|| damaged("its footer claims to be longer than the file"))?;
                        Self::Footer(Piece::new("the footer", start..size - 8))
                    }
                    None => Self::Head(Piece::new("the head", 0..size.min(HEAD_BYTES as u64))),
                };
                self.poll(source)
            }
            Self::Footer(piece) => piece.poll(source)?.map(|footer| Parquet::open(&footer)).transpose(),
            Self::Head(piece) => piece.poll(source)?.map_or(Ok(None), |head| Err(refuse(&head, Format::Parquet))),
        }
    }
}

/// The form in which a field is cheapest and safest to decode. `leaves` are the file's columns, from this field's on.
fn decoded_as(field: &FieldRef, leaves: &mut std::slice::Iter<ColumnDescPtr>) -> FieldRef {
    use DataType::*;
    let retyped = |ty| Arc::new(field.as_ref().clone().with_data_type(ty));
    retyped(match field.data_type() {
        Struct(fields) => Struct(fields.iter().map(|field| decoded_as(field, leaves)).collect()),
        List(item) | LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => {
            List(decoded_as(item, leaves))
        }
        Map(entries, is_sorted) => Map(decoded_as(entries, leaves), *is_sorted),
        Dictionary(_, values) => return decoded_as(&retyped(values.as_ref().clone()), leaves),
        leaf => match (leaves.next().map(|column| column.physical_type()), leaf) {
            // Nanoseconds would wrap outside the years 1677 to 2262.
            (Some(Type::INT96), _) => Timestamp(TimeUnit::Microsecond, None),
            // Views share a dictionary's text, however often it is repeated.
            (_, Utf8 | LargeUtf8) => Utf8View,
            (_, Binary | LargeBinary) => BinaryView,
            _ => leaf.clone(),
        },
    })
}

fn range_of(chunk: &ColumnChunkMetaData) -> Result<Range<u64>> {
    if let Some(path) = chunk.file_path().filter(|path| !path.is_empty()) {
        return Err(error!(InvalidArgument, "this is only a summary; its rows are in other files, such as {path:?}"));
    }
    codec_of(chunk)?;
    // Some writers give 0 for a dictionary that is not there.
    let start = chunk.dictionary_page_offset().filter(|&start| start > 0).unwrap_or(chunk.data_page_offset());
    match (u64::try_from(start), u64::try_from(chunk.compressed_size())) {
        (Ok(start), Ok(len)) => Ok(start..start + len),
        _ => Err(damaged("a column has a negative offset or size")),
    }
}

struct Reading {
    reader: ParquetRecordBatchReader,
    group: usize,
    rows_left: u64,
}

struct Parquet {
    metadata: ParquetMetaData,
    fields: Fields,
    leaves: Vec<usize>,
    levels: Option<FieldLevels>,
    groups: Windows<usize>,
    reading: Option<Reading>,
    rows_done: u64,
    rows: u64,
}

impl Parquet {
    fn open(footer: &[u8]) -> Result<Box<dyn Table>> {
        let unreadable = |cause| damaged(format!("its footer cannot be read ({cause})"));
        let options = ParquetMetaDataOptions::new().with_column_stats_policy(ParquetStatisticsPolicy::SkipAll);
        let metadata =
            ParquetMetaDataReader::decode_metadata_with_options(footer, Some(&options)).map_err(unreadable)?;
        let file = metadata.file_metadata();
        // A writer's own Arrow schema adds such things as the sizes of lists, but the file can be read without it.
        let schema = parquet_to_arrow_schema(file.schema_descr(), file.key_value_metadata())
            .or_else(|_| parquet_to_arrow_schema(file.schema_descr(), None));
        let fields = schema.map_err(unreadable)?.fields;
        let add = |sum: u64, rows: i64| sum.checked_add(rows.try_into().ok()?);
        let rows = metadata.row_groups().iter().map(|group| group.num_rows()).try_fold(0, add);
        let rows = rows.ok_or_else(|| damaged("a row group has an impossible number of rows"))?;
        let groups = Windows::new("", []);
        Ok(Box::new(Self {
            metadata,
            fields,
            leaves: Vec::new(),
            levels: None,
            groups,
            reading: None,
            rows_done: 0,
            rows,
        }))
    }

    fn start(&self, index: usize, chunks: Vec<Bytes>) -> Result<Reading> {
        let group = self.metadata.row_group(index);
        let decoded_bytes = |&leaf: &usize| {
            let chunk = group.column(leaf);
            (chunk.uncompressed_size() as f64).max(4.0 * chunk.num_values() as f64)
        };
        let row_bytes = self.leaves.iter().map(decoded_bytes).sum::<f64>() / group.num_rows() as f64;
        let batch_rows = ((BATCH_BYTES / 2) as f64 / row_bytes.max(8.0)).ceil() as usize;
        let pages = RowGroup { metadata: &self.metadata, index, leaves: &self.leaves, chunks };
        let levels = self.levels.as_ref().expect("columns are chosen first");
        let reader = ParquetRecordBatchReader::try_new_with_row_groups(levels, &pages, batch_rows, None);
        Ok(Reading { reader: reader.map_err(damaged)?, group: index, rows_left: group.num_rows() as u64 })
    }
}

impl Table for Parquet {
    fn fields(&self) -> &Fields {
        &self.fields
    }

    fn choose(&mut self, routes: &[Route], first_row: u64) -> Result<u64> {
        self.leaves = routes.iter().flat_map(|route| route.leaves.clone()).collect();
        self.leaves.sort_unstable();
        self.leaves.dedup();
        let schema = self.metadata.file_metadata().schema_descr();
        let mut columns = schema.columns().iter();
        let hint: Fields = self.fields.iter().map(|field| decoded_as(field, &mut columns)).collect();
        let mask = ProjectionMask::leaves(schema, self.leaves.iter().copied());
        self.levels = Some(parquet_to_arrow_field_levels(schema, mask, Some(&hint)).map_err(damaged)?);

        let mut units = Vec::new();
        for (index, group) in self.metadata.row_groups().iter().enumerate() {
            let rows = group.num_rows() as u64;
            if units.is_empty() && self.rows_done + rows <= first_row {
                self.rows_done += rows;
            } else if rows > 0 {
                let ranges = self.leaves.iter().map(|&leaf| range_of(group.column(leaf)));
                units.push((index, ranges.collect::<Result<_>>()?));
            }
        }
        self.groups = Windows::new("a row group's share of the chosen columns", units);
        Ok(self.rows_done)
    }

    fn next(&mut self, source: &mut Source) -> Result<Next> {
        let Some(Reading { reader, group, rows_left }) = &mut self.reading else {
            let Some((index, chunks)) = self.groups.next(source)? else {
                return Ok(if self.groups.is_spent() { Next::End } else { Next::Waiting });
            };
            self.reading = Some(self.start(index, chunks)?);
            return Ok(Next::Again);
        };
        match reader.next().transpose().map_err(|cause| damaged(format!("in row group {group}, {cause}")))? {
            Some(batch) if batch.num_rows() as u64 <= *rows_left => {
                *rows_left -= batch.num_rows() as u64;
                self.rows_done += batch.num_rows() as u64;
                Ok(Next::Rows(batch))
            }
            None if *rows_left == 0 => {
                self.reading = None;
                Ok(Next::Again)
            }
            _ => Err(damaged(format!("row group {group} does not have as many rows as the footer says"))),
        }
    }

    fn share(&self, _source: &Source) -> Option<f64> {
        Some(self.rows_done as f64 / self.rows.max(1) as f64)
    }
}
