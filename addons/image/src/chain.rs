//! A chain of operations as `js/image/chain.ts` describes it: what type it gives, and how each link runs.

use millrace_kit::column::{Chunk, DType, Dim, Kind, Type, show_dims};
use millrace_kit::error::Result;
use millrace_kit::{ensure, error};
use serde::Deserialize;

use crate::crop::Window;
use crate::decode::Decoding;
use crate::draw::{Draw, Purpose};
use crate::image::Image;
use crate::normalize::Normalizing;
use crate::resize::Resizing;

/// An operand is named by its place among the call's arguments, of which the first is the image or its file.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Operation {
    Resize(Resizing),
    Crop(Window),
    Flip { up_down: bool, when: When },
    Normalize(Normalizing),
    ChannelsFirst,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum When {
    Flag(usize),
    Chance { draw: usize, probability: f64 },
}

#[derive(Deserialize)]
pub struct Chain {
    pub decode: Option<Decoding>,
    operations: Vec<Operation>,
}

/// Refuses a shape that cannot be `[height, width, channels]`.
fn check_size(size: [Dim; 3]) -> Result<()> {
    ensure!(!size.contains(&Some(0)), "the image is empty: its shape is {}", show_dims(&size));
    ensure!(
        !matches!(size, [Some(..=4), Some(5..), Some(5..)]),
        "expected [height, width, channels], found {}, which seems to have its channels first",
        show_dims(&size)
    );
    Ok(())
}

impl Chain {
    pub fn parse(options: &str) -> Result<Self> {
        serde_json::from_str(options).map_err(|cause| error!(Internal, "the options are malformed: {cause}"))
    }

    /// The dtype and shape that the first operation meets.
    fn start(&self, source: &Type) -> Result<(DType, Vec<Dim>)> {
        if let Some(decoding) = &self.decode {
            let hint = if source.dtype == DType::String { "; use readFile for a path, or decodeBase64" } else { "" };
            ensure!(*source == Type::scalar(DType::Bytes), "expected the bytes of one file, found {source}{hint}");
            return Ok((decoding.dtype, vec![None, None, Some(decoding.channels.into()).filter(|&count| count > 0)]));
        }
        ensure!(!source.dtype.is_text(), "expected pixels, found {source}; call decodeImage first");
        let is_image = source.kind == Kind::Dense
            && source.dims()?.len() >= 3
            && matches!(source.dtype, DType::Uint8 | DType::Uint16 | DType::Int32 | DType::Float32);
        ensure!(is_image, "expected uint8, uint16, int32 or float32 [height, width, channels], found {source}");
        Ok((source.dtype, source.dims()?.to_vec()))
    }

    pub fn check(&self, takes: &[Type]) -> Result<Type> {
        let (first_dtype, mut dims) = self.start(&takes[0])?;
        let (mut dtype, size) = (first_dtype, dims.last_chunk_mut::<3>().expect("there are three axes"));
        check_size(*size)?;
        for operation in &self.operations {
            let [height, width, channels] = *size;
            let area = height.zip(width).map(|(height, width)| [height as usize, width as usize]);
            let sized = |area: Option<[usize; 2]>| [area.map(|a| a[0] as u32), area.map(|a| a[1] as u32), channels];
            match operation {
                Operation::Resize(resizing) => (*size, dtype) = (sized(resizing.area(area)), resizing.dtype(dtype)),
                Operation::Crop(window) => *size = sized(window.check(area, takes)?),
                Operation::Flip { when: When::Chance { draw, .. }, .. } => Draw::check(&takes[*draw])?,
                Operation::Flip { when: When::Flag(flag), .. } => {
                    let ty = &takes[*flag];
                    ensure!(*ty == Type::scalar(DType::Bool), "`when` must be one bool for each row, found {ty}");
                }
                Operation::Normalize(normalizing) => {
                    normalizing.check(channels.map(|count| count as usize), first_dtype)?;
                    dtype = DType::Float32;
                }
                Operation::ChannelsFirst => *size = [channels, height, width],
            }
        }
        Ok(Type::dense(dtype, dims))
    }

    /// Runs the operations, with the operands of one row of `args`.
    pub fn apply(&self, image: Image, args: &Chunk, row: usize) -> Result<Image> {
        check_size([image.height, image.width, image.channels].map(|size| Some(size as u32)))?;
        let first_dtype = image.dtype;
        self.operations.iter().try_fold(image, |image, operation| match operation {
            Operation::Resize(resizing) => resizing.apply(&image),
            Operation::Crop(window) => window.apply(&image, args, row),
            &Operation::Flip { up_down, ref when } => {
                let flips = match *when {
                    When::Flag(flag) => args.fields[flag].values::<u8>()[row] != 0,
                    When::Chance { draw, probability } => {
                        let purpose = if up_down { Purpose::FlipUpDown } else { Purpose::FlipLeftRight };
                        Draw::new(&args.fields[draw], row, purpose).unit() < probability
                    }
                };
                Ok(if flips { image.flipped(up_down, !up_down) } else { image })
            }
            Operation::Normalize(normalizing) => {
                normalizing.check(Some(image.channels), first_dtype)?;
                normalizing.apply(&image)
            }
            Operation::ChannelsFirst => Ok(image.channels_first()),
        })
    }
}
