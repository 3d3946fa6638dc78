//! One image in memory, and the operations that only move its pixels about.

use bytemuck::Pod;
use millrace_kit::column::buffer::view;
use millrace_kit::column::{Buffer, DType, MAX_TENSOR_BYTES};
use millrace_kit::error::Result;
use millrace_kit::{Bytes, error};

/// `data` is row-major, and aligned for `dtype`, which is `uint8`, `uint16`, `int32` or `float32`.
pub struct Image {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
    pub dtype: DType,
    pub data: Bytes,
}

/// The count of values in an image that is yet to be allocated, unless it would be too large.
pub fn checked_len(size: [usize; 3], dtype: DType) -> Result<usize> {
    let len = size.iter().fold(1u64, |len, &size| len.saturating_mul(size as u64));
    if len > MAX_TENSOR_BYTES / dtype.width() as u64 {
        return Err(error!(ResourceExhausted, "an image of {dtype} {size:?} would exceed 1 GiB"));
    }
    Ok(len as usize)
}

/// For each of `rows` and each of `columns`, the `N` values that start at their sum.
#[inline(never)]
fn gather<T: Pod, const N: usize>(values: &[T], rows: &[usize], columns: &[usize], out: &mut [T]) {
    for (&row, out) in rows.iter().zip(out.as_chunks_mut::<N>().0.chunks_exact_mut(columns.len())) {
        for (&column, out) in columns.iter().zip(out) {
            out.copy_from_slice(&values[row + column..][..N]);
        }
    }
}

fn gather_runs<T: Pod + Send>(values: &[T], rows: &[usize], columns: &[usize], run: usize) -> Bytes {
    let mut out = vec![T::zeroed(); rows.len() * columns.len() * run];
    match run {
        1 => gather::<T, 1>(values, rows, columns, &mut out),
        3 => gather::<T, 3>(values, rows, columns, &mut out),
        4 => gather::<T, 4>(values, rows, columns, &mut out),
        _ => {
            let starts = rows.iter().flat_map(|row| columns.iter().map(move |column| row + column));
            out.chunks_exact_mut(run).zip(starts).for_each(|(out, at)| out.copy_from_slice(&values[at..][..run]));
        }
    }
    Buffer::from(out).into_bytes()
}

/// `count` offsets that are `step` apart.
fn steps(count: usize, step: usize, reversed: bool) -> Vec<usize> {
    (0..count).map(|at| if reversed { count - 1 - at } else { at } * step).collect()
}

impl Image {
    pub fn new<T: Pod + Send>([height, width, channels]: [usize; 3], dtype: DType, values: Vec<T>) -> Self {
        Self { height, width, channels, dtype, data: Buffer::from(values).into_bytes() }
    }

    pub fn values<T: Pod>(&self) -> &[T] {
        view(&self.data)
    }

    /// The count of values in a row.
    pub fn stride(&self) -> usize {
        self.width * self.channels
    }

    /// Writes row `y` to the start of `out`.
    pub fn read_row(&self, y: usize, out: &mut [f32]) {
        fn convert<T: Copy>(values: &[T], out: &mut [f32], to_float: impl Fn(T) -> f32) {
            out.iter_mut().zip(values).for_each(|(out, &value)| *out = to_float(value));
        }
        let row = y * self.stride()..(y + 1) * self.stride();
        match self.dtype {
            DType::Uint8 => crate::simd::widen(&self.data[row], out),
            DType::Uint16 => convert(&self.values::<u16>()[row], out, f32::from),
            DType::Int32 => convert(&self.values::<i32>()[row], out, |value| value as f32),
            _ => out[..row.len()].copy_from_slice(&self.values()[row]),
        }
    }

    /// An image whose pixel `[y, x]` is the `channels` values at `rows[y] + columns[x]`.
    pub fn pick(&self, rows: &[usize], columns: &[usize], channels: usize) -> Self {
        let data = match self.dtype.width() {
            1 => gather_runs::<u8>(self.values(), rows, columns, channels),
            2 => gather_runs::<u16>(self.values(), rows, columns, channels),
            _ => gather_runs::<u32>(self.values(), rows, columns, channels),
        };
        Self { height: rows.len(), width: columns.len(), channels, dtype: self.dtype, data }
    }

    pub fn cropped(&self, [top, left]: [usize; 2], [height, width]: [usize; 2]) -> Self {
        let rows: Vec<_> = (top..top + height).map(|y| y * self.stride()).collect();
        let data = self.pick(&rows, &[left * self.channels], width * self.channels).data;
        Self { height, width, data, ..*self }
    }

    pub fn flipped(&self, up_down: bool, left_right: bool) -> Self {
        let rows = steps(self.height, self.stride(), up_down);
        self.pick(&rows, &steps(self.width, self.channels, left_right), self.channels)
    }

    /// Flipped, and then with its rows as columns.
    pub fn transposed(&self, up_down: bool, left_right: bool) -> Self {
        let columns = steps(self.height, self.stride(), up_down);
        self.pick(&steps(self.width, self.channels, left_right), &columns, self.channels)
    }

    /// The three sizes then mean channels, height and width, so nothing may follow this in a chain.
    pub fn channels_first(&self) -> Self {
        let rows: Vec<_> =
            (0..self.channels).flat_map(|channel| (0..self.height).map(move |y| y * self.stride() + channel)).collect();
        let data = self.pick(&rows, &steps(self.width, self.channels, false), 1).data;
        Self { height: self.channels, width: self.height, channels: self.width, dtype: self.dtype, data }
    }
}
