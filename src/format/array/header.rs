//! The headers of `.npy` files (NumPy's `lib/format.py`) and IDX files (the MNIST page).

use serde::Deserialize;

use crate::column::{DType, MAX_RANK, Type};
use crate::error::{Result, quoted};
use crate::format::{MAX_RECORD_BYTES, too_long};
use crate::{ensure, error};

const MAX_HEADER_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum ArrayKind {
    Npy,
    Idx,
}

pub struct Header {
    /// NumPy's letter for the kind of value.
    pub letter: u8,
    /// The bytes of one value in the file.
    pub width: usize,
    pub big_endian: bool,
    pub fortran_order: bool,
    /// The size of the first axis. A lone scalar is one row.
    pub rows: u64,
    pub row_shape: Vec<u32>,
    /// The header's own length.
    pub len: usize,
}

impl Header {
    /// `None` if `head` is too short to hold it.
    pub fn read(kind: ArrayKind, head: &[u8]) -> Result<Option<Self>> {
        let header = match kind {
            ArrayKind::Npy => read_npy(head)?,
            ArrayKind::Idx => read_idx(head)?,
        };
        let Some(header) = header else { return Ok(None) };
        header.dtype()?;
        let row_bytes = header
            .row_shape
            .iter()
            .fold(header.width.max(1) as u64, |bytes, &size| bytes.saturating_mul(size.max(1).into()));
        if row_bytes > MAX_RECORD_BYTES as u64 {
            return Err(too_long("row"));
        }
        ensure!(header.row_bytes() > 0 || header.rows == 0, "the array's rows are empty");
        Ok(Some(header))
    }

    fn new(letter: u8, width: usize, big_endian: bool, shape: &[u64], len: usize) -> Result<Self> {
        ensure!(shape.len() < MAX_RANK, "an array may have at most {} axes", MAX_RANK - 1);
        let row_shape = shape.iter().skip(1).map(|&size| size.min(u32::MAX.into()) as u32).collect();
        Ok(Self {
            letter,
            width,
            big_endian,
            fortran_order: false,
            rows: shape.first().map_or(1, |&rows| rows),
            row_shape,
            len,
        })
    }

    pub fn dtype(&self) -> Result<DType> {
        Ok(match (self.letter, self.width) {
            (b'f', 2 | 4) => DType::Float32,
            (b'f', 8) => DType::Float64,
            (b'i', 1) => DType::Int8,
            (b'i', 2) => DType::Int16,
            (b'i', 4) => DType::Int32,
            (b'i', 8) | (b'u', 4 | 8) => DType::Int64,
            (b'u', 1) => DType::Uint8,
            (b'u', 2) => DType::Uint16,
            (b'b', 1) => DType::Bool,
            (b'S', _) => DType::Bytes,
            (b'U', _) => DType::String,
            (b'O', _) => {
                return Err(error!(Unimplemented, "the array holds pickled Python objects; save numbers or strings"));
            }
            (letter, width) => {
                return Err(error!(Unimplemented, "NumPy's type {}{width} has no dtype here", char::from(letter)));
            }
        })
    }

    pub fn row_type(&self) -> Result<Type> {
        Ok(Type::dense(self.dtype()?, self.row_shape.iter().copied().map(Some).collect()))
    }

    pub fn row_bytes(&self) -> usize {
        self.row_shape.iter().product::<u32>() as usize * self.width
    }
}

fn read_idx(head: &[u8]) -> Result<Option<Header>> {
    let &[a, b, code, rank, ref rest @ ..] = head else { return Ok(None) };
    let (letter, width) = match (a, b, code) {
        (0, 0, 0x08) => (b'u', 1),
        (0, 0, 0x09) => (b'i', 1),
        (0, 0, 0x0b) => (b'i', 2),
        (0, 0, 0x0c) => (b'i', 4),
        (0, 0, 0x0d) => (b'f', 4),
        (0, 0, 0x0e) => (b'f', 8),
        _ => return Err(error!(InvalidArgument, "this is not an IDX file")),
    };
    let Some(sizes) = rest.as_chunks().0.get(..rank.into()) else { return Ok(None) };
    let shape: Vec<u64> = sizes.iter().map(|&size| u32::from_be_bytes(size).into()).collect();
    Header::new(letter, width, true, &shape, 4 + 4 * sizes.len()).map(Some)
}

fn read_npy(head: &[u8]) -> Result<Option<Header>> {
    let Some(&[ref magic @ .., major, _, a, b, c, d]) = head.first_chunk::<12>() else { return Ok(None) };
    ensure!(!magic.starts_with(b"PK"), "this is a zip archive; read it with npz");
    ensure!(magic == b"\x93NUMPY" && (1..=3).contains(&major), "this is not a .npy file");
    let (start, len) = if major == 1 {
        (10, u16::from_le_bytes([a, b]).into())
    } else {
        (12, u32::from_le_bytes([a, b, c, d]) as usize)
    };
    ensure!(len <= MAX_HEADER_BYTES, "the header claims {len} bytes");
    let Some(text) = head.get(start..start + len) else { return Ok(None) };

    // The header is a Python dict of three keys.
    let dict: String = String::from_utf8_lossy(text)
        .chars()
        .filter(|letter| !letter.is_ascii_whitespace() && !matches!(letter, '\'' | '"'))
        .collect();
    let after = |key: &str| memchr::memmem::find(dict.as_bytes(), key.as_bytes()).map(|at| &dict[at + key.len()..]);
    if after("descr:[").is_some() {
        return Err(error!(Unimplemented, "the array is structured; save each of its fields as an array"));
    }
    let parts = || {
        let &[order, letter, ref width @ ..] = after("descr:")?.split([',', '}']).next()?.as_bytes() else {
            return None;
        };
        let width = str::from_utf8(width).ok()?.parse::<u32>().unwrap_or(0).min(1 << 28) as usize
            * if letter == b'U' { 4 } else { 1 };
        let sizes = after("shape:(")?.split(')').next()?.split(',').filter(|size| !size.is_empty());
        let shape = sizes.map(|size| size.trim_end_matches('L').parse().ok()).collect::<Option<Vec<u64>>>()?;
        Some((order, letter, width, shape, after("fortran_order:")?.starts_with("True")))
    };
    let (order, letter, width, shape, fortran_order) =
        parts().ok_or_else(|| error!(InvalidArgument, "the header cannot be read: {}", quoted(text)))?;
    let header = Header::new(letter, width, order == b'>', &shape, start + len)?;
    Ok(Some(Header { fortran_order: fortran_order && shape.len() > 1, ..header }))
}
