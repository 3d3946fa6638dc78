//! Stateless steps that change what a row is: splitting batches, fitting a queue's fields, and adding keys.

use std::io::Write;

use super::Step;
use crate::column::boxed::{nest, unnest};
use crate::column::{Chunk, Column, DType, Field, Kind, Origin, StringsBuilder, Type, find_field, offsets_of};
use crate::error::{Error, Fault, Result};
use crate::expr::Provenance;
use crate::plan::Schema;
use crate::{ensure, error, wire};

fn row_of(batch: &Field) -> Result<Field> {
    let Some((_, dims)) = batch.ty.dims()?.split_first() else {
        return Err(error!(InvalidArgument, "a scalar has no first axis to split"));
    };
    let first = batch.axes.as_ref().map(|axes| axes[0].name.as_str());
    ensure!(
        first.is_none_or(|name| name == "batch"),
        "the first axis must be \"batch\", found \"{}\"",
        first.unwrap_or("")
    );
    let kind = if batch.ty.kind == Kind::Ragged && dims.len() == 1 { Kind::Dense } else { batch.ty.kind };
    let ty = Type { dtype: batch.ty.dtype, kind, shape: Some(dims.to_vec()) };
    Ok(Field { name: batch.name.clone(), ty, axes: batch.axes.as_ref().map(|axes| axes[1..].to_vec()) })
}

/// A level whose items are the rows of each batch.
fn split_batches(batches: &Column, batch: &Type, row: &Type) -> Column {
    let dims = batch.shape.as_deref().unwrap_or_default();
    if batch.kind != Kind::Sparse {
        let nested = nest(batches, dims);
        return if row.is_boxed() { nested.with_items(unnest(nested.inner(), dims.len() - 1)) } else { nested };
    }
    let (mut counts, mut shapes, mut indices, mut order) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for batch in 0..batches.len() {
        let (shape, first_row, first_value) = (batches.shape_of(batch), counts.len(), batches.inner().row(batch).start);
        counts.resize(first_row + shape[0] as usize, 0);
        shapes.extend(shape[1..].repeat(shape[0] as usize));
        let mut entries: Vec<_> = batches.indices_of(batch).chunks_exact(dims.len()).zip(first_value..).collect();
        if !entries.is_sorted_by_key(|(index, _)| index[0]) {
            entries.sort_unstable_by_key(|&(index, value)| (index[0], value));
        }
        for (index, value) in entries {
            counts[first_row + index[0] as usize] += 1;
            indices.extend(&index[1..]);
            order.push(value..value + 1);
        }
    }
    let rows = Column::sparse(batches.leaf().select(order), &counts, shapes, indices, dims.len() - 1);
    Column::list(offsets_of((0..batches.len()).map(|batch| batches.shape_of(batch)[0] as usize)), rows)
}

/// One origin for each row of `level`'s items: its own if it was batched here, and otherwise its batch's.
fn split_origins(origins: &Column, level: &Column) -> Column {
    let (all, mut out) = (origins.values::<u64>(), Vec::with_capacity(level.inner().len()));
    for batch in 0..level.len() {
        let (own, rows) = (&all[origins.leaf_range(batch..batch + 1)], level.row(batch).len());
        out.extend((0..rows).map(|row| own[row * own.len() / rows]));
    }
    Column::numbers(DType::Int64, out)
}

fn blame(chunk: &Chunk, row: usize, error: Error) -> Fault {
    chunk.origins[0].blame(row, error).at_index(row)
}

impl Step {
    pub fn unbatch(input: &Schema) -> Result<(Self, Schema)> {
        let rows = input
            .fields
            .iter()
            .map(|field| row_of(field).map_err(|error| error.during("unbatch").in_field(&field.name)));
        let output = Schema { fields: rows.collect::<Result<_>>()?, ..input.clone() };
        let (batches, rows) = (input.fields.clone(), output.fields.clone());
        let step = Self::new(move |chunk, _| {
            let levels: Vec<_> =
                (0..rows.len()).map(|at| split_batches(&chunk.fields[at], &batches[at].ty, &rows[at].ty)).collect();
            for (level, field) in levels.iter().zip(&rows) {
                if let Some(row) = (0..chunk.rows).find(|&row| level.row(row) != levels[0].row(row)) {
                    let (expected, found) = (levels[0].row(row).len(), level.row(row).len());
                    let error = error!(
                        InvalidArgument,
                        "unbatch: expected {expected} rows as in the first field, found {found}"
                    );
                    return Err(blame(chunk, row, error.in_field(&field.name)));
                }
            }
            Ok(Chunk {
                rows: levels[0].inner().len(),
                fields: levels.iter().map(|level| level.inner().clone()).collect(),
                origins: chunk.origins.iter().map(|origins| split_origins(origins, &levels[0])).collect(),
            })
        });
        Ok((step, output))
    }

    /// Gives rows the fields of the queue or dataset that they go to, checking each shape that the types leave open.
    pub fn conform(input: &Schema, target: &[Field]) -> Result<(Self, Schema)> {
        let mut sources = Vec::new();
        input.fields.iter().try_for_each(|field| {
            find_field(target, &field.name).map(drop).map_err(|error| error.during("the queue"))
        })?;
        for field in target {
            let index = find_field(&input.fields, &field.name).map_err(|error| error.during("the dataset"))?;
            let (given, wanted) = (&input.fields[index].ty, &field.ty);
            if !given.may_fit(wanted) {
                return Err(error!(InvalidArgument, "the queue expects {wanted}, but the dataset gives {given}")
                    .in_field(&field.name));
            }
            sources.push((index, input.fields[index].clone(), field.clone()));
        }
        let step = Self::new(move |chunk, _| {
            let fields = sources.iter().map(|(index, given, wanted)| {
                let (column, mut parcel) = (chunk.fields[*index].clone(), Vec::new());
                if given.ty == wanted.ty {
                    return Ok(column);
                }
                let alone = Chunk { rows: chunk.rows, fields: vec![column], origins: Vec::new() };
                wire::write_elements(std::slice::from_ref(given), &alone, 0..chunk.rows, &mut parcel);
                match wire::open(std::slice::from_ref(wanted), parcel.into()) {
                    (mut rows, None) => Ok(rows.fields.remove(0)),
                    (rows, Some(mut error)) => {
                        error.0.position = None;
                        Err(blame(chunk, rows.rows, error))
                    }
                }
            });
            Ok(Chunk { rows: chunk.rows, fields: fields.collect::<Result<_, _>>()?, origins: chunk.origins.clone() })
        });
        Ok((step, Schema { readers: input.readers, ..Schema::read(target.to_vec())? }))
    }

    /// Leaves each row one origin, so that rows of different pipelines can share a chunk.
    pub fn one_origin() -> Self {
        Self::new(|chunk, _| {
            Ok(Chunk {
                rows: chunk.rows,
                fields: chunk.fields.clone(),
                origins: vec![Origin::firsts(&chunk.origins[0])],
            })
        })
    }

    /// Adds a field of "name:position". `inputs` has each input's name and first position, from `first_input` on.
    pub fn keys(input: &Schema, name: &str, inputs: &[(String, u32)], first_input: u32) -> Result<(Self, Schema)> {
        ensure!(find_field(&input.fields, name).is_err(), "withKeys: there is a field \"{name}\" already");
        let (mut output, inputs) = (input.clone(), inputs.to_vec());
        output.fields.push(Field::new(name, Type::scalar(DType::String)));
        output.provenance.push(Provenance::default());
        let step = Self::new(move |chunk, _| {
            let (mut keyed, mut keys, origins) = (chunk.clone(), StringsBuilder::default(), &chunk.origins[0]);
            for row in 0..chunk.rows {
                let origin = Origin(origins.values()[origins.leaf_range(row..row + 1).start]);
                let (source, first) = &inputs[(origin.input() - first_input) as usize];
                keys.push_with(|out| write!(out, "{source}:{}", origin.position() + u64::from(*first)))
                    .expect("a Vec accepts any write");
            }
            keyed.fields.push(Column::Strings(keys.finish()));
            Ok(keyed)
        });
        Ok((step, output))
    }
}
