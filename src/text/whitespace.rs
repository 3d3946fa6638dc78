//! Splits strings at ASCII whitespace, 64 bytes at a time.
//!
//! A bit mask marks the bytes of words. Wherever it changes a word starts or ends, so the positions of
//! the changes, in order, are the spans. No branch depends on the length of a word.

use wide::u8x16;

use super::masks::{BLOCK, mask_at, push_positions};
use crate::column::{Buffer, Column, Span, Strings};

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
fn spaces(bytes: u8x16) -> u8x16 {
    let past_tab = bytes - u8x16::splat(b'\t');
    bytes.simd_eq(u8x16::splat(b' ')) | past_tab.min(u8x16::splat(4)).simd_eq(past_tab)
}

/// A list of words for each string.
pub fn split(strings: &Strings) -> Column {
    let (mut offsets, mut edges) = (vec![0; strings.len() + 1], Vec::with_capacity(strings.text_bytes() / 2));
    find_words(&strings.bytes, &strings.spans, &mut offsets[1..], &mut edges);
    Column::list(offsets, Column::Strings(strings.with_spans(Buffer::from_bytes(Buffer::from(edges).into_bytes()))))
}

#[inline(never)]
fn find_words(bytes: &[u8], spans: &[Span], totals: &mut [u32], edges: &mut Vec<u32>) {
    for (&[start, end], total) in spans.iter().zip(totals) {
        let (mut at, mut in_word) = (start, 0);
        loop {
            let left = (end - at) as usize;
            let inside = if left < BLOCK { (1 << left) - 1 } else { u64::MAX };
            let words = !mask_at(bytes, at as usize, spaces) & inside;
            push_positions::<true>(words ^ (words << 1 | in_word), at, edges);
            if left < BLOCK {
                break;
            }
            (at, in_word) = (at + BLOCK as u32, words >> 63);
        }
        *total = edges.len() as u32 / 2;
    }
}
