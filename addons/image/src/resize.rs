//! Resizing in `float32`, with TensorFlow's sample positions and weights.
//!
//! The fixed-point resizers that libraries offer for bytes round between their two passes, and so differ from
//! what models were trained on.

use millrace_kit::column::DType;
use millrace_kit::error::Result;
use serde::Deserialize;

use crate::image::{Image, checked_len};
use crate::simd::*;

/// Values are handled four at a time, so a buffer has this many to spare at its end.
const SLACK: usize = 4;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Target {
    Area([usize; 2]),
    ShorterSide(usize),
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Method {
    Nearest,
    Bilinear,
    Bicubic,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Sampling {
    HalfPixel,
    AlignCorners,
    Tf1,
}

/// Bicubic and antialiased resizing always have half-pixel sampling.
#[derive(Deserialize)]
pub struct Resizing {
    target: Target,
    method: Method,
    antialias: bool,
    sampling: Sampling,
    dtype: Option<DType>,
}

/// The input pixels that make one output pixel, along one axis.
struct Span {
    first: usize,
    weights: Vec<f32>,
}

/// The two input pixels around an output pixel, and how far it lies towards the second.
type Pair = (usize, usize, f32);

impl Sampling {
    /// Where each of `to` pixels lies among `from`, with half-pixel sampling measured from the image's edge.
    fn positions(self, from: usize, to: usize) -> impl Iterator<Item = f32> {
        let ends = usize::from(self == Self::AlignCorners && to > 1);
        let (scale, shift) =
            ((from - ends) as f32 / (to - ends) as f32, if self == Self::HalfPixel { 0.5 } else { 0.0 });
        (0..to).map(move |at| (at as f32 + shift) * scale)
    }

    fn nearest(self, from: usize, to: usize, step: usize) -> Vec<usize> {
        let whole = |at: f32| if self == Self::AlignCorners { at.round() } else { at } as usize;
        self.positions(from, to).map(|at| whole(at).min(from - 1) * step).collect()
    }

    fn pairs(self, from: usize, to: usize, step: usize) -> Vec<Pair> {
        let pair = |at: f32| {
            let at = if self == Self::HalfPixel { at - 0.5 } else { at };
            ((at as usize).min(from - 1) * step, (at.ceil() as usize).min(from - 1) * step, at - at.floor())
        };
        self.positions(from, to).map(pair).collect()
    }
}

/// Keys' cubic with a = -0.5, or the triangle.
fn weight(method: Method, distance: f32) -> f32 {
    match method {
        Method::Bicubic if distance >= 2.0 => 0.0,
        Method::Bicubic if distance >= 1.0 => ((-0.5 * distance + 2.5) * distance - 4.0) * distance + 2.0,
        Method::Bicubic => (1.5 * distance - 2.5) * distance * distance + 1.0,
        _ => (1.0 - distance).max(0.0),
    }
}

#[inline(always)]
fn lerp(a: v128, b: v128, share: f32) -> v128 {
    f32x4_add(a, f32x4_mul(f32x4_sub(b, a), f32x4_splat(share)))
}

/// Fills a row with `pixel(column, channel)`, which gives four channels from that one on.
/// What a pixel writes past its last channel, the next overwrites.
#[inline(always)]
fn fill_row<C>(out: &mut [f32], columns: &[C], channels: usize, pixel: impl Fn(&C, usize) -> v128) {
    if channels <= 4 {
        return columns.iter().enumerate().for_each(|(x, column)| store(out, x * channels, pixel(column, 0)));
    }
    for (x, column) in columns.iter().enumerate() {
        (0..channels).step_by(4).for_each(|channel| store(out, x * channels + channel, pixel(column, channel)));
    }
}

/// Along rows and then between them, in TensorFlow's order of operations, so that a cast to integers agrees too.
#[inline(never)]
fn interpolate(image: &Image, rows: &[Pair], columns: &[Pair], out: &mut [f32]) {
    let stride = columns.len() * image.channels;
    let mut source = vec![0.0; image.stride() + SLACK];
    // Two input rows at the output's width, each with its number. Neighbours differ in parity, which picks the slot.
    let mut kept = [(); 2].map(|()| (usize::MAX, vec![0.0; stride + SLACK]));
    for (y, &(above, below, share)) in rows.iter().enumerate() {
        for wanted in [above, below] {
            let (number, row) = &mut kept[wanted % 2];
            if std::mem::replace(number, wanted) != wanted {
                image.read_row(wanted, &mut source);
                let source = &source[..];
                fill_row(row, columns, image.channels, |&(left, right, share), channel| {
                    lerp(load(source, left + channel), load(source, right + channel), share)
                });
            }
        }
        for ((out, a), b) in out[y * stride..][..stride].iter_mut().zip(&kept[above % 2].1).zip(&kept[below % 2].1) {
            *out = a + (b - a) * share;
        }
    }
}

/// Between rows and then along them.
#[inline(never)]
fn convolve(image: &Image, rows: &[Span], columns: &[Span], out: &mut [f32]) {
    let (mut source, mut sums) = (vec![0.0; image.stride()], vec![0.0; image.stride() + SLACK]);
    let channels = image.channels;
    for (y, span) in rows.iter().enumerate() {
        sums.fill(0.0);
        for (row, weight) in (span.first..).zip(&span.weights) {
            image.read_row(row, &mut source);
            sums.iter_mut().zip(&source).for_each(|(sum, level)| *sum += level * weight);
        }
        fill_row(&mut out[y * columns.len() * channels..], columns, channels, |span, channel| {
            (span.first..).zip(&span.weights).fold(f32x4_splat(0.0), |sum, (x, &weight)| {
                f32x4_add(sum, f32x4_mul(load(&sums, x * channels + channel), f32x4_splat(weight)))
            })
        });
    }
}

/// As `float32`, or as `uint8` rounded to the nearest level that it has.
fn convert(image: Image, dtype: DType) -> Result<Image> {
    let size = [image.height, image.width, image.channels];
    if image.dtype == dtype {
        return Ok(image);
    }
    if image.dtype == DType::Float32 {
        return Ok(Image::new(size, dtype, narrow(image.values())));
    }
    let mut floats = vec![0.0; checked_len(size, DType::Float32)?];
    floats.chunks_exact_mut(image.stride()).enumerate().for_each(|(y, row)| image.read_row(y, row));
    convert(Image::new(size, DType::Float32, floats), dtype)
}

impl Resizing {
    /// The result's height and width, if they follow from what is known of the input's.
    pub fn area(&self, input: Option<[usize; 2]>) -> Option<[usize; 2]> {
        match self.target {
            Target::Area(area) => Some(area),
            Target::ShorterSide(side) => input.map(|area| {
                let shorter = area[0].min(area[1]) as u64;
                area.map(|size| (size as u64 * side as u64 / shorter).min(i32::MAX as u64) as usize)
            }),
        }
    }

    pub fn dtype(&self, input: DType) -> DType {
        self.dtype.unwrap_or(if self.method == Method::Nearest { input } else { DType::Float32 })
    }

    fn spans(&self, from: usize, to: usize) -> Vec<Span> {
        let stretch = if self.antialias { (from as f32 / to as f32).max(1.0) } else { 1.0 };
        let radius = stretch * if self.method == Method::Bicubic { 2.0 } else { 1.0 };
        let span = |centre: f32| {
            let first = ((centre - radius - 0.5).ceil() as usize).min(from - 1);
            let last = ((centre + radius - 0.5) as usize).min(from - 1);
            let distances = (first..=last).map(|at| (at as f32 + 0.5 - centre).abs() / stretch);
            let mut weights: Vec<_> = distances.map(|distance| weight(self.method, distance)).collect();
            let total: f32 = weights.iter().sum();
            weights.iter_mut().for_each(|weight| *weight /= total);
            Span { first, weights }
        };
        Sampling::HalfPixel.positions(from, to).map(span).collect()
    }

    #[inline(never)]
    pub fn apply(&self, image: &Image) -> Result<Image> {
        let [height, width] = self.area(Some([image.height, image.width])).expect("the input's area is known");
        let (size, sampling) = ([height, width, image.channels], self.sampling);
        let len = checked_len(size, DType::Float32)?;
        if self.method == Method::Nearest {
            let rows = sampling.nearest(image.height, height, image.stride());
            let picked = image.pick(&rows, &sampling.nearest(image.width, width, image.channels), image.channels);
            return convert(picked, self.dtype(image.dtype));
        }
        let mut out = vec![0.0; len + SLACK];
        if self.antialias || self.method == Method::Bicubic {
            convolve(image, &self.spans(image.height, height), &self.spans(image.width, width), &mut out);
        } else {
            let rows = sampling.pairs(image.height, height, 1);
            interpolate(image, &rows, &sampling.pairs(image.width, width, image.channels), &mut out);
        }
        out.truncate(len);
        convert(Image::new(size, DType::Float32, out), self.dtype(image.dtype))
    }
}
