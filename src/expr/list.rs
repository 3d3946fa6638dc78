//! Operations along the axes of a tensor.

use std::ops::Range;

use super::logic::require_bool;
use super::value::Value;
use crate::column::append::{Appender, Cells};
use crate::column::{Column, Kind, Scalar, Type, indices_where, offsets_of};
use crate::error::{Fault, Result};
use crate::{ensure, error};

/// An axis among `rank`, where -1 is the last.
pub fn resolve(axis: i32, rank: usize) -> Result<usize> {
    ensure!(rank > 0, "expected a list, found one value");
    ensure!((-(rank as i32)..rank as i32).contains(&axis), "there is no axis {axis} among {rank}");
    Ok(axis.rem_euclid(rank as i32) as usize)
}

impl Value {
    pub(super) fn axis(&self, axis: i32) -> Result<usize> {
        resolve(axis, self.axes()?.len())
    }

    /// Replaces the level of lists along one axis. A fault from `kernel` has the index of a list.
    pub(super) fn map_lists(
        &self,
        ty: Type,
        depth: usize,
        kernel: impl Fn(&Column) -> Result<Column, Fault> + 'static,
    ) -> Value {
        Value::call(ty, &[self], move |inputs| inputs[0].map_level(depth, &kernel))
    }
}

/// The item at `index` of each list, counting from the end if it is negative.
pub fn at(list: &Value, index: i32, axis: i32) -> Result<Value> {
    let (depth, mut dims) = (list.axis(axis)?, list.axes()?.to_vec());
    dims.remove(depth);
    let item = list.map_lists(list.ty.reshaped(list.ty.dtype, dims), depth, move |lists| {
        let pick = |(row, items): (usize, Range<usize>)| match if index < 0 {
            items.clone().nth_back(!index as usize)
        } else {
            items.clone().nth(index as usize)
        } {
            Some(item) => Ok(item as u32),
            None => Err(error!(InvalidArgument, "there is no item {index} in a list of {}", items.len()).at_index(row)),
        };
        Ok(lists
            .inner()
            .pick(&(0..lists.len()).map(|row| (row, lists.row(row))).map(pick).collect::<Result<Vec<_>, _>>()?))
    });
    Ok(item.keeping_markers())
}

/// As `Array.prototype.slice` does.
pub fn slice(list: &Value, start: i32, end: Option<i32>, axis: i32) -> Result<Value> {
    let within = move |len: usize| {
        let clamp =
            |at: i32| if at < 0 { len.saturating_sub(at.unsigned_abs() as usize) } else { len.min(at as usize) };
        clamp(start)..end.map_or(len, clamp).max(clamp(start))
    };
    let (depth, mut dims) = (list.axis(axis)?, list.axes()?.to_vec());
    let size = dims[depth].map(|size| within(size as usize).len() as u32);
    dims[depth] = size;
    let sliced = list.map_lists(list.ty.reshaped(list.ty.dtype, dims), depth, move |lists| {
        let kept = |items: Range<usize>| items.start + within(items.len()).start..items.start + within(items.len()).end;
        let runs: Vec<_> = (0..lists.len()).map(|row| kept(lists.row(row))).collect();
        Ok(Column::level(size, offsets_of(runs.iter().map(Range::len)), lists.inner().select(runs)))
    });
    Ok(sliced.keeping_markers())
}

pub fn reverse(list: &Value, axis: i32) -> Result<Value> {
    let reversed = list.map_lists(list.ty.clone(), list.axis(axis)?, |lists| {
        let mut order: Vec<u32> = (0..lists.inner().len() as u32).collect();
        lists.offsets().windows(2).for_each(|list| order[list[0] as usize..list[1] as usize].reverse());
        Ok(lists.with_items(lists.inner().pick(&order)))
    });
    Ok(reversed.keeping_markers())
}

/// Keeps the items of each list for which the mask, which has the leading axes of `list`, is true.
pub fn mask(list: &Value, mask: &Value) -> Result<Value> {
    require_bool(mask)?;
    let (depth, mut dims) = (mask.axis(-1)?, list.axes()?.to_vec());
    ensure!(depth < dims.len(), "the mask {} has more axes than {}", mask.ty, list.ty);
    dims[depth] = None;
    let ty =
        Type { kind: if depth > 0 { Kind::Ragged } else { list.ty.kind }, ..list.ty.reshaped(list.ty.dtype, dims) };
    let kept = Value::call(ty, &[list, mask], move |inputs| {
        super::combine::descend(&[&inputs[0], &inputs[1]], depth + 1, &|parts| parts[0].clone())?;
        let flags = inputs[1].values::<u8>();
        inputs[0].map_level(depth, &|lists| {
            let lengths = (0..lists.len()).map(|row| flags[lists.row(row)].iter().map(|&flag| usize::from(flag)).sum());
            Ok(Column::list(offsets_of(lengths), lists.inner().pick(&indices_where(flags))))
        })
    });
    Ok(kept.keeping_markers())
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

    let wrapped = list.map_lists(Type { shape: Some(dims), ..list.ty.clone() }, depth, move |lists| {
        let (offsets, cells) = (lists.offsets(), Cells::new(lists, &constants));
        let moved = offsets.iter().zip(0..).map(|(offset, row)| offset + row * constants.len() as u32);
        Ok(Column::level(size, moved.collect(), cells.column(wrap_cells(&offsets, &cells, split))))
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
