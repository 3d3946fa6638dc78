//! Stateless steps. Each turns a chunk into a chunk, so any thread may run it.

use std::cell::Cell;
use std::rc::Rc;

use crate::column::collate::Collation;
use crate::column::{Chunk, DType, Field, Kind, Type, find_field, runs_where};
use crate::engine::{Cost, Meter, Tally};
use crate::ensure;
use crate::error::{Error, Fault, Result};
use crate::expr::{Frame, Program, Scope};
use crate::format::Parser;
use crate::plan::{BatchStyle, Schema};
use crate::random::Luck;

/// Rows, and the error that follows them.
pub type Outcome = (Chunk, Option<Error>);

type Work = dyn Fn(&Chunk, Luck) -> Result<Chunk, Fault>;

#[derive(Clone)]
pub struct Step {
    work: Rc<Work>,
    /// It makes batch tensors of groups, one for one, and so may run after stages that only move rows.
    pub is_collation: bool,
    /// It calls an add-on, which is slow and may enlarge its rows without bound.
    is_heavy: bool,
    /// The least that a row of its results takes.
    row_bytes: usize,
    packs_rows: bool,
    meter: Option<Meter>,
}

impl Step {
    /// A fault from `work` has the index of a row of its input.
    pub fn new(work: impl Fn(&Chunk, Luck) -> Result<Chunk, Fault> + 'static) -> Self {
        Self { work: Rc::new(work), is_collation: false, is_heavy: false, row_bytes: 0, packs_rows: false, meter: None }
    }

    /// Says what it gives, and where to count it.
    pub fn giving(self, schema: &Schema, meter: Option<Meter>) -> Self {
        let least = |Field { ty, .. }: &Field| {
            ty.shape
                .iter()
                .flatten()
                .fold(ty.dtype.width(), |bytes, dim| bytes.saturating_mul(dim.unwrap_or(1) as usize))
        };
        let dense = schema.fields.iter().filter(|field| field.ty.kind == Kind::Dense);
        Self { row_bytes: dense.map(least).fold(0, usize::saturating_add), meter, ..self }
    }

    pub fn parse(parser: Parser) -> Self {
        Self::new(move |chunk, _| {
            let fields = parser(&chunk.fields)
                .map_err(|fault| chunk.origins[0].blame(fault.index, fault.error).at_index(fault.index))?;
            Ok(Chunk { rows: chunk.rows, fields, origins: chunk.origins.clone() })
        })
    }

    pub fn map(program: &Program, scope: Scope) -> Result<(Self, Schema)> {
        let (values, schema) = program.compile(scope)?;
        let outputs: Vec<_> = schema.fields.iter().map(|field| field.name.clone()).zip(values).collect();
        let step = Self::new(move |chunk, luck| {
            let frame = Frame::new(chunk, luck);
            let fields = outputs.iter().map(|(name, value)| {
                frame.output(value).map_err(|fault| fault.error.in_field(name).at_index(fault.index))
            });
            Ok(Chunk { rows: chunk.rows, fields: fields.collect::<Result<_, _>>()?, origins: chunk.origins.clone() })
        });
        Ok((Self { is_heavy: program.calls_add_on(), ..step }, schema))
    }

    /// Gives one field, which says whether the program holds for each row.
    pub fn condition(program: &Program, scope: Scope) -> Result<Self> {
        let unnamed = |mut error: Error| {
            error.0.field.take_if(|name| name.is_empty());
            error
        };
        let holds = program.compile(scope).map_err(unnamed)?.0.remove(0);
        ensure!(holds.ty == Type::scalar(DType::Bool), "expected one bool for each row, found {}", holds.ty);
        Ok(Self::new(move |chunk, luck| {
            Ok(Chunk { rows: chunk.rows, fields: vec![Frame::new(chunk, luck).output(&holds)?], origins: Vec::new() })
        }))
    }

    pub fn filter(program: &Program, scope: Scope) -> Result<Self> {
        let keep = Self::condition(program, scope).map_err(|error| error.during("filter"))?.work;
        let step = Self::new(move |chunk, luck| {
            let keep = keep(chunk, luck)?;
            let flags = keep.fields[0].values::<u8>();
            Ok(chunk.select(&runs_where(chunk.rows, |row| flags[row] != 0)))
        });
        Ok(Self { is_heavy: program.calls_add_on(), ..step })
    }

    /// The step that follows grouping.
    pub fn collate(style: &BatchStyle, rows: &Schema) -> Result<(Self, Schema)> {
        fn named<'a, T>(options: &'a [(String, T)], field: &Field) -> Option<&'a T> {
            options.iter().find(|(name, _)| *name == field.name).map(|(_, option)| option)
        }
        if let BatchStyle::Padded { shapes, values, .. } = style {
            for name in shapes.iter().map(|(name, _)| name).chain(values.iter().map(|(name, _)| name)) {
                find_field(&rows.fields, name).map_err(|error| error.during("paddedBatch"))?;
            }
        }
        let (mut batches, mut collations) = (rows.clone(), Vec::new());
        for (field, provenance) in batches.fields.iter_mut().zip(&mut batches.provenance) {
            let (operation, collation) = match style {
                BatchStyle::Stacked => ("batch", Collation::stack(&field.ty)),
                BatchStyle::Ragged => ("raggedBatch", Collation::ragged(&field.ty)),
                BatchStyle::Padded { shapes, values, sizes } => {
                    let value = named(values, field);
                    provenance.markers.extend(value.filter(|_| field.ty.dtype.is_text()).cloned());
                    let mut padding = Collation::pad(&field.ty, named(shapes, field).map(Vec::as_slice), value);
                    padding.iter_mut().for_each(|padding| padding.sizes.clone_from(sizes));
                    ("paddedBatch", padding)
                }
            };
            let batched = collation.and_then(|collation| Ok((field.batched(collation.batch.clone())?, collation)));
            let (batched, collation) = batched.map_err(|error| error.during(operation).in_field(&field.name))?;
            collations.push((field.name.clone(), provenance.reader.unwrap_or(0), collation));
            *field = batched;
        }
        let step = Self::new(move |chunk, _| {
            let fields = collations.iter().zip(&chunk.fields).map(|((name, reader, collation), groups)| {
                collation.apply(groups).map_err(|Fault { index, error }| {
                    chunk.origins[*reader]
                        .inner()
                        .blame(index, error.in_field(name))
                        .at_index(groups.row_of_item(index))
                })
            });
            Ok(Chunk { rows: chunk.rows, fields: fields.collect::<Result<_, _>>()?, origins: chunk.origins.clone() })
        });
        Ok((Self { is_collation: true, ..step }, batches))
    }

    /// Gives the first error in row order, and the result for the rows before it.
    pub fn run(&self, mut chunk: Chunk, luck: Luck) -> Outcome {
        let mut error = None;
        // Columns run one after another, so the fault found first need not be in the first bad row.
        while chunk.rows > 0 {
            match (self.work)(&chunk, luck) {
                Ok(result) => return (result, error),
                Err(fault) => (chunk, error) = (chunk.slice(0..fault.index.min(chunk.rows - 1)), Some(fault.error)),
            }
        }
        (Chunk::default(), error)
    }

    fn run_metered(&self, chunk: Chunk, luck: Luck, now_ms: &dyn Fn() -> f64) -> Outcome {
        let Some(meter) = &self.meter else { return self.run(chunk, luck) };
        let started_ms = now_ms();
        let (chunk, error) = self.run(chunk, luck);
        let rows = if self.packs_rows { super::skip::packed_rows(&chunk) } else { chunk.rows };
        meter.add(Tally {
            rows: rows as f64,
            bytes: chunk.field_bytes() as f64,
            busy_ms: now_ms() - started_ms,
            ..Tally::default()
        });
        (chunk, error)
    }

    /// A step that does `work` instead, which gives all its rows packed into one.
    pub(super) fn packing(&self, work: impl Fn(&Chunk, Luck) -> Result<Chunk, Fault> + 'static) -> Self {
        Self { work: Rc::new(work), packs_rows: true, ..self.clone() }
    }
}

/// Steps that run back to back on one thread. Only the first may draw random numbers, as only it knows its rows' places.
#[derive(Clone)]
pub struct Segment {
    pub index: u32,
    steps: Rc<[Step]>,
    /// What to expect of a row's result before any has been seen.
    pub row_bytes: usize,
    pub cost: Rc<Cell<Cost>>,
}

impl Segment {
    pub fn new(index: u32, steps: Vec<Step>) -> Self {
        let is_heavy = steps.iter().any(|step| step.is_heavy);
        let row_bytes = if is_heavy { usize::MAX } else { steps.iter().map(|step| step.row_bytes).max().unwrap_or(0) };
        Self { index, steps: steps.into(), row_bytes, cost: Rc::new(Cost::new(is_heavy).into()) }
    }

    pub fn run(&self, chunk: Chunk, luck: Luck, now_ms: &dyn Fn() -> f64) -> Outcome {
        // A later step sees only the rows before an earlier step's error, so its own error comes first.
        self.steps.iter().fold((chunk, None), |(chunk, earlier), step| {
            let (chunk, error) = step.run_metered(chunk, luck, now_ms);
            (chunk, error.or(earlier))
        })
    }
}
