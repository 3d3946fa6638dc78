//! Gives a decoded image the channels and the depth that were asked for.

use bytemuck::Pod;
use millrace_kit::column::DType;
use millrace_kit::error::Result;
use millrace_kit::{ensure, error};

use crate::image::Image;

/// ITU-R BT.601 in 15 bits, as libpng has it for TensorFlow. It rounds 16-bit levels and truncates 8-bit ones.
fn luma([red, green, blue]: [u32; 3], rounding: u32) -> u32 {
    (9797 * red + 19234 * green + 3737 * blue + rounding) >> 15
}

#[inline(never)]
fn rechannel<T: Pod + Send + Into<u32>>(image: &Image, channels: usize, narrow: impl Fn(u32) -> T) -> Image {
    let rounding = if size_of::<T>() == 1 { 0 } else { 1 << 14 };
    let mut out = vec![narrow(u32::MAX); image.height * image.width * channels];
    for (pixel, out) in image.values::<T>().chunks_exact(image.channels).zip(out.chunks_exact_mut(channels)) {
        let (colour, alpha) = match *pixel {
            [red, green, blue, ref alpha @ ..] => ([red, green, blue], alpha.first()),
            _ => ([pixel[0]; 3], pixel.get(1)),
        };
        if channels == 1 {
            out[0] = narrow(luma(colour.map(T::into), rounding));
        } else {
            out[..3].copy_from_slice(&colour);
        }
        if let (Some(out), Some(&alpha)) = (out.get_mut(3), alpha) {
            *out = alpha;
        }
    }
    Image::new([image.height, image.width, channels], image.dtype, out)
}

/// `channels` is 1, 3 or 4, or 0 for no change. Alpha is dropped, or added as opaque.
pub fn with_channels(image: Image, channels: usize) -> Image {
    match image.dtype {
        _ if channels == 0 || channels == image.channels => image,
        DType::Uint8 => rechannel(&image, channels, |level| level as u8),
        _ => rechannel(&image, channels, |level| level as u16),
    }
}

fn map<A: Pod, B: Pod + Send>(image: &Image, dtype: DType, change: impl Fn(A) -> B) -> Image {
    let values = image.values().iter().copied().map(change).collect();
    Image::new([image.height, image.width, image.channels], dtype, values)
}

/// White stays white.
pub fn with_depth(image: Image, dtype: DType) -> Image {
    match dtype {
        _ if dtype == image.dtype => image,
        DType::Uint8 => map(&image, dtype, |level: u16| (level >> 8) as u8),
        _ => map(&image, dtype, |level: u8| u16::from(level) * 257),
    }
}

/// One channel in which every number keeps its value. A mask that was saved as RGB must be grey throughout.
pub fn labels(image: Image, dtype: DType) -> Result<Image> {
    let width = image.dtype.width();
    let is_grey = |pixel: &[u8]| pixel[..2 * width] == pixel[width..3 * width];
    ensure!(
        image.channels < 3 || image.data.chunks_exact(image.channels * width).all(is_grey),
        "`indices` needs an image with a palette, or a grey one, but this one stores colours"
    );
    let image = with_channels(image, 1);
    match dtype {
        _ if dtype == image.dtype => Ok(image),
        DType::Uint16 => Ok(map(&image, dtype, |label: u8| u16::from(label))),
        _ => match image.values::<u16>().iter().find(|&&label| label > 255) {
            Some(label) => Err(error!(InvalidArgument, "the label {label} does not fit uint8; set `dtype` to uint16")),
            None => Ok(map(&image, dtype, |label: u16| label as u8)),
        },
    }
}
