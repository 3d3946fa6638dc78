//! Chooses the part of an image that a crop keeps. An area is `[height, width]`.

use millrace_kit::column::{Chunk, Type};
use millrace_kit::ensure;
use millrace_kit::error::Result;
use serde::Deserialize;

use crate::draw::{Draw, Purpose};
use crate::image::Image;

/// How often a random shape is drawn before the largest central one is taken, as in torchvision.
const ATTEMPTS: usize = 10;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Window {
    Center([usize; 2]),
    /// TensorFlow's `central_crop`, which takes equally much from opposite sides.
    Fraction(f64),
    Random {
        area: [usize; 2],
        draw: usize,
    },
    /// `scale` bounds its share of the pixels, and `ratio` its width over its height.
    Shaped {
        scale: [f64; 2],
        ratio: [f64; 2],
        draw: usize,
    },
}

fn fit(area: [usize; 2], whole: [usize; 2]) -> Result<[usize; 2]> {
    let fits = area[0] <= whole[0] && area[1] <= whole[1];
    ensure!(fits, "a crop of {area:?} does not fit in an image of {whole:?}; resize it first");
    Ok(area)
}

fn central(fraction: f64, whole: [usize; 2]) -> [usize; 2] {
    let margin = |size: usize| (((size as f64 - size as f64 * fraction) / 2.0) as usize).min((size - 1) / 2);
    whole.map(|size| size - 2 * margin(size))
}

fn random_shape(scale: [f64; 2], ratio: [f64; 2], whole: [usize; 2], draw: &mut Draw) -> Option<[usize; 2]> {
    let attempt = || {
        let (pixels, ratio) =
            ((whole[0] * whole[1]) as f64 * draw.between(scale), draw.between(ratio.map(f64::ln)).exp());
        [pixels / ratio, pixels * ratio].map(|square| square.sqrt().round() as usize)
    };
    let fits = |area: &[usize; 2]| (1..=whole[0]).contains(&area[0]) && (1..=whole[1]).contains(&area[1]);
    std::iter::repeat_with(attempt).take(ATTEMPTS).find(fits)
}

fn largest_shape([narrowest, widest]: [f64; 2], [height, width]: [usize; 2]) -> [usize; 2] {
    let within = |size: f64, most: usize| (size.round() as usize).clamp(1, most);
    [within(width as f64 / narrowest, height), within(height as f64 * widest, width)]
}

impl Window {
    /// The area that it keeps of `whole`, if that is known beforehand.
    pub fn check(self, whole: Option<[usize; 2]>, takes: &[Type]) -> Result<Option<[usize; 2]>> {
        if let Self::Random { draw, .. } | Self::Shaped { draw, .. } = self {
            Draw::check(&takes[draw])?;
        }
        Ok(match self {
            Self::Center(area) | Self::Random { area, .. } => Some(fit(area, whole.unwrap_or(area))?),
            Self::Fraction(fraction) => whole.map(|whole| central(fraction, whole)),
            Self::Shaped { .. } => None,
        })
    }

    pub fn apply(self, image: &Image, args: &Chunk, row: usize) -> Result<Image> {
        let whole = [image.height, image.width];
        // Without a draw, the crop is central.
        let (area, mut draw) = match self {
            Self::Center(area) => (fit(area, whole)?, None),
            Self::Fraction(fraction) => (central(fraction, whole), None),
            Self::Random { area, draw } => (fit(area, whole)?, Some(Draw::new(&args.fields[draw], row, Purpose::Crop))),
            Self::Shaped { scale, ratio, draw } => {
                let mut draw = Draw::new(&args.fields[draw], row, Purpose::ResizedCrop);
                let area = random_shape(scale, ratio, whole, &mut draw);
                (area.unwrap_or_else(|| largest_shape(ratio, whole)), area.map(|_| draw))
            }
        };
        let spare = [whole[0] - area[0], whole[1] - area[1]];
        Ok(image.cropped(spare.map(|spare| draw.as_mut().map_or(spare / 2, |draw| draw.up_to(spare))), area))
    }
}
