//! The orientation that a camera records, in tag 0x0112 of the first directory of an EXIF block (TIFF 6.0, section 2).

use crate::image::Image;

const ORIENTATION: usize = 0x0112;
const LONG: usize = 4;
const ENTRY_BYTES: usize = 12;

fn orientation(exif: &[u8]) -> Option<usize> {
    let tiff = exif.strip_prefix(b"Exif\0\0").unwrap_or(exif);
    let is_little_endian = tiff.starts_with(b"II");
    let number = |from: &[u8], at: usize, len: usize| {
        let (bytes, shift_in) = (from.get(at..at + len)?.iter(), |number, &byte: &u8| number << 8 | usize::from(byte));
        Some(if is_little_endian { bytes.rfold(0, shift_in) } else { bytes.fold(0, shift_in) })
    };
    let directory = tiff.get(number(tiff, 4, 4)?..)?;
    let mut entries = directory.get(2..)?.chunks(ENTRY_BYTES).take(number(directory, 0, 2)?);
    let entry = entries.find(|entry| number(entry, 0, 2) == Some(ORIENTATION))?;
    number(entry, 8, if number(entry, 2, 2)? == LONG { 4 } else { 2 })
}

/// Like a viewer, it leaves the image as it is if the block makes no sense.
pub fn upright(image: Image, exif: &[u8]) -> Image {
    match orientation(exif) {
        Some(2) => image.flipped(false, true),
        Some(3) => image.flipped(true, true),
        Some(4) => image.flipped(true, false),
        Some(5) => image.transposed(false, false),
        Some(6) => image.transposed(true, false),
        Some(7) => image.transposed(true, true),
        Some(8) => image.transposed(false, true),
        _ => image,
    }
}
