//! JPEG: baseline or progressive, and grey, colour or CMYK.

use millrace_kit::column::DType;
use millrace_kit::error;
use millrace_kit::error::{Error, Result};
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::ycbcr::{self, Plane};
use super::{Decoded, Decoding, damaged};
use crate::image::Image;

type Decoder<'a> = JpegDecoder<ZCursor<&'a [u8]>>;

fn failed(cause: DecodeErrors) -> Error {
    match cause {
        DecodeErrors::Unsupported(_) => error!(Unimplemented, "this kind of JPEG cannot be decoded ({cause})"),
        _ if cause.is_recoverable_eof() => damaged("JPEG", "it ends too early"),
        _ => damaged("JPEG", cause),
    }
}

/// Decodes the usual kinds of colour JPEG to planes, since the library's own conversion has no WebAssembly SIMD.
fn through_planes(decoder: &mut Decoder) -> Result<Option<Vec<u8>>> {
    let mut session = decoder.raw_output();
    let Some([luma, blue, red, _]) = session.layout().filter(|_| session.num_components() == Some(3)) else {
        return Ok(None);
    };
    let factors = [luma, blue, red].map(|plane| (plane.horizontal_sampling_factor, plane.vertical_sampling_factor));
    // libjpeg does not interpolate across so few samples.
    if !matches!(factors, [(1, 1) | (2, 1 | 2), (1, 1), (1, 1)]) || blue.width <= 2 {
        return Ok(None);
    }
    let mut planes = [luma, blue, red].map(|plane| Plane::new(&plane));
    session.decode_into_planes(&mut planes.each_mut().map(|plane| &mut plane.samples[..])).map_err(failed)?;
    Ok(Some(ycbcr::to_rgb(&planes)))
}

#[inline(never)]
pub fn decode(file: &[u8], decoding: &Decoding) -> Result<Decoded> {
    let options = DecoderOptions::default().set_max_width(u16::MAX.into()).set_max_height(u16::MAX.into());
    // Stray bytes between headers are common, and harm no pixel. In the scans, nothing may be amiss.
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options.set_strict_mode(false));
    decoder.decode_headers().map_err(failed)?;
    let ((width, height), stored) = decoder.dimensions().zip(decoder.input_colorspace()).expect("the headers are read");
    if height == 0 {
        return Err(error!(Unimplemented, "the JPEG does not give its height in its header"));
    }
    decoding.admit(height, width)?;
    let is_grey =
        stored == ColorSpace::Luma || (stored == ColorSpace::YCbCr && decoding.channels == 1 && !decoding.indices);
    let wanted = if is_grey { ColorSpace::Luma } else { ColorSpace::RGB };
    decoder.set_options(options.set_strict_mode(true).jpeg_set_out_colorspace(wanted));

    let is_usual = stored == ColorSpace::YCbCr && !is_grey;
    let fast = if is_usual { through_planes(&mut decoder)? } else { None };
    let pixels = fast.map_or_else(|| decoder.decode().map_err(failed), Ok)?;
    let size = [height, width, wanted.num_components()];
    if pixels.len() != height * width * size[2] {
        return Err(error!(Unimplemented, "the JPEG is not 8-bit grey, colour or CMYK"));
    }
    Ok(Decoded { image: Image::new(size, DType::Uint8, pixels), exif: decoder.exif().cloned() })
}
