//! Lookup tables from words to ids.

mod index;
mod vocabulary;

use std::rc::Rc;

use bytes::Bytes;
use serde::Deserialize;

use crate::column::{Chunk, Column, DType, Strings};
use crate::error::{Result, quoted};
use crate::{error, wire};
pub use index::Index;
pub use vocabulary::{Layout, TableBuilder};

/// What becomes of a word that the table lacks.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Unknown {
    pub default_value: i32,
    /// If not zero, the word hashes to one of this many ids after the table's own.
    pub oov_buckets: u32,
}

/// Finds the table that a plan names by number.
pub type Tables<'a> = &'a dyn Fn(u32) -> Rc<Table>;

pub struct Table {
    index: Index,
    unknown: Unknown,
    first_bucket: i32,
}

impl Table {
    fn new(index: Index, unknown: Unknown) -> Result<Self> {
        // Past the greatest id as well as the count, so that a bucket never shares an id with a word.
        let after_ids = index.ids.iter().max().map_or(0, |&id| i64::from(id) + 1);
        let first_bucket = after_ids.max(index.ids.len() as i64);
        let fits = unknown.oov_buckets == 0 || first_bucket + i64::from(unknown.oov_buckets) <= i32::MAX.into();
        crate::ensure!(fits, "the ids of {} oovBuckets do not fit in int32", unknown.oov_buckets);
        Ok(Self { index, unknown, first_bucket: first_bucket as i32 })
    }

    /// The count of words and buckets.
    pub fn size(&self) -> usize {
        self.index.ids.len() + self.unknown.oov_buckets as usize
    }

    /// The id of a word that must be in the table.
    pub fn id(&self, word: &[u8]) -> Result<i32> {
        self.index.get(word).ok_or_else(|| error!(NotFound, "{} is not in the table", quoted(word)))
    }

    pub fn lookup(&self, words: &Strings) -> Vec<i32> {
        let bytes = &*words.bytes;
        let id = |&span: &[u32; 2]| {
            self.index.get_span(bytes, span).unwrap_or_else(|| self.id_of_unknown(&bytes[span[0] as usize..span[1] as usize]))
        };
        words.spans.iter().map(id).collect()
    }

    #[inline]
    fn id_of_unknown(&self, word: &[u8]) -> i32 {
        match self.unknown.oov_buckets {
            0 => self.unknown.default_value,
            buckets => self.first_bucket + hash_bucket(word, buckets.into()) as i32,
        }
    }

    /// The table as a parcel, for another thread.
    pub fn pack(&self, out: &mut Vec<u8>) {
        let words = Strings { spans: self.index.words.spans.clone().into(), bytes: self.index.words.bytes.clone().into() };
        let unknown = vec![self.unknown.default_value, self.unknown.oov_buckets as i32];
        let numbers = [self.index.ids.clone(), unknown].map(|values| Column::numbers(DType::Int32, values));
        let fields = [Column::Strings(words)].into_iter().chain(numbers).collect();
        wire::pack(&Chunk { rows: self.index.ids.len(), fields, origins: Vec::new() }, out);
    }

    pub fn unpack(parcel: Bytes) -> Result<Self> {
        let Chunk { rows, fields, .. } = wire::open_whole(&[], parcel)?;
        let mut index = Index::with_capacity(rows);
        for (word, &id) in fields[0].strings().iter().zip(fields[1].values()) {
            index.insert(word, id);
        }
        Self::new(index, Unknown { default_value: fields[2].values()[0], oov_buckets: fields[2].values()[1] })
    }
}

/// TensorFlow's `to_hash_bucket_fast`.
#[inline(never)]
pub fn hash_bucket(word: &[u8], buckets: u64) -> u64 {
    farmhash2::fingerprint64(word) % buckets
}
