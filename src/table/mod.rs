//! Lookup tables from words to ids.

mod index;
mod vocabulary;

use std::cell::OnceCell;
use std::rc::Rc;

use bytemuck::{cast_slice, pod_collect_to_vec, pod_read_unaligned};
use bytes::Bytes;
use foldhash::fast::FixedState;
use hashbrown::HashMap;
use serde::Deserialize;
use wide::i32x16;

use crate::column::{Chunk, Column, DType, Field, Span, Strings, Type};
use crate::error;
use crate::error::{Result, quoted};
use crate::text::masks::push_positions;
use crate::wire::chunk::{read_buffers, write_buffers};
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
    /// The id of each word. Empty if each word's id is its place in the order, as is usual.
    ids: Vec<i32>,
    unknown: Unknown,
    first_bucket: i32,
    /// If there are `ids`: the place of the first word with each.
    places: OnceCell<HashMap<i64, usize, FixedState>>,
}

impl Table {
    fn new(index: Index, mut ids: Vec<i32>, unknown: Unknown) -> Result<Self> {
        if ids.iter().zip(0..).all(|(&id, place)| id == place) {
            ids = Vec::new();
        }
        // Past the greatest id as well as the count, so that a bucket never shares an id with a word.
        let first_bucket = ids.iter().max().map_or(0, |&id| i64::from(id) + 1).max(index.words.spans.len() as i64);
        let fits = unknown.oov_buckets == 0 || first_bucket + i64::from(unknown.oov_buckets) <= i32::MAX.into();
        crate::ensure!(fits, "the ids of {} oovBuckets do not fit in int32", unknown.oov_buckets);
        Ok(Self { index, ids, unknown, first_bucket: first_bucket as i32, places: OnceCell::new() })
    }

    /// The count of words and buckets.
    pub fn size(&self) -> usize {
        self.index.words.spans.len() + self.unknown.oov_buckets as usize
    }

    #[inline(always)]
    fn get(&self, bytes: &[u8], span: Span) -> Option<i32> {
        let place = self.index.get(bytes, span).checked_sub(1)?;
        Some(self.ids.get(place as usize).copied().unwrap_or(place as i32))
    }

    /// `string`, unless some word is not UTF-8.
    pub fn dtype(&self) -> DType {
        let (spans, bytes) = (&self.index.words.spans, &self.index.words.bytes);
        let is_text = simdutf8::basic::from_utf8(bytes)
            .is_ok_and(|text| spans.iter().all(|span| text.is_char_boundary(span[0] as usize)));
        if is_text { DType::String } else { DType::Bytes }
    }

    pub fn word(&self, id: i64) -> Option<&[u8]> {
        let by_id = || {
            let mut places = HashMap::default();
            self.ids.iter().enumerate().rev().for_each(|(place, &id)| _ = places.insert(id.into(), place));
            places
        };
        let place =
            if self.ids.is_empty() { usize::try_from(id).ok()? } else { *self.places.get_or_init(by_id).get(&id)? };
        let &[start, end] = self.index.words.spans.get(place)?;
        Some(&self.index.words.bytes[start as usize..end as usize])
    }

    /// One row: the words in order, and their ids unless those are their places.
    pub fn entries(&self) -> (Vec<Field>, Chunk) {
        let columns =
            [Column::Strings(self.index.words.clone().finish()), Column::numbers(DType::Int32, self.ids.clone())];
        let fields = [("words", self.dtype()), ("ids", DType::Int32)]
            .map(|(name, dtype)| Field::new(name, Type::dense(dtype, vec![None])));
        (
            fields.into(),
            Chunk {
                rows: 1,
                fields: columns.map(|items| Column::list(vec![0, items.len() as u32], items)).into(),
                origins: Vec::new(),
            },
        )
    }

    /// The id of a word that must be in the table.
    pub fn id(&self, word: &[u8]) -> Result<i32> {
        self.get(word, [0, word.len() as u32]).ok_or_else(|| error!(NotFound, "{} is not in the table", quoted(word)))
    }

    pub fn lookup(&self, words: &Strings) -> Vec<i32> {
        self.lookup_counting(words).0
    }

    /// The ids, and how many of the words the table lacks.
    #[inline(never)]
    pub fn lookup_counting(&self, words: &Strings) -> (Vec<i32>, usize) {
        let (mut ids, mut unknown) = (vec![0; words.len()], 0);
        self.index.guess(&words.bytes, &words.spans, &mut ids);
        let missed = negatives(&ids);
        if !self.ids.is_empty() {
            ids.iter_mut().for_each(|id| *id = self.ids[(*id).max(0) as usize]);
        }
        let (bytes, spans) = (&*words.bytes, &*words.spans);
        for at in missed {
            let [start, end] = spans[at as usize];
            let word = &bytes[start as usize..end as usize];
            let found = self.get(bytes, [start, end]);
            unknown += usize::from(found.is_none());
            ids[at as usize] = found.unwrap_or_else(|| match self.unknown.oov_buckets {
                0 => self.unknown.default_value,
                buckets => self.first_bucket + hash_bucket(word, buckets.into()) as i32,
            });
        }
        (ids, unknown)
    }

    /// The table as a parcel, for another thread.
    pub fn pack(&self, out: &mut Vec<u8>) {
        let unknown = [self.unknown.default_value, self.unknown.oov_buckets as i32];
        self.index
            .pack(|index| write_buffers(&[&[cast_slice(&self.ids), cast_slice(&unknown)], &index[..]].concat(), out));
    }

    pub fn unpack(parcel: Bytes) -> Result<Self> {
        let [ids, unknown, index @ ..] = read_buffers::<7>(&parcel);
        let [default_value, oov_buckets]: [i32; 2] = pod_read_unaligned(&unknown);
        Self::new(
            Index::unpack(index),
            pod_collect_to_vec(&ids),
            Unknown { default_value, oov_buckets: oov_buckets as u32 },
        )
    }
}

/// The indices of the negative values.
#[inline(never)]
fn negatives(values: &[i32]) -> Vec<u32> {
    let ((groups, rest), mut found) = (values.as_chunks::<64>(), Vec::new());
    for (group, base) in groups.iter().zip((0..).step_by(64)) {
        let signs = group
            .as_chunks()
            .0
            .iter()
            .rev()
            .fold(0, |signs, &lanes| signs << 16 | u64::from(i32x16::from_array(lanes).to_bitmask()));
        push_positions::<false>(signs, base, &mut found);
    }
    found.extend((values.len() - rest.len()..values.len()).filter(|&at| values[at] < 0).map(|at| at as u32));
    found
}

/// TensorFlow's `to_hash_bucket_fast`.
#[inline(never)]
pub fn hash_bucket(word: &[u8], buckets: u64) -> u64 {
    farmhash2::fingerprint64(word) % buckets
}
