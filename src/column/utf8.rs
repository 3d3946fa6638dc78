//! Counts in UTF-8 text, sixteen bytes at a time.

use wide::i8x16;

pub fn starts_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

/// The sum of what `weigh` gives for each vector of `bytes[start..end]`, given as bits for its lanes.
#[inline(always)]
fn count(bytes: &[u8], [start, end]: [u32; 2], weigh: impl Fn(i8x16, u32) -> u32) -> u32 {
    let (mut at, end, mut total) = (start as usize, end as usize, 0);
    while at < end {
        let lanes = bytes[at..].first_chunk().copied().unwrap_or_else(|| padded(&bytes[at..]));
        total += weigh(bytemuck::cast::<[u8; 16], _>(lanes), (1 << (end - at).min(16)) - 1);
        at += 16;
    }
    total
}

/// The last few bytes of a buffer, followed by zeros.
#[cold]
#[inline(never)]
pub fn padded<const N: usize>(rest: &[u8]) -> [u8; N] {
    let mut block = [0; N];
    block[..rest.len()].copy_from_slice(rest);
    block
}

/// Read as signed, a byte that continues a character is below -64.
#[inline(always)]
fn starts(lanes: i8x16) -> u32 {
    lanes.simd_gt(i8x16::splat(-65)).to_bitmask()
}

/// The code points in a span.
#[inline]
pub fn characters(bytes: &[u8], span: [u32; 2]) -> u32 {
    count(bytes, span, |lanes, inside| (starts(lanes) & inside).count_ones())
}

/// The length of a span in JavaScript, where a character of four bytes counts twice.
#[inline]
pub fn utf16_units(bytes: &[u8], span: [u32; 2]) -> u32 {
    count(bytes, span, |lanes, inside| {
        let long = lanes.simd_gt(i8x16::splat(-17)).to_bitmask() & lanes.to_bitmask();
        ((starts(lanes) & inside) | ((long & inside) << 16)).count_ones()
    })
}
