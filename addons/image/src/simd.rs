//! Loads and stores of 16 bytes that check their bounds, and conversion between bytes and floats.

pub use std::arch::wasm32::*;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

#[inline(always)]
pub fn load<T: Pod>(values: &[T], at: usize) -> v128 {
    let bytes: &[u8] = cast_slice(&values[at..at + 16 / size_of::<T>()]);
    // SAFETY: `bytes` is 16 bytes long, and the load may be unaligned.
    unsafe { v128_load(bytes.as_ptr().cast()) }
}

#[inline(always)]
pub fn store<T: Pod>(values: &mut [T], at: usize, vector: v128) {
    let bytes: &mut [u8] = cast_slice_mut(&mut values[at..at + 16 / size_of::<T>()]);
    // SAFETY: `bytes` is 16 bytes long, and the store may be unaligned.
    unsafe { v128_store(bytes.as_mut_ptr().cast(), vector) }
}

/// Writes `bytes` to the start of `out`.
#[inline(never)]
pub fn widen(bytes: &[u8], out: &mut [f32]) {
    let ((blocks, rest), (out_blocks, out_rest)) = (bytes.as_chunks::<16>(), out[..bytes.len()].as_chunks_mut::<16>());
    for (block, out) in blocks.iter().zip(out_blocks) {
        let block = load(block, 0);
        for (at, half) in [(0, u16x8_extend_low_u8x16(block)), (8, u16x8_extend_high_u8x16(block))] {
            store(out, at, f32x4_convert_i32x4(u32x4_extend_low_u16x8(half)));
            store(out, at + 4, f32x4_convert_i32x4(u32x4_extend_high_u16x8(half)));
        }
    }
    out_rest.iter_mut().zip(rest).for_each(|(out, &byte)| *out = byte.into());
}

/// Each level as the nearest byte.
#[inline(never)]
pub fn narrow(levels: &[f32]) -> Vec<u8> {
    // Adding 2^23 rounds a level to a whole number, and leaves that in the low bits.
    let (low, high, shift) = (f32x4_splat(0.0), f32x4_splat(255.0), f32x4_splat(8_388_608.0));
    let whole = |four| v128_andnot(f32x4_add(f32x4_pmin(high, f32x4_pmax(low, four)), shift), shift);
    let mut bytes = vec![0; levels.len()];
    let ((blocks, rest), (out_blocks, out_rest)) = (levels.as_chunks::<16>(), bytes.as_chunks_mut::<16>());
    for (block, out) in blocks.iter().zip(out_blocks) {
        let half = |at: usize| i16x8_narrow_i32x4(whole(load(block, at)), whole(load(block, at + 4)));
        store(out, 0, u8x16_narrow_i16x8(half(0), half(8)));
    }
    out_rest.iter_mut().zip(rest).for_each(|(out, level)| *out = level.round_ties_even() as u8);
    bytes
}
