//! `(level / max - mean) / std`, for each channel.

use millrace_kit::column::DType;
use millrace_kit::ensure;
use millrace_kit::error::Result;
use serde::Deserialize;

use crate::image::{Image, checked_len};

/// `mean` and `std` each have one value, or one for each channel.
#[derive(Deserialize)]
pub struct Normalizing {
    mean: Vec<f32>,
    std: Vec<f32>,
    max: Option<f32>,
}

impl Normalizing {
    /// `first_dtype` is what the image had at the start of its chain.
    pub fn check(&self, channels: Option<usize>, first_dtype: DType) -> Result<()> {
        ensure!(self.max.is_some() || first_dtype != DType::Uint16, "a uint16 image needs `max`, such as 65535");
        for (name, count) in [("mean", self.mean.len()), ("std", self.std.len())] {
            let channels = channels.unwrap_or(count);
            ensure!(count == 1 || count == channels, "`{name}` has {count} values, but `channels` is {channels}");
        }
        Ok(())
    }

    #[inline(never)]
    pub fn apply(&self, image: &Image) -> Result<Image> {
        let (size, max) = ([image.height, image.width, image.channels], self.max.unwrap_or(255.0));
        let mut out = vec![0f32; checked_len(size, DType::Float32)?];
        let along_row = |values: &[f32]| values.repeat(image.stride() / values.len());
        let (means, deviations) = (along_row(&self.mean), along_row(&self.std));
        for (y, row) in out.chunks_exact_mut(image.stride()).enumerate() {
            image.read_row(y, row);
            for ((level, mean), deviation) in row.iter_mut().zip(&means).zip(&deviations) {
                *level = (*level / max - mean) / deviation;
            }
        }
        Ok(Image::new(size, DType::Float32, out))
    }
}
