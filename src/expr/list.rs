//! Operations along the axes of a tensor.

use super::value::Value;
use crate::column::append::{Appender, Cells};
use crate::column::{Column, DType, Kind, Scalar, Type};
use crate::ensure;
use crate::error::Result;

/// The count of values in each row.
pub fn size(value: &Value) -> Result<Value> {
    ensure!(value.ty.kind != Kind::Sparse, "expected a dense or ragged tensor, found {}", value.ty);
    ensure!(!(value.ty.is_scalar() && value.ty.dtype.is_text()), "one string always has size 1; split it first");
    Ok(Value::call(Type::scalar(DType::Int32), &[value], |inputs| {
        let offsets = inputs[0].leaf_offsets();
        Ok(Column::numbers(DType::Int32, offsets.iter().zip(&offsets[1..]).map(|(start, end)| end - start).collect()))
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
            let (offsets, cells) = (lists.offsets(), Cells::new(lists, &constants));
            let moved = offsets.iter().zip(0..).map(|(offset, row)| offset + row * constants.len() as u32);
            Column::level(size, moved.collect(), cells.column(wrap_cells(&offsets, &cells, split)))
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
#[inline(never)]
fn wrap_cells(offsets: &[u32], cells: &Cells, split: usize) -> Appender {
    let (bytes, width, (before, after)) = (&*cells.bytes, cells.width, cells.constants.split_at(split));
    let mut out = Appender::with_capacity(bytes.len() + offsets.len() * cells.constants.len() * width);
    for pair in offsets.windows(2) {
        before.iter().for_each(|&constant| out.fill(constant, width));
        out.copy(bytes, pair[0] as usize * width..pair[1] as usize * width);
        after.iter().for_each(|&constant| out.fill(constant, width));
    }
    out
}
