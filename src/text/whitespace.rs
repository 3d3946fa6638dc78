//! Splits strings at ASCII whitespace, 64 bytes at a time.
//!
//! A bit mask marks the bytes of words. Wherever it changes a word starts or ends, so the positions of
//! the changes, in order, are the spans. No branch depends on the length of a word.

use wide::u8x16;

use crate::column::{Buffer, Column, Strings};

const BLOCK: usize = 64;

/// Space, and tab through carriage return: C's `isspace`, which TensorFlow uses.
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

pub fn trim(mut text: &[u8]) -> &[u8] {
    while let [first, rest @ ..] = text
        && is_space(*first)
    {
        text = rest;
    }
    while let [rest @ .., last] = text
        && is_space(*last)
    {
        text = rest;
    }
    text
}

#[inline(always)]
fn space_mask(block: &[u8; BLOCK]) -> u64 {
    let mut mask = 0;
    for (index, lanes) in block.as_chunks::<16>().0.iter().enumerate() {
        let bytes = u8x16::from_array(*lanes);
        let past_tab = bytes - u8x16::splat(b'\t');
        let spaces = bytes.simd_eq(u8x16::splat(b' ')) | past_tab.min(u8x16::splat(4)).simd_eq(past_tab);
        mask |= u64::from(spaces.to_bitmask()) << (16 * index);
    }
    mask
}

/// The block at `at`, filled out with zeros where the buffer ends.
#[inline(always)]
pub fn with_block<const N: usize, T>(bytes: &[u8], at: usize, read: impl Fn(&[u8; N]) -> T) -> T {
    #[cold]
    fn padded<const N: usize>(rest: &[u8]) -> [u8; N] {
        let mut block = [0; N];
        block[..rest.len()].copy_from_slice(rest);
        block
    }
    let spare;
    read(match bytes[at..].first_chunk() {
        Some(block) => block,
        None => {
            spare = padded(&bytes[at..]);
            &spare
        }
    })
}

/// A list of words for each string.
pub fn split(strings: &Strings) -> Column {
    let bytes = &*strings.bytes;
    let mut offsets = Vec::with_capacity(strings.len() + 1);
    let mut edges = vec![0u32; strings.text_bytes() / 2 + 2 * BLOCK];
    let mut count = 0;
    offsets.push(0);
    for &[start, end] in strings.spans.iter() {
        let (mut at, mut in_word) = (start, 0);
        loop {
            let left = (end - at) as usize;
            let inside = if left < BLOCK { (1 << left) - 1 } else { u64::MAX };
            let words = !with_block(bytes, at as usize, space_mask) & inside;
            let changes = words ^ (words << 1 | in_word);
            if edges.len() < count + BLOCK {
                edges.resize(2 * edges.len(), 0);
            }
            write_positions(changes, at, edges[count..].first_chunk_mut().expect("just reserved"));
            count += changes.count_ones() as usize;
            if left < BLOCK {
                break;
            }
            (at, in_word) = (at + BLOCK as u32, words >> 63);
        }
        offsets.push(count as u32 / 2);
    }
    edges.truncate(count);
    Column::list(offsets, Column::Strings(strings.with_spans(Buffer::from_bytes(Buffer::from(edges).into_bytes()))))
}

/// Writes the position of each set bit, and up to 15 meaningless entries after them.
#[inline(always)]
fn write_positions(mut bits: u64, base: u32, out: &mut [u32; BLOCK]) {
    for group in out.as_chunks_mut::<16>().0 {
        for position in group {
            *position = base + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
}
