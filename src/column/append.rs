//! Builds a buffer from many short runs of bytes.
//!
//! In WebAssembly a bulk copy is a call into the host, which costs more than a short row does. So short runs
//! are copied in fixed steps of vectors, past their end if need be; the next run overwrites the excess.

use std::ops::Range;

use bytes::Bytes;
use wide::u8x16;

use super::{Buffer, Column, StringsBuilder};

const VECTOR: usize = 16;
/// A run is copied fastest if its source goes on for this long.
pub const STEP: usize = 8 * VECTOR;
/// Longer runs are left to the host.
const SHORT: usize = 8 * STEP;

pub struct Appender(Vec<u8>);

impl Appender {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes + STEP))
    }

    /// With room for `more`.
    pub fn after(mut bytes: Vec<u8>, more: usize) -> Self {
        bytes.reserve(more + STEP);
        Self(bytes)
    }

    #[inline(always)]
    fn has_room(&self, len: usize) -> bool {
        len <= SHORT && self.0.capacity() - self.0.len() >= len + STEP
    }

    /// Appends `len` bytes, given as a vector for each offset.
    ///
    /// # Safety
    /// `has_room(len)` must hold. `vector` is called with offsets up to `len + STEP - VECTOR`.
    #[inline(always)]
    unsafe fn append_vectors(&mut self, len: usize, vector: impl Fn(usize) -> u8x16) {
        // SAFETY: every write ends within `len + STEP` bytes past the length, which `has_room` puts inside the
        // capacity, and the writes cover the first `len` of those bytes before the length takes them in.
        unsafe {
            let target = self.0.as_mut_ptr().add(self.0.len());
            let put = |at: usize| target.add(at).cast::<u8x16>().write_unaligned(vector(at));
            put(0);
            let mut at = VECTOR;
            while at < len {
                put(at);
                put(at + VECTOR);
                put(at + 2 * VECTOR);
                put(at + 3 * VECTOR);
                put(at + 4 * VECTOR);
                put(at + 5 * VECTOR);
                put(at + 6 * VECTOR);
                put(at + 7 * VECTOR);
                at += STEP;
            }
            self.0.set_len(self.0.len() + len);
        }
    }

    #[inline(always)]
    pub fn copy(&mut self, source: &[u8], range: Range<usize>) {
        let (rest, len) = (&source[range.start..], range.len());
        if !self.has_room(len) || rest.len() < len + STEP {
            return self.copy_exactly(&rest[..len]);
        }
        // SAFETY: there is room, and each read ends within `len + STEP` bytes of `rest`, which is that long.
        unsafe { self.append_vectors(len, |at| rest.as_ptr().add(at).cast::<u8x16>().read_unaligned()) }
    }

    #[inline(never)]
    fn copy_exactly(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// Appends `len` bytes of a repeating pattern.
    #[inline(always)]
    pub fn fill(&mut self, pattern: u8x16, len: usize) {
        if !self.has_room(len) {
            return self.fill_exactly(pattern, len);
        }
        // SAFETY: there is room.
        unsafe { self.append_vectors(len, |_| pattern) }
    }

    #[inline(never)]
    fn fill_exactly(&mut self, pattern: u8x16, len: usize) {
        let start = self.0.len();
        self.0.extend_from_slice(&pattern.as_array()[..len.min(VECTOR)]);
        while self.0.len() < start + len {
            self.0.extend_from_within(start..start + (self.0.len() - start).min(start + len - self.0.len()));
        }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_vec(self) -> Vec<u8> {
        self.0
    }

    pub fn finish(self) -> Bytes {
        self.0.into()
    }
}

/// A cell of 1, 2, 4 or 8 bytes, repeated.
pub fn pattern(cell: &[u8]) -> u8x16 {
    u8x16::from_array(std::array::from_fn(|at| cell[at & (cell.len() - 1)]))
}

/// Flat values, and some constants of their dtype, as cells of one width: a number, or a string's span.
pub struct Cells {
    pub bytes: Bytes,
    pub width: usize,
    /// Each constant's cell, repeated.
    pub constants: Vec<u8x16>,
    like: Column,
}

impl Cells {
    pub fn new(column: &Column, constants: &[Column]) -> Self {
        let strings = match column.leaf() {
            Column::Numbers { dtype, data } => {
                let constants = constants.iter().map(|constant| pattern(constant.values())).collect();
                return Self { bytes: data.clone(), width: dtype.width(), constants, like: column.leaf().clone() };
            }
            _ if constants.is_empty() => column.strings().clone(),
            _ => {
                let mut all = StringsBuilder::default();
                constants.iter().chain([column]).for_each(|part| part.strings().iter().for_each(|text| all.push(text)));
                all.finish()
            }
        };
        let mut bytes = strings.spans.clone().into_bytes();
        let constants = constants.iter().map(|_| pattern(&bytes.split_to(8))).collect();
        Self { bytes, width: 8, constants, like: Column::Strings(strings) }
    }

    /// The flat column of the cells in `out`.
    pub fn column(&self, out: Appender) -> Column {
        match &self.like {
            Column::Numbers { dtype, .. } => Column::from_bytes(*dtype, out.finish()),
            like => Column::Strings(like.strings().with_spans(Buffer::from_bytes(out.finish()))),
        }
    }
}
