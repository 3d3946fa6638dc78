//! Stateless steps. Each turns a chunk into a chunk, so any thread may run it.

use std::rc::Rc;

use crate::column::collate::Collation;
use crate::column::{Chunk, DType, Field, Type, find_field, runs_where};
use crate::ensure;
use crate::error::{Error, Fault, Result};
use crate::expr::{Frame, Program, Value};
use crate::plan::{BatchStyle, Schema};
use crate::table::Tables;

/// Rows, and the error that follows them.
pub type Outcome = (Chunk, Option<Error>);

#[derive(Clone)]
pub enum Step {
    Map(Vec<(String, Value)>),
    Filter(Value),
    /// For each field: its name, its reader and how to collate it.
    Collate(Vec<(String, usize, Collation)>),
}

impl Step {
    pub fn map(program: &Program, input: &Schema, tables: Tables) -> Result<(Self, Schema)> {
        let (values, schema) = program.compile(input, tables)?;
        Ok((Self::Map(schema.fields.iter().map(|field| field.name.clone()).zip(values).collect()), schema))
    }

    pub fn filter(program: &Program, input: &Schema, tables: Tables) -> Result<Self> {
        let unnamed = |mut error: Error| {
            error.0.field.take_if(|name| name.is_empty());
            error.during("filter")
        };
        let keep = program.compile(input, tables).map_err(unnamed)?.0.remove(0);
        ensure!(keep.ty == Type::scalar(DType::Bool), "filter: expected one bool for each row, found {}", keep.ty);
        Ok(Self::Filter(keep))
    }

    /// The step that follows grouping.
    pub fn collate(style: &BatchStyle, rows: &Schema) -> Result<(Self, Schema)> {
        fn named<'a, T>(options: &'a [(String, T)], field: &Field) -> Option<&'a T> {
            options.iter().find(|(name, _)| *name == field.name).map(|(_, option)| option)
        }
        if let BatchStyle::Padded { shapes, values } = style {
            for name in shapes.iter().map(|(name, _)| name).chain(values.iter().map(|(name, _)| name)) {
                find_field(&rows.fields, name).map_err(|error| error.during("paddedBatch"))?;
            }
        }
        let (mut batches, mut collations) = (rows.clone(), Vec::new());
        for (field, provenance) in batches.fields.iter_mut().zip(&mut batches.provenance) {
            let (operation, collation) = match style {
                BatchStyle::Stacked => ("batch", Collation::stack(&field.ty)),
                BatchStyle::Ragged => ("raggedBatch", Collation::ragged(&field.ty)),
                BatchStyle::Padded { shapes, values } => {
                    let value = named(values, field);
                    provenance.markers.extend(value.filter(|_| field.ty.dtype.is_text()).cloned());
                    ("paddedBatch", Collation::pad(&field.ty, named(shapes, field).map(Vec::as_slice), value))
                }
            };
            let collation = collation.map_err(|error| error.during(operation).in_field(&field.name))?;
            field.ty = collation.batch.clone();
            collations.push((field.name.clone(), provenance.reader.unwrap_or(0), collation));
        }
        Ok((Self::Collate(collations), batches))
    }

    pub fn is_collation(&self) -> bool {
        matches!(self, Self::Collate(_))
    }

    /// Gives the first error in row order, and the result for the rows before it.
    pub fn run(&self, mut chunk: Chunk) -> Outcome {
        let mut error = None;
        // Columns run one after another, so the fault found first need not be in the first bad row.
        while chunk.rows > 0 {
            match self.try_run(&chunk) {
                Ok(result) => return (result, error),
                Err(fault) => (chunk, error) = (chunk.slice(0..fault.index.min(chunk.rows - 1)), Some(fault.error)),
            }
        }
        (Chunk::default(), error)
    }

    fn try_run(&self, chunk: &Chunk) -> Result<Chunk, Fault> {
        let frame = Frame::new(chunk);
        let in_field = |fault: Fault, name| fault.error.in_field(name).at_index(fault.index);
        let fields: Result<_, _> = match self {
            Self::Filter(keep) => {
                let keep = frame.output(keep)?;
                let flags = keep.values::<u8>();
                return Ok(chunk.select(&runs_where(chunk.rows, |row| flags[row] != 0)));
            }
            Self::Map(outputs) => {
                outputs.iter().map(|(name, value)| frame.output(value).map_err(|fault| in_field(fault, name))).collect()
            }
            Self::Collate(collations) => {
                let fields = collations.iter().zip(&chunk.fields).map(|((name, reader, collation), groups)| {
                    collation.apply(groups).map_err(|Fault { index, mut error }| {
                        if let Some(origins) = chunk.origins.get(*reader) {
                            error = origins.inner().blame(index, error);
                        }
                        error.in_field(name).at_index(groups.row_of_item(index))
                    })
                });
                fields.collect()
            }
        };
        Ok(Chunk { rows: chunk.rows, fields: fields?, origins: chunk.origins.clone() })
    }
}

/// Steps that run back to back on one thread.
#[derive(Clone)]
pub struct Segment {
    pub index: u32,
    steps: Rc<[Step]>,
}

impl Segment {
    pub fn new(index: u32, steps: Vec<Step>) -> Self {
        Self { index, steps: steps.into() }
    }

    pub fn run(&self, chunk: Chunk) -> Outcome {
        // A later step sees only the rows before an earlier step's error, so its own error comes first.
        self.steps.iter().fold((chunk, None), |(chunk, earlier), step| {
            let (chunk, error) = step.run(chunk);
            (chunk, error.or(earlier))
        })
    }
}
