//! `millrace/image`. One call runs a whole chain of operations on one image at a time, so that only the
//! chain's result crosses to the core.
//!
//! Loops over pixels are `#[inline(never)]`. Browsers optimise a function at a time, once it is hot, and a small one
//! is ready much sooner.

mod chain;
mod crop;
mod decode;
mod draw;
mod image;
mod normalize;
mod resize;
mod simd;

use chain::Chain;
use image::Image;
use millrace_kit::column::boxed::{nest, unnest};
use millrace_kit::column::{Chunk, Column, Field, MAX_TENSOR_BYTES, Type, offsets_of};
use millrace_kit::error::{Fault, Result};
use millrace_kit::{AddOn, Bytes, error};

/// Keeps the last chain that ran, with its options as they came.
struct Images(Option<(String, Chain)>);

millrace_kit::export!(Images);

/// The images of one row, and the sizes of the axes that come before an image's own three.
fn images_of(boxed: &Column, row: usize) -> (&[u32], impl Iterator<Item = Image>) {
    let (leading, &size) = boxed.shape_of(row).split_last_chunk::<3>().expect("the type has three axes");
    let Column::Numbers { dtype, data } = boxed.leaf().slice(boxed.leaf_range(row..row + 1)) else {
        unreachable!("the type is numeric")
    };
    let [height, width, channels] = size.map(|size| size as usize);
    let (count, bytes) = (leading.iter().product::<u32>() as usize, height * width * channels * dtype.width());
    let image = move |at| Image { height, width, channels, dtype, data: data.slice(at * bytes..(at + 1) * bytes) };
    (leading, (0..count).map(image))
}

/// Finished images, on their way to being a column.
#[derive(Default)]
struct Results {
    images: Vec<Bytes>,
    bytes: usize,
    /// Each row's shape, end to end.
    sizes: Vec<u32>,
}

impl Results {
    fn add(&mut self, image: Image) -> Result<[u32; 3]> {
        self.bytes += image.data.len();
        if self.bytes as u64 > MAX_TENSOR_BYTES {
            return Err(error!(ResourceExhausted, "the images exceed 1 GiB"));
        }
        self.images.push(image.data);
        Ok([image.height, image.width, image.channels].map(|size| size as u32))
    }

    fn into_column(mut self, rows: usize, ty: &Type) -> Column {
        let dims = ty.shape.as_deref().expect("the check gives a rank");
        let data = if self.images.len() == 1 { self.images.remove(0) } else { self.images.concat().into() };
        let offsets = offsets_of(self.sizes.chunks(dims.len()).map(|shape| shape.iter().product::<u32>() as usize));
        let values = Column::list(offsets, Column::from_bytes(ty.dtype, data));
        let boxed = Column::boxed(values, Column::shapes(rows, dims.len(), self.sizes));
        if ty.is_boxed() { boxed } else { nest(&boxed, dims) }
    }
}

impl AddOn for Images {
    fn load(_: Vec<u8>) -> Result<Self> {
        Ok(Self(None))
    }

    fn check(options: &str, takes: &[Type]) -> Result<Vec<Field>> {
        Ok(vec![Field::new("image", Chain::parse(options)?.check(takes)?)])
    }

    fn run(&mut self, options: &str, takes: &[Type], args: &Chunk) -> Result<Vec<Column>, Fault> {
        let (_, chain) = match &mut self.0 {
            Some(last) if last.0 == options => last,
            other => other.insert((options.to_owned(), Chain::parse(options).map_err(|error| error.at_index(0))?)),
        };
        let ty = chain.check(takes).map_err(|error| error.at_index(0))?;
        let dims = ty.shape.as_deref().expect("the check gives a rank");
        let is_nested = chain.decode.is_none() && !takes[0].is_boxed();
        let source = if is_nested { unnest(&args.fields[0], dims.len()) } else { args.fields[0].clone() };

        let mut results = Results::default();
        let mut add_row = |row: usize| -> Result<()> {
            let mut size = [3, 2, 1].map(|back| dims[dims.len() - back].unwrap_or(0));
            if let Some(decoding) = &chain.decode {
                size = results.add(chain.apply(decoding.decode(source.strings().get(row))?, args, row)?)?;
            } else {
                let (leading, images) = images_of(&source, row);
                results.sizes.extend(leading);
                for image in images {
                    size = results.add(chain.apply(image, args, row)?)?;
                }
            }
            results.sizes.extend(size);
            Ok(())
        };
        (0..args.rows).try_for_each(|row| add_row(row).map_err(|error| error.at_index(row)))?;
        Ok(vec![results.into_column(args.rows, &ty)])
    }
}
