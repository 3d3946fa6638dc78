//! Serves the pages of one row group to the `parquet` crate, inflating each as it is asked for.

use std::sync::Arc;

use millrace_kit::Bytes;
use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::Compression;
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use crate::error;
use crate::inflate::{self, Codec};

pub fn codec_of(chunk: &ColumnChunkMetaData) -> error::Result<Option<Codec>> {
    let unknown = |name| {
        let column = chunk.column_path().string();
        Err(error!(Unimplemented, "\"{column}\" is compressed with {name}; write it with snappy, zstd, gzip or lz4"))
    };
    Ok(Some(match chunk.compression() {
        Compression::UNCOMPRESSED => return Ok(None),
        Compression::SNAPPY => inflate::snappy,
        Compression::GZIP(_) => inflate::gzip,
        Compression::ZSTD(_) => inflate::zstd,
        Compression::LZ4 => inflate::lz4_legacy,
        Compression::LZ4_RAW => inflate::lz4_block,
        Compression::BROTLI(_) => return unknown("Brotli"),
        Compression::LZO => return unknown("LZO"),
    }))
}

fn general(error: error::Error) -> ParquetError {
    ParquetError::General(error.0.detail)
}

pub struct RowGroup<'a> {
    pub metadata: &'a ParquetMetaData,
    pub index: usize,
    /// The chosen columns, in order, and the bytes of each.
    pub leaves: &'a [usize],
    pub chunks: Vec<Bytes>,
}

impl RowGroups for RowGroup<'_> {
    fn num_rows(&self) -> usize {
        self.metadata.row_group(self.index).num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        let chunk = self.metadata.row_group(self.index).column(leaf);
        let bytes = self.chunks[self.leaves.binary_search(&leaf).expect("only chosen columns are read")].clone();
        // Told that the chunk is not compressed, the crate gives its pages as they are stored.
        let stored = ColumnChunkMetaData::builder(chunk.column_descr_ptr())
            .set_compression(Compression::UNCOMPRESSED)
            .set_data_page_offset(0)
            .set_total_compressed_size(bytes.len() as i64)
            .build()?;
        let stored = SerializedPageReader::new(Arc::new(bytes), &stored, self.num_rows(), None)?;
        Ok(Box::new(OneChunk(Some(Box::new(Pages { stored, codec: codec_of(chunk).map_err(general)? })))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.metadata.row_group(self.index)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.metadata
    }
}

struct OneChunk(Option<Box<dyn PageReader>>);

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for OneChunk {}

struct Pages {
    stored: SerializedPageReader<Bytes>,
    codec: Option<Codec>,
}

fn inflate_page(page: &mut Page, codec: Codec) -> Result<()> {
    let (bytes, plain_bytes) = match page {
        Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
        Page::DataPageV2 { is_compressed: false, .. } => return Ok(()),
        Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
            (buf, def_levels_byte_len.saturating_add(*rep_levels_byte_len) as usize)
        }
    };
    let parts = bytes.split_at_checked(plain_bytes);
    let (levels, packed) = parts.ok_or_else(|| ParquetError::General("a page is shorter than its levels".into()))?;
    if !packed.is_empty() {
        let mut out = levels.to_vec();
        codec(packed, &mut out).map_err(general)?;
        // Strings are views of their page, which may so be held for long.
        out.shrink_to_fit();
        *bytes = out.into();
    }
    Ok(())
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(mut page) = self.stored.get_next_page()? else { return Ok(None) };
        self.codec.map_or(Ok(()), |codec| inflate_page(&mut page, codec))?;
        match &page {
            Page::DictionaryPage { buf, num_values, .. } if *num_values as usize / 8 > buf.len() => {
                Err(ParquetError::General(format!("a dictionary of {} bytes claims {num_values} values", buf.len())))
            }
            _ => Ok(Some(page)),
        }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.stored.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.stored.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.stored.at_record_boundary()
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
