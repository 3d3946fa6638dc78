//! From a JPEG's planes to RGB, with the arithmetic and the rounding of libjpeg's default settings.

use zune_jpeg::PlaneInfo;

use crate::simd::*;

/// Pixels are handled in blocks of this many, so a buffer has a block to spare at its end.
const BLOCK: usize = 16;

pub struct Plane {
    height: usize,
    width: usize,
    stride: usize,
    /// How many of its rows go with one of the coarsest plane's.
    density: usize,
    pub samples: Vec<u8>,
}

impl Plane {
    pub fn new(&PlaneInfo { height, width, stride, vertical_sampling_factor, byte_size, .. }: &PlaneInfo) -> Self {
        Self { height, width, stride, density: vertical_sampling_factor, samples: vec![0; byte_size + BLOCK] }
    }

    fn row(&self, y: usize) -> &[u8] {
        &self.samples[y * self.stride..]
    }

    /// Row `y` of a chroma plane at the size of `luma`, less 128. Each sample is three parts the nearest
    /// and one part the next, along each axis that is halved.
    #[inline(never)]
    fn upsample(&self, luma: &Plane, y: usize, sums: &mut [i16], out: &mut [i16]) {
        let (near, far, biases) = match y % 2 {
            _ if self.density == luma.density => (y, y, [4, 8]),
            0 => (y / 2, (y / 2).saturating_sub(1), [8, 7]),
            _ => (y / 2, (y / 2 + 1).min(self.height - 1), [8, 7]),
        };
        let (near, far) = (&self.row(near)[..self.width], self.row(far));
        if self.width == luma.width {
            return out.iter_mut().zip(near).for_each(|(out, &sample)| *out = i16::from(sample) - 128);
        }
        for ((sum, &near), &far) in sums[1..].iter_mut().zip(near).zip(far) {
            *sum = 3 * i16::from(near) + i16::from(far);
        }
        (sums[0], sums[self.width + 1]) = (sums[1], sums[self.width]);
        let biases = biases.map(|bias: i16| i16x8_splat(bias - 128 * 16));
        for x in (0..self.width).step_by(8) {
            let own = i16x8_mul(load(sums, x + 1), i16x8_splat(3));
            let even = i16x8_shr(i16x8_add(i16x8_add(own, load(sums, x)), biases[0]), 4);
            let odd = i16x8_shr(i16x8_add(i16x8_add(own, load(sums, x + 2)), biases[1]), 4);
            let [low, high] = interleave(even, odd);
            store(out, 2 * x, low);
            store(out, 2 * x + 8, high);
        }
    }
}

#[inline(always)]
fn interleave(a: v128, b: v128) -> [v128; 2] {
    [i16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(a, b), i16x8_shuffle::<4, 12, 5, 13, 6, 14, 7, 15>(a, b)]
}

/// Eight pixels by JFIF's formulas, with the factors in 15 bits:
/// R = Y + 1.402 Cr, G = Y - 0.344 Cb - 0.714 Cr, B = Y + 1.772 Cb.
#[inline(always)]
fn convert(luma: v128, cb: v128, cr: v128) -> [v128; 3] {
    let (factors, half) = (i16x8(-11277, -23401, -11277, -23401, -11277, -23401, -11277, -23401), i32x4_splat(1 << 14));
    let [low, high] = interleave(cb, cr).map(|pairs| i32x4_shr(i32x4_add(i32x4_dot_i16x8(pairs, factors), half), 15));
    let red = i16x8_add(cr, i16x8_q15mulr_sat(cr, i16x8_splat(13173)));
    let blue = i16x8_add(cb, i16x8_q15mulr_sat(cb, i16x8_splat(25297)));
    [i16x8_add(luma, red), i16x8_add(luma, i16x8_narrow_i32x4(low, high)), i16x8_add(luma, blue)]
}

/// The chroma planes are as large as the first, or halved across, or halved both ways.
#[inline(never)]
pub fn to_rgb([luma, blue, red]: &[Plane; 3]) -> Vec<u8> {
    let (height, width) = (luma.height, luma.width);
    let mut rgb = vec![0u8; (height * width + BLOCK) * 3];
    let [mut sums, mut cb, mut cr] = [(); 3].map(|()| vec![0i16; width + BLOCK]);
    for y in 0..height {
        blue.upsample(luma, y, &mut sums, &mut cb);
        red.upsample(luma, y, &mut sums, &mut cr);
        // What a row writes past its end, the next overwrites.
        let outs = rgb[y * width * 3..].as_chunks_mut::<{ BLOCK * 3 }>().0;
        let chroma = cb.as_chunks::<BLOCK>().0.iter().zip(cr.as_chunks::<BLOCK>().0).take(width.div_ceil(BLOCK));
        for ((out, luma), (cb, cr)) in outs.iter_mut().zip(luma.row(y).as_chunks::<BLOCK>().0).zip(chroma) {
            let luma = load(luma, 0);
            let low = convert(u16x8_extend_low_u8x16(luma), load(cb, 0), load(cr, 0));
            let high = convert(u16x8_extend_high_u8x16(luma), load(cb, 8), load(cr, 8));
            let [r, g, b] = [0, 1, 2].map(|channel| u8x16_narrow_i16x8(low[channel], high[channel]));
            let first = u8x16_shuffle::<0, 16, 0, 1, 17, 0, 2, 18, 0, 3, 19, 0, 4, 20, 0, 5>(r, g);
            let second = u8x16_shuffle::<21, 0, 6, 22, 0, 7, 23, 0, 8, 24, 0, 9, 25, 0, 10, 26>(r, g);
            let third = u8x16_shuffle::<0, 11, 27, 0, 12, 28, 0, 13, 29, 0, 14, 30, 0, 15, 31, 0>(r, g);
            store(out, 0, u8x16_shuffle::<0, 1, 16, 3, 4, 17, 6, 7, 18, 9, 10, 19, 12, 13, 20, 15>(first, b));
            store(out, 16, u8x16_shuffle::<0, 21, 2, 3, 22, 5, 6, 23, 8, 9, 24, 11, 12, 25, 14, 15>(second, b));
            store(out, 32, u8x16_shuffle::<26, 1, 2, 27, 4, 5, 28, 7, 8, 29, 10, 11, 30, 13, 14, 31>(third, b));
        }
    }
    rgb.truncate(height * width * 3);
    rgb
}
