//! Reads plain decimals, such as `-12.5`, with no loop over their digits. Whatever it declines is for `number::parse`.
//!
//! The 16 bytes that end a number are one vector. Those before its point come from a second load, a byte earlier,
//! which closes the gap. Three multiplications then sum the digits.
//!
//! A function that is not inlined takes a span as two numbers: an array would be written in halves and read whole,
//! which stalls the processor.

use bytemuck::cast;
use wide::{i16x8, u8x16, u16x8};

use super::masks::{TAILS, vector_at};
use crate::column::numbers::limits;
use crate::column::{DType, Span};

static POWERS: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// A bit for each byte that is a digit.
#[inline(always)]
pub fn digit_bits(bytes: u8x16) -> u32 {
    let values = bytes - u8x16::splat(b'0');
    values.min(u8x16::splat(9)).simd_eq(values).to_bitmask()
}

/// The value of the first `count` of these bytes, which are from 1 to 8 digits.
#[inline(always)]
pub fn leading_digits(bytes: u8x16, count: u32) -> u32 {
    let nibbles = cast::<_, [u64; 2]>(bytes)[0].wrapping_shl(64 - 8 * count) & 0x0f0f_0f0f_0f0f_0f0f;
    let pairs = (nibbles.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32
}

/// Rounds to `f32`, unless `value` is within `doubt` of its own last places of a tie, where the true value might
/// lie on the other side.
#[inline(always)]
fn narrowed(value: f64, doubt: u32) -> Option<u32> {
    let from_tie = (value.to_bits() as u32).wrapping_add(doubt).wrapping_sub(1 << 28) & ((1 << 29) - 1);
    (from_tie > 2 * doubt).then(|| (value as f32).to_bits())
}

/// Reads plain decimals as one dtype.
pub struct Decimals {
    dtype: DType,
    limits: (i64, i64),
    /// Vectors of one value each. V8 would build a constant anew at each use, which costs more than loading it.
    point: u8x16,
    zero: u8x16,
    past_nine: u8x16,
    weights: [i16x8; 3],
}

impl Decimals {
    #[inline(never)]
    pub fn new(dtype: DType, point: u8) -> Self {
        let weights =
            [[10 << 8 | 1; 2], [100, 1], [10_000, 1]].map(|[a, b]| i16x8::from_array([a, b, a, b, a, b, a, b]));
        let [point, zero, past_nine] = [point, b'0', 0x80 - 10].map(u8x16::splat);
        Self { dtype, limits: limits(dtype), point, zero, past_nine, weights }
    }

    /// The digits of the `len` bytes before `end` as one number, whether they have a point, and the digits after it.
    #[inline(always)]
    fn unsigned(&self, bytes: &[u8], end: usize, len: u32) -> Option<(i64, bool, usize)> {
        if end < 17 || end > bytes.len() || len > 16 {
            return None;
        }
        // SAFETY: the 17 bytes before `end` are in `bytes`, as was just tested.
        let (early, late) = unsafe {
            let first = bytes.as_ptr().add(end - 17);
            (first.cast::<u8x16>().read_unaligned(), first.add(1).cast::<u8x16>().read_unaligned())
        };
        let decimals = (late.simd_eq(self.point).to_bitmask() << 16 | 1 << 15).leading_zeros();
        let has_point = decimals < len;
        let count = len - u32::from(has_point);
        let digits = (TAILS[decimals as usize].bitselect(late, early) - self.zero) & TAILS[count as usize];
        if count == 0 || digits.saturating_add(self.past_nine).to_bitmask() != 0 {
            return None;
        }
        let pairs: i16x8 = cast(cast::<_, u16x8>(cast::<_, i16x8>(digits) * self.weights[0]) >> 8u32);
        let fours = pairs.dot(self.weights[1]);
        let [high, low, ..] = i16x8::from_i32x8_saturate(cast([fours, fours])).dot(self.weights[2]).to_array();
        Some((i64::from(high) * 100_000_000 + i64::from(low), has_point, if has_point { decimals as usize } else { 0 }))
    }

    /// The bits of a value of up to 16 bytes and a sign, in the low bytes. A float is correctly rounded, since it is
    /// one division of exact numbers, or else one conversion.
    #[inline(always)]
    pub fn read_short(&self, bytes: &[u8], [start, end]: Span) -> Option<u64> {
        let sign = u32::from(*bytes.get(start as usize)? == b'-');
        let (digits, has_point, decimals) = self.unsigned(bytes, end as usize, end.wrapping_sub(start + sign))?;
        if self.dtype.is_float() {
            let magnitude = digits as f64 / POWERS[decimals & 15];
            if self.dtype == DType::Float64 {
                return Some(magnitude.to_bits() | u64::from(sign) << 63);
            }
            return narrowed(magnitude, 0).map(|bits| u64::from(bits | sign << 31));
        }
        let value = if sign == 1 { -digits } else { digits };
        (!has_point && (self.limits.0..=self.limits.1).contains(&value)).then_some(value as u64)
    }

    /// A `float32` written with all the digits of a `float64`, as Python and JavaScript do. Its first 16 bytes decide.
    #[inline(never)]
    fn read_long(&self, bytes: &[u8], start: u32, end: u32) -> Option<u64> {
        let sign = u32::from(*bytes.get(start as usize)? == b'-');
        let excess =
            end.checked_sub(start + sign + 16).filter(|&excess| excess <= 16 && self.dtype == DType::Float32)?;
        let (digits, has_point, decimals) = self.unsigned(bytes, (end - excess) as usize, 16)?;
        let are_digits = (!digit_bits(vector_at(bytes, end as usize - 16)) & 0xffff) >> (16 - excess) == 0;
        // The digits left out are then less than 1e-10 of the value, which is under 2^20 of its last places.
        let bits = narrowed(digits as f64 / POWERS[decimals & 15], 1 << 20)?;
        (has_point && are_digits && digits >= 10_000_000_000).then_some(u64::from(bits | sign << 31))
    }

    #[inline(always)]
    pub fn read(&self, bytes: &[u8], [start, end]: Span) -> Option<u64> {
        match self.read_short(bytes, [start, end]) {
            None => self.read_long(bytes, start, end),
            bits => bits,
        }
    }

    /// Fills `values` from the span at `index` on, while they are short. Gives the index at which it stops.
    /// It calls nothing, so that its variables can stay in registers.
    #[inline(never)]
    fn read_run(&self, bytes: &[u8], spans: Strided, mut index: usize, empty: Option<u64>, values: &mut [u8]) -> usize {
        let width = self.dtype.width();
        let (mut edge, mut place) = (index * spans.stride, index * width);
        assert!(
            spans.len > 0
                && (spans.len - 1) * spans.stride + 1 < spans.edges.len()
                && spans.len * width + 8 <= values.len()
        );
        while index < spans.len {
            // SAFETY: the assertion covers the edges of every span below `len`.
            let span = unsafe {
                [spans.edges.get_unchecked(edge).wrapping_add(spans.gap), *spans.edges.get_unchecked(edge + 1)]
            };
            let Some(bits) = (if span[0] == span[1] { empty } else { self.read_short(bytes, span) }) else { break };
            // SAFETY: the assertion leaves 8 bytes at the place of every value.
            unsafe { values.as_mut_ptr().add(place).cast::<u64>().write_unaligned(bits.to_le()) };
            (index, edge, place) = (index + 1, edge + spans.stride, place + width);
        }
        index
    }

    /// Gives the values of the spans, and the indices of those that are not plain. An empty one is `empty`, if given.
    #[inline(never)]
    pub fn read_all(&self, bytes: &[u8], spans: Strided, empty: Option<u64>) -> (Vec<u8>, Vec<u32>) {
        let width = self.dtype.width();
        let (mut values, mut others, mut index) = (vec![0; spans.len * width + 8], Vec::new(), 0);
        while index < spans.len {
            let span = spans.get(index);
            if span[1] - span[0] > 16
                && let Some(bits) = self.read_long(bytes, span[0], span[1])
            {
                *values[index * width..].first_chunk_mut().expect("8 bytes are spare") = bits.to_le_bytes();
                index += 1;
                continue;
            }
            let stop =
                if span[1] - span[0] > 17 { index } else { self.read_run(bytes, spans, index, empty, &mut values) };
            if stop == index {
                others.push(index as u32);
            }
            index = stop.max(index + 1);
        }
        values.truncate(spans.len * width);
        (values, others)
    }
}

/// Spans that lie `stride` apart in a list of edges. Each starts `gap` after one edge, and ends at the next.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    pub edges: &'a [u32],
    pub len: usize,
    pub stride: usize,
    pub gap: u32,
}

impl<'a> Strided<'a> {
    pub fn of(spans: &'a [Span]) -> Self {
        Self { edges: spans.as_flattened(), len: spans.len(), stride: 2, gap: 0 }
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> Span {
        let end = self.edges[index * self.stride + 1];
        [self.edges[index * self.stride].wrapping_add(self.gap), end]
    }
}
