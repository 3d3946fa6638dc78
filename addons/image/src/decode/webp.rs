//! WebP, lossy or lossless. An animation gives its first frame.

use std::io::Cursor;

use image_webp::WebPDecoder;
use millrace_kit::column::DType;
use millrace_kit::error::Result;

use super::{Decoded, Decoding, damaged};
use crate::image::Image;

#[inline(never)]
pub fn decode(file: &[u8], decoding: &Decoding) -> Result<Decoded> {
    let promised = u64::from(u32::from_le_bytes([file[4], file[5], file[6], file[7]])) + 8;
    // Some writers leave out the byte that pads the last chunk.
    if promised > file.len() as u64 + file.len() as u64 % 2 {
        return Err(damaged("WebP", format_args!("it has {} of {promised} bytes", file.len())));
    }
    let mut decoder = WebPDecoder::new(Cursor::new(file)).map_err(|cause| damaged("WebP", cause))?;
    let (width, height) = decoder.dimensions();
    let size = [height as usize, width as usize, if decoder.has_alpha() { 4 } else { 3 }];
    decoding.admit(size[0], size[1])?;
    decoder.set_memory_limit(file.len());
    let exif = decoder.exif_metadata().ok().flatten();
    let mut pixels = vec![0u8; size.iter().product()];
    decoder.read_image(&mut pixels).map_err(|cause| damaged("WebP", cause))?;
    Ok(Decoded { image: Image::new(size, DType::Uint8, pixels), exif })
}
