//! Finds bytes 64 at a time: a bit mask for each block, and then the positions of its bits.

use std::mem::MaybeUninit;

use wide::u8x16;

pub use crate::column::utf8::padded;

pub const BLOCK: usize = 64;

/// For each count: the last so many bytes of a vector.
pub static TAILS: [u8x16; 17] = {
    let (mut tails, mut count) = ([u8x16::from_array([0; 16]); 17], 1);
    while count <= 16 {
        tails[count] = u8x16::from_array((u128::MAX << (128 - 8 * count)).to_le_bytes());
        count += 1;
    }
    tails
};

/// The 16 bytes at `at`, if there are so many.
#[inline(always)]
pub fn whole_vector_at(bytes: &[u8], at: usize) -> Option<u8x16> {
    Some(u8x16::from_array(*bytes.get(at..)?.first_chunk()?))
}

/// The 16 bytes at `at`. Past the end of `bytes` they read as zero.
#[inline(always)]
pub fn vector_at(bytes: &[u8], at: usize) -> u8x16 {
    // A whole vector would be returned through memory, and the usual case would then go that way too.
    #[cold]
    #[inline(never)]
    fn half(bytes: &[u8], at: usize) -> u64 {
        bytes.iter().skip(at).take(8).rfold(0, |half, &byte| half << 8 | u64::from(byte))
    }
    match whole_vector_at(bytes, at) {
        Some(lanes) => lanes,
        None => bytemuck::cast([half(bytes, at), half(bytes, at + 8)]),
    }
}

/// The first byte from `at` on that `bits` marks, or `end` if none comes before that.
#[inline(always)]
pub fn find(bytes: &[u8], mut at: usize, end: usize, bits: impl Fn(u8x16) -> u32) -> usize {
    loop {
        let step = (bits(vector_at(bytes, at)) | 1 << 16).trailing_zeros() as usize;
        at += step;
        if step < 16 || at >= end {
            return at.min(end);
        }
    }
}

/// Each bit becomes the parity of the bits up to and including it.
#[inline(always)]
pub fn running_parity(mut bits: u64) -> u64 {
    bits ^= bits << 1;
    bits ^= bits << 2;
    bits ^= bits << 4;
    bits ^= bits << 8;
    bits ^= bits << 16;
    bits ^ bits << 32
}

/// A bit for each of the 64 bytes at `at` that `matches` marks. Past the end of `bytes` they read as zero.
#[inline(always)]
pub fn mask_at(bytes: &[u8], at: usize, matches: impl Fn(u8x16) -> u8x16) -> u64 {
    let spare;
    let block = match bytes[at..].first_chunk::<BLOCK>() {
        Some(block) => block,
        None => {
            spare = padded(&bytes[at..]);
            &spare
        }
    };
    let quarter = |index: usize| {
        let lanes = u8x16::from_array(block.as_chunks().0[index]);
        u64::from(matches(lanes).to_bitmask()) << (16 * index)
    };
    quarter(0) | quarter(1) | quarter(2) | quarter(3)
}

/// Appends `base` plus the index of each set bit. It writes 4 positions at a time, or 16 if the bits are `DENSE`,
/// whether or not there are so many, because a loop of just the right length would be mispredicted every time.
#[inline(always)]
pub fn push_positions<const DENSE: bool>(mut bits: u64, base: u32, out: &mut Vec<u32>) {
    #[inline(always)]
    fn write_four(bits: &mut u64, base: u32, [a, b, c, d]: &mut [MaybeUninit<u32>; 4]) {
        let second = *bits & bits.wrapping_sub(1);
        let third = second & second.wrapping_sub(1);
        let fourth = third & third.wrapping_sub(1);
        a.write(base + bits.trailing_zeros());
        b.write(base + second.trailing_zeros());
        c.write(base + third.trailing_zeros());
        d.write(base + fourth.trailing_zeros());
        *bits = fourth & fourth.wrapping_sub(1);
    }
    if out.capacity() - out.len() < BLOCK {
        out.reserve(BLOCK);
    }
    let count = bits.count_ones() as usize;
    let (fours, mut done) = (out.spare_capacity_mut()[..BLOCK].as_chunks_mut::<4>().0, 0);
    loop {
        write_four(&mut bits, base, &mut fours[done & 15]);
        if DENSE {
            write_four(&mut bits, base, &mut fours[(done & 12) + 1]);
            write_four(&mut bits, base, &mut fours[(done & 12) + 2]);
            write_four(&mut bits, base, &mut fours[(done & 12) + 3]);
        }
        done += if DENSE { 4 } else { 1 };
        if bits == 0 {
            break;
        }
    }
    // SAFETY: the loop ends only when it has written a position for each of the `count` bits, at most 64.
    unsafe { out.set_len(out.len() + count) };
}

/// The positions of all the bytes that `matches` marks. It must not mark zero.
#[inline(always)]
pub fn positions<const DENSE: bool>(bytes: &[u8], matches: impl Fn(u8x16) -> u8x16) -> Vec<u32> {
    let (mut found, mut at) = (Vec::with_capacity(bytes.len() / if DENSE { 4 } else { 32 }), 0);
    while at < bytes.len() {
        push_positions::<DENSE>(mask_at(bytes, at, &matches), at as u32, &mut found);
        at += BLOCK;
    }
    found
}
