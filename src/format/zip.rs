//! Lists the members of a zip archive, given only its end.

use rawzip::{CompressionMethod, ReaderAt, ZipLocator};
use serde::Serialize;

use crate::error;
use crate::error::Result;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Member {
    pub name: String,
    /// Of its local header.
    pub offset: f64,
    pub compressed_bytes: f64,
    pub is_deflated: bool,
    pub checksum: u32,
}

/// The last bytes of an archive. What lies before them reads as zeros, and holds no part of the directory.
struct Tail<'a> {
    bytes: &'a [u8],
    start: u64,
}

impl ReaderAt for Tail<'_> {
    fn read_at(&self, out: &mut [u8], offset: u64) -> std::io::Result<usize> {
        let zeros = self.start.saturating_sub(offset).min(out.len() as u64) as usize;
        out[..zeros].fill(0);
        let rest =
            self.bytes.get(offset.saturating_sub(self.start).min(u32::MAX.into()) as usize..).unwrap_or_default();
        let len = rest.len().min(out.len() - zeros);
        out[zeros..zeros + len].copy_from_slice(&rest[..len]);
        Ok(zeros + len)
    }
}

pub fn members(tail: &[u8], archive_bytes: u64) -> Result<Vec<Member>> {
    let damaged = || error!(DataLoss, "this is not a zip archive, or it is truncated");
    let start = archive_bytes.checked_sub(tail.len() as u64).ok_or_else(damaged)?;
    let (reader, mut buffer) = (Tail { bytes: tail, start }, vec![0; rawzip::RECOMMENDED_BUFFER_SIZE]);
    let archive = ZipLocator::new()
        .max_search_space(tail.len() as u64)
        .locate_in_reader(reader, &mut buffer, archive_bytes)
        .map_err(|_| damaged())?;
    let (mut entries, mut members) = (archive.entries(&mut buffer), Vec::new());
    while let Some(entry) = entries.next_entry().map_err(|_| damaged())? {
        if ![CompressionMethod::STORE, CompressionMethod::DEFLATE].contains(&entry.compression_method()) {
            return Err(error!(Unimplemented, "the archive is compressed by another method than deflate"));
        }
        members.push(Member {
            name: String::from_utf8_lossy(entry.file_path().as_ref()).into_owned(),
            offset: entry.local_header_offset() as f64,
            compressed_bytes: entry.compressed_size_hint() as f64,
            is_deflated: entry.compression_method() == CompressionMethod::DEFLATE,
            checksum: entry.crc32(),
        });
    }
    // Some writers without Zip64 let the count wrap around.
    if members.len() as u16 == archive.entries_hint() as u16 { Ok(members) } else { Err(damaged()) }
}
