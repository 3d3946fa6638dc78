//! The bytes of one file: those asked for, and those that have come.
//!
//! The first extent is always the file's tail. An input that cannot seek answers with all of itself and no size.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use millrace_kit::{Bytes, Extent};

use crate::error::Result;
use crate::memory::{check_size, witness};
use crate::{damaged, error};

const TAIL_BYTES: i64 = 64 << 10;
/// Ranges no further apart than this are fetched as one.
pub const GAP_BYTES: u64 = 16 << 10;

/// An extent that is read from front to back.
#[derive(Default)]
pub struct Pipe {
    extent: usize,
    blocks: VecDeque<Bytes>,
    pub len: usize,
    pub has_ended: bool,
    pub taken: u64,
}

impl Pipe {
    /// The first `count` bytes, or all that there are.
    pub fn peek(&self, count: usize) -> Vec<u8> {
        self.blocks.iter().flat_map(|block| block.iter().copied()).take(count).collect()
    }

    pub fn take(&mut self, count: usize) -> Option<Bytes> {
        self.len = self.len.checked_sub(count)?;
        self.taken += count as u64;
        let mut bytes = Vec::with_capacity(count);
        while bytes.len() < count {
            let block = &mut self.blocks[0];
            bytes.extend_from_slice(&block.split_to(block.len().min(count - bytes.len())));
            self.blocks.pop_front_if(|block| block.is_empty());
        }
        Some(bytes.into())
    }

    fn push(&mut self, block: Bytes) {
        self.len += block.len();
        witness(self.len);
        self.blocks.push_back(block);
    }
}

struct Download {
    bytes: Vec<u8>,
    expected: usize,
    has_ended: bool,
}

pub struct Source {
    /// Unknown for an input that cannot seek, until it has ended.
    pub size: Option<u64>,
    pub pipe: Pipe,
    tail: Option<Bytes>,
    downloads: BTreeMap<usize, Download>,
    extents: usize,
    pub wants: Vec<Extent>,
}

/// Ranges of the file, sorted and apart. Each has its bytes, or the extent that will bring them.
pub struct Fetch(Vec<(Range<u64>, std::result::Result<Bytes, usize>)>);

fn changed() -> error::Error {
    error!(DataLoss, "the file changed while it was being read, or only part of it came")
}

impl Source {
    pub fn new() -> Self {
        let wants = vec![Extent { start: -TAIL_BYTES, end: None }];
        Self { size: None, pipe: Pipe::default(), tail: None, downloads: BTreeMap::new(), extents: 1, wants }
    }

    pub fn give(&mut self, extent: usize, block: Option<Bytes>, file_bytes: Option<u64>) -> Result<()> {
        if self.size.zip(file_bytes).is_some_and(|(before, now)| before != now) {
            return Err(changed());
        }
        self.size = self.size.or(file_bytes);
        match (self.downloads.get_mut(&extent), block) {
            (Some(Download { bytes, expected, .. }), Some(block)) if bytes.len() + block.len() <= *expected => {
                witness(bytes.len() + block.len());
                if bytes.capacity() < bytes.len() + block.len() {
                    bytes.reserve_exact((*expected - bytes.len()).min((2 * bytes.len()).max(64 << 20)));
                }
                bytes.extend_from_slice(&block);
            }
            (Some(download), None) if download.bytes.len() == download.expected => download.has_ended = true,
            (None, Some(block)) if extent == self.pipe.extent => self.pipe.push(block),
            (None, None) if extent == self.pipe.extent => self.pipe.has_ended = true,
            _ => return Err(changed()),
        }
        Ok(())
    }

    /// The file's last bytes and its size, once they have come.
    pub fn tail(&mut self) -> Result<Option<(Bytes, u64)>> {
        if self.tail.is_none() {
            check_size("a stream that must be held whole, unlike a URL or a Blob,", self.pipe.len as u64)?;
            if !self.pipe.has_ended {
                return Ok(None);
            }
            if *self.size.get_or_insert(self.pipe.len as u64) < self.pipe.len as u64 {
                return Err(changed());
            }
            self.tail = self.pipe.take(self.pipe.len);
        }
        Ok(self.tail.clone().zip(self.size))
    }

    /// Starts the pipe again at the file's first byte.
    pub fn rewind(&mut self) {
        self.pipe = Pipe { extent: self.extents, ..Pipe::default() };
        match self.tail.take().filter(|tail| Some(tail.len() as u64) == self.size) {
            Some(whole) => {
                self.pipe.push(whole);
                self.pipe.has_ended = true;
            }
            None => _ = self.want(Extent::default()),
        }
    }

    fn want(&mut self, extent: Extent) -> usize {
        self.wants.push(extent);
        self.extents += 1;
        self.extents - 1
    }

    /// Starts to get `ranges`. The tail must have come.
    pub fn fetch(&mut self, mut ranges: Vec<Range<u64>>) -> Result<Fetch> {
        let (tail, size) = self.tail.clone().zip(self.size).expect("the tail comes first");
        if let Some(range) = ranges.iter().find(|range| range.start > range.end || range.end > size) {
            return Err(damaged(format!("it refers to bytes {} to {}, but has only {size}", range.start, range.end)));
        }
        ranges.retain(|range| !range.is_empty());
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let is_near = next.start <= last.end + GAP_BYTES;
            last.end = if is_near { last.end.max(next.end) } else { last.end };
            is_near
        });
        let tail_start = size - tail.len() as u64;
        let start = |range: Range<u64>| {
            let expected = (range.end - range.start) as usize;
            if let Some(at) = range.start.checked_sub(tail_start) {
                return (range, Ok(tail.slice(at as usize..at as usize + expected)));
            }
            let extent = self.want(Extent { start: range.start as i64, end: Some(range.end) });
            self.downloads.insert(extent, Download { bytes: Vec::new(), expected, has_ended: false });
            (range, Err(extent))
        };
        Ok(Fetch(ranges.into_iter().map(start).collect()))
    }
}

impl Fetch {
    pub fn is_ready(&mut self, source: &mut Source) -> bool {
        self.0.iter_mut().all(|(_, bytes)| {
            if let Err(extent) = *bytes
                && source.downloads[&extent].has_ended
                && let Some(download) = source.downloads.remove(&extent)
            {
                *bytes = Ok(download.bytes.into());
            }
            bytes.is_ok()
        })
    }

    /// One of the ranges that were asked for, once all are ready.
    pub fn get(&self, range: &Range<u64>) -> Bytes {
        match self.0.get(self.0.partition_point(|(held, _)| held.end <= range.start)) {
            Some((held, Ok(bytes))) if !range.is_empty() => {
                bytes.slice((range.start - held.start) as usize..(range.end - held.start) as usize)
            }
            _ => Bytes::new(),
        }
    }
}
