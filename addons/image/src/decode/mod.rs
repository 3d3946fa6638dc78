//! From a file's bytes to pixels. The first bytes decide the format, whatever the file is called.

mod channels;
mod exif;
mod jpeg;
mod png;
mod webp;
mod ycbcr;

use std::fmt::Display;

use millrace_kit::column::DType;
use millrace_kit::error;
use millrace_kit::error::{Error, Result, quoted};
use serde::Deserialize;

use crate::image::{Image, checked_len};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decoding {
    /// With 0, as many as the file has.
    pub channels: u8,
    pub dtype: DType,
    /// Gives the numbers that are stored, not the colours that they stand for.
    indices: bool,
    orient: bool,
    max_pixels: u64,
}

/// What a format's decoder gives: grey or RGB, perhaps with alpha, in 8 or 16 bits.
struct Decoded {
    image: Image,
    exif: Option<Vec<u8>>,
}

fn damaged(format: &str, cause: impl Display) -> Error {
    error!(DataLoss, "the {format} is damaged or cut short ({})", cause.to_string().trim().trim_matches('"'))
}

fn unknown_format(file: &[u8]) -> Error {
    let format = match file {
        [] => return error!(InvalidArgument, "expected a JPEG, PNG or WebP image, found an empty file"),
        [b'G', b'I', b'F', b'8', ..] => "GIF",
        [b'B', b'M', _, _, _, _, 0, 0, 0, 0, ..] => "BMP",
        [b'I', b'I', 42, 0, ..] | [b'M', b'M', 0, 42, ..] => "TIFF",
        [_, _, _, _, b'f', b't', b'y', b'p', ..] => "AVIF, HEIC or video",
        [0xff, 0x0a, ..] | [0, 0, 0, 12, b'J', b'X', b'L', ..] => "JPEG XL",
        _ => {
            let is_base64 = ["/9j/", "_9j_", "iVBOR", "UklGR"].iter().any(|start| file.starts_with(start.as_bytes()));
            let (start, hint) =
                (quoted(&file[..file.len().min(24)]), if is_base64 { "; use decodeBase64" } else { "" });
            return error!(
                InvalidArgument,
                "expected a JPEG, PNG or WebP image, found a file that starts {start}{hint}"
            );
        }
    };
    error!(Unimplemented, "the file is {format}; convert it to JPEG, PNG or WebP")
}

impl Decoding {
    /// Each decoder calls this with what its header claims, before it allocates any pixels.
    fn admit(&self, height: usize, width: usize) -> Result<()> {
        let limit = self.max_pixels;
        if height as u64 * width as u64 > limit {
            return Err(error!(
                ResourceExhausted,
                "the image is {width} pixels wide and {height} high, which is over the limit of {limit} pixels. \
                 To allow it, raise `maxPixels`"
            ));
        }
        checked_len([height, width, 4], self.dtype).map(drop)
    }

    pub fn decode(&self, file: &[u8]) -> Result<Image> {
        let Decoded { image, exif } = match file {
            [0xff, 0xd8, ..] => jpeg::decode(file, self)?,
            [0x89, b'P', b'N', b'G', ..] => png::decode(file, self)?,
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => webp::decode(file, self)?,
            _ => return Err(unknown_format(file)),
        };
        let image = if self.indices {
            channels::labels(image, self.dtype)?
        } else {
            channels::with_depth(channels::with_channels(image, self.channels.into()), self.dtype)
        };
        Ok(match exif.filter(|_| self.orient) {
            Some(exif) => exif::upright(image, &exif),
            None => image,
        })
    }
}
