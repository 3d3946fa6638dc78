//! PNG, with its levels as they are stored: gamma and colour profiles are ignored. An animation gives its still image.

use std::io::Cursor;

use millrace_kit::column::DType;
use millrace_kit::error::Result;
use png::{BitDepth, ColorType, Decoder, DecodingError, Transformations};

use super::{Decoded, Decoding, channels, damaged};
use crate::image::{Image, checked_len};

/// A byte for each sample, of rows that have several samples to a byte.
fn unpack(packed: &[u8], line_bytes: usize, width: usize, bits: usize) -> Vec<u8> {
    let sample = |line: &[u8], x: usize| line[x * bits / 8] << (x * bits % 8) >> (8 - bits);
    packed.chunks_exact(line_bytes).flat_map(|line| (0..width).map(move |x| sample(line, x))).collect()
}

#[inline(never)]
pub fn decode(file: &[u8], decoding: &Decoding) -> Result<Decoded> {
    let failed = |cause: DecodingError| damaged("PNG", cause);
    let mut decoder = Decoder::new(Cursor::new(file));
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    decoder.set_transformations(if decoding.indices { Transformations::IDENTITY } else { Transformations::EXPAND });
    let header = decoder.read_header_info().map_err(failed)?;
    let (height, width, stored) = (header.height as usize, header.width as usize, header.color_type);
    decoding.admit(height, width)?;

    let mut reader = decoder.read_info().map_err(failed)?;
    let (colour, depth) = reader.output_color_type();
    let size = [height, width, colour.samples()];
    let dtype = if depth == BitDepth::Sixteen { DType::Uint16 } else { DType::Uint8 };
    checked_len(size, dtype)?;
    let mut bytes = vec![0; reader.output_buffer_size().expect("the size has been checked")];
    let frame = reader.next_frame(&mut bytes).map_err(failed)?;
    if (frame.height as usize, frame.width as usize) != (height, width) {
        return Err(damaged("PNG", "its first frame does not fill it"));
    }
    reader.finish().map_err(failed)?;

    let mut image = match depth {
        BitDepth::Sixteen => {
            Image::new(size, dtype, bytes.as_chunks().0.iter().map(|&pair| u16::from_be_bytes(pair)).collect())
        }
        BitDepth::Eight => Image::new(size, dtype, bytes),
        _ => Image::new(size, dtype, unpack(&bytes, frame.line_size, width, depth as usize)),
    };
    // A single transparent colour is not a channel of the file's.
    if decoding.channels == 0 && stored != ColorType::Indexed {
        image = channels::with_channels(image, stored.samples());
    }
    Ok(Decoded { image, exif: reader.info().exif_metadata.as_deref().map(<[u8]>::to_vec) })
}
