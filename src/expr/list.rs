//! Operations along the axes of a tensor.

use bytemuck::Pod;

use super::value::Value;
use crate::column::{Column, DType, Kind, Scalar, Strings, Type, offsets_of};
use crate::ensure;
use crate::error::Result;

impl Column {
    /// Replaces the level `depth` below this one.
    pub fn map_level(&self, depth: usize, change: &dyn Fn(&Column) -> Column) -> Column {
        match depth {
            0 => change(self),
            _ => self.with_items(self.inner().map_level(depth - 1, change)),
        }
    }

    /// A level of `len` lists over `items`: `Fixed` if `size` is known, and otherwise a `List` of `lengths`.
    pub fn level(size: Option<u32>, lengths: impl ExactSizeIterator<Item = usize>, items: Column) -> Column {
        match size {
            Some(size) => Column::fixed(lengths.len(), size as usize, items),
            None => Column::list(offsets_of(lengths), items),
        }
    }
}

/// The count of values in each row.
pub fn size(value: &Value) -> Result<Value> {
    ensure!(value.ty.kind != Kind::Sparse, "expected a dense or ragged tensor, found {}", value.ty);
    ensure!(!(value.ty.is_scalar() && value.ty.dtype.is_text()), "one string always has size 1; split it first");
    Ok(Value::call(Type::scalar(DType::Int32), &[value], |inputs| {
        let sizes = (0..inputs[0].len()).map(|row| inputs[0].leaf_range(row..row + 1).len() as u32);
        Ok(Column::numbers(DType::Int32, sizes.collect()))
    }))
}

/// Puts constants before and after each innermost list. Wrapping twice makes one pass.
pub fn wrap(list: &Value, before: &[Scalar], after: &[Scalar]) -> Result<Value> {
    if let Some([inner_before, inner_after]) = &list.wrapping {
        return wrap(&list.inputs[0], &[before, inner_before].concat(), &[inner_after, after].concat());
    }
    let mut dims = list.axes()?.to_vec();
    ensure!(!dims.is_empty(), "expected a list, found one {}", list.ty.dtype);
    let (depth, split, added) = (dims.len() - 1, before.len(), [before, after].concat());
    let constants = added.iter().map(|scalar| scalar.to_column(list.ty.dtype)).collect::<Result<Vec<_>>>()?;
    let size = dims[depth].map(|size| size + added.len() as u32);
    dims[depth] = size;

    let wrapped = Value::call(Type { shape: Some(dims), ..list.ty.clone() }, &[list], move |inputs| {
        Ok(inputs[0].map_level(depth, &|lists| {
            let lengths = (0..lists.len()).map(|row| lists.row(row).len() + constants.len());
            Column::level(size, lengths, wrap_values(lists, &constants, split))
        }))
    });
    Ok(wrapped.keeping_markers().edit(|new| {
        new.wrapping = Some([before.to_vec(), after.to_vec()]);
        if new.ty.dtype.is_text() {
            new.provenance.markers.extend(added);
        }
    }))
}

/// The values of `lists` with the first `split` constants before each list and the rest after it.
fn wrap_values(lists: &Column, constants: &[Column], split: usize) -> Column {
    fn interleave<T: Pod>(lists: &Column, values: &[T], constants: &[T], split: usize) -> Vec<T> {
        let mut out = Vec::with_capacity(values.len() + lists.len() * constants.len());
        for row in 0..lists.len() {
            constants[..split].iter().for_each(|&value| out.push(value));
            out.extend_from_slice(&values[lists.row(row)]);
            constants[split..].iter().for_each(|&value| out.push(value));
        }
        out
    }
    fn numbers<T: Pod + Send>(dtype: DType, lists: &Column, constants: &[Column], split: usize) -> Column {
        let constants: Vec<T> = constants.iter().map(|constant| constant.values()[0]).collect();
        Column::numbers(dtype, interleave(lists, lists.values(), &constants, split))
    }
    match *lists.leaf() {
        Column::Numbers { dtype, .. } => match dtype.width() {
            1 => numbers::<u8>(dtype, lists, constants, split),
            2 => numbers::<u16>(dtype, lists, constants, split),
            4 => numbers::<u32>(dtype, lists, constants, split),
            _ => numbers::<u64>(dtype, lists, constants, split),
        },
        _ => {
            let texts = constants.iter().map(|constant| constant.strings().get(0));
            let all: Strings = texts.chain(lists.strings().iter()).collect();
            let (constants, values) = all.spans.split_at(constants.len());
            Column::Strings(all.with_spans(interleave(lists, values, constants, split)))
        }
    }
}
