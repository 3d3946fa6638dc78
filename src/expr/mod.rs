//! Expressions: what a `map` or `filter` callback recorded, checked once and then run a column at a time.
//!
//! Each operation is one function that checks its arguments' types and returns a [`Value`] with its kernel.

mod addon;
mod arithmetic;
mod broadcast;
mod combine;
mod encode;
mod eval;
mod list;
mod logic;
mod lookup;
mod numeric;
mod random;
mod reduce;
mod shape;
mod text;
mod value;

use serde::Deserialize;

use crate::addon::Job;
use crate::column::{Column, DType, Dim, Field, Scalar, find_field};
use crate::engine::Meters;
use crate::ensure;
use crate::error::Result;
use crate::format::Parsing;
use crate::plan::Schema;
use crate::random::Seed;
use crate::table::Tables;
pub use eval::Frame;
pub use logic::Comparison;
pub use random::Distribution;
pub use shape::transposed_indices;
pub use value::{Provenance, Value};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum Op {
    Field(String),
    /// Without a dtype, it takes that of the operand that it meets.
    Constant(Scalar, Option<DType>),
    /// The values, the shape and the dtype.
    Tensor(Vec<Scalar>, Vec<u32>, DType),
    Text(text::TextOp),
    /// Gives several results, for `Part` to choose from.
    Parse(Parsing),
    /// Likewise.
    AddOn(Job),
    Part(u32),
    Lookup(u32),
    Prepend(Scalar),
    Append(Scalar),
    /// The table, and the word for an id that it lacks.
    Words(u32, String),
    HashBucket(Scalar, DType),
    At {
        index: i32,
        axis: i32,
    },
    Slice {
        start: i32,
        end: Option<i32>,
        axis: i32,
    },
    Reverse {
        axis: i32,
    },
    Mask,
    Concat {
        axis: i32,
    },
    Stack {
        axis: i32,
    },
    Reshape(Vec<Dim>),
    Transpose(Option<Vec<u32>>),
    PadTo(Vec<Dim>, Option<Scalar>),
    ToDense(Option<Scalar>),
    ToSparse,
    /// With the axis, if it is not all of them.
    Reduce(reduce::Reduction, Option<i32>),
    /// With the length of each vector.
    Encode(encode::Encoding, u32, DType),
    Binary(arithmetic::Binary),
    Unary(arithmetic::Unary),
    Cast(DType),
    Compare(Comparison),
    And,
    Or,
    Not,
    Where,
    RowIndex,
    Random {
        distribution: Distribution,
        shape: Vec<u32>,
        seed: Option<u64>,
    },
    Chance {
        seed: Option<u64>,
    },
}

/// What a program is compiled against.
pub struct Scope<'a> {
    pub input: &'a Schema,
    pub tables: Tables<'a>,
    /// Names each random expression, given the user's seed for it.
    pub seeds: Box<dyn FnMut(Option<u64>) -> Seed + 'a>,
    pub meters: &'a mut Meters,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Node {
    /// The name of the method that the user called, for messages.
    pub name: String,
    pub op: Op,
    /// Earlier nodes.
    pub inputs: Vec<u32>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Program {
    pub nodes: Vec<Node>,
    /// Each result's name and node. Nodes come in the order in which the results need them.
    pub outputs: Vec<(String, u32)>,
}

impl Program {
    /// Whether a result depends on its row's place in the stream.
    pub fn is_positional(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node.op, Op::Random { .. } | Op::Chance { .. } | Op::RowIndex))
    }

    pub fn calls_add_on(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node.op, Op::AddOn(_)))
    }

    /// The value of each output, and the schema that they form.
    pub fn compile(&self, mut scope: Scope) -> Result<(Vec<Value>, Schema)> {
        ensure!(!self.outputs.is_empty(), "the callback returned no fields");
        let (mut values, mut last_field) = (Vec::<Value>::new(), 0);
        let (mut outputs, mut schema) = (Vec::new(), Schema { readers: scope.input.readers, ..Schema::default() });
        for (name, last) in &self.outputs {
            for node in self.nodes.iter().take(*last as usize + 1).skip(values.len()) {
                let args: Vec<_> = node.inputs.iter().map(|&input| values[input as usize].clone()).collect();
                let value = node
                    .compile(&args, &mut scope, &mut last_field)
                    .map_err(|error| error.during(&node.name).in_field(name))?;
                values.push(value.named(&node.name));
            }
            let output = &values[*last as usize];
            output.ty.check().map_err(|error| error.in_field(name))?;
            schema.fields.push(Field { name: name.clone(), ty: output.ty.clone(), axes: output.labels.clone() });
            schema.provenance.push(output.provenance.clone());
            outputs.push(output.clone());
        }
        Ok((outputs, schema))
    }
}

impl Node {
    fn compile(
        &self,
        args: &[Value],
        Scope { input, tables, seeds, meters }: &mut Scope,
        last_field: &mut usize,
    ) -> Result<Value> {
        match &self.op {
            Op::Field(name) => {
                // Fields are mostly read in order, so with thousands of them the search starts at the last one found.
                let near = input.fields[*last_field..]
                    .iter()
                    .position(|field| field.name == *name)
                    .map(|ahead| *last_field + ahead);
                *last_field = near.map_or_else(|| find_field(&input.fields, name), Ok)?;
                Ok(Value::field(input, *last_field))
            }
            Op::Constant(scalar, Some(dtype)) => Value::constant(scalar, *dtype),
            Op::Constant(scalar, None) => Value::literal(scalar),
            Op::Tensor(values, shape, dtype) => Value::tensor(values, shape, *dtype),
            Op::Text(op) => text::apply(&args[0], op),
            Op::Parse(parsing) => {
                args[0].require_text()?;
                ensure!(
                    args[0].ty.dtype == DType::String || !parsing.is_text(),
                    "expected strings, found bytes; cast them"
                );
                ensure!(args[0].ty.is_scalar(), "expected one record for each row, found {}", args[0].ty);
                let (parts, parser) = parsing.compile()?;
                let parsed =
                    Value::call(args[0].ty.clone(), &[&args[0]], move |inputs| parser(inputs).map(Column::Tuple));
                Ok(parsed.edit(|new| new.parts = parts))
            }
            Op::AddOn(job) => addon::call(job, args),
            &Op::Part(index) => {
                let part = move |inputs: &[Column]| Ok(inputs[0].parts()[index as usize].clone());
                Ok(Value::call(args[0].parts[index as usize].ty.clone(), &[&args[0]], part))
            }
            Op::Lookup(table) => lookup::lookup(&args[0], &tables(*table), meters.add(&format!("#{table}"))),
            Op::Prepend(scalar) => list::wrap(&args[0], std::slice::from_ref(scalar), &[]),
            Op::Append(scalar) => list::wrap(&args[0], &[], std::slice::from_ref(scalar)),
            Op::Words(table, unknown) => lookup::words(&args[0], &tables(*table), unknown),
            Op::HashBucket(count, dtype) => {
                lookup::hash_bucket(&args[0], count.to_column(DType::Int64)?.bits() as i64, *dtype)
            }
            &Op::At { index, axis } => list::at(&args[0], index, axis),
            &Op::Slice { start, end, axis } => list::slice(&args[0], start, end, axis),
            &Op::Reverse { axis } => list::reverse(&args[0], axis),
            Op::Mask => list::mask(&args[0], &args[1]),
            &Op::Concat { axis } => combine::concat(args, axis),
            &Op::Stack { axis } => combine::stack(args, axis),
            Op::Reshape(dims) => shape::reshape(&args[0], dims),
            Op::Transpose(order) => shape::transpose(&args[0], order.as_deref()),
            Op::PadTo(dims, value) => shape::pad_to(&args[0], dims, value.as_ref()),
            Op::ToDense(default) => shape::to_dense(&args[0], default.as_ref()),
            Op::ToSparse => shape::to_sparse(&args[0]),
            Op::Reduce(reduction, axis) => reduce::reduce(&args[0], reduction, *axis),
            &Op::Encode(encoding, depth, dtype) => encode::encode(&args[0], encoding, depth, dtype),
            &Op::Binary(op) => arithmetic::binary(&args[0], &args[1], op),
            &Op::Unary(op) => arithmetic::unary(&args[0], op),
            Op::Cast(dtype) => numeric::cast(&args[0], *dtype),
            Op::Compare(comparison) => logic::compare(&args[0], &args[1], *comparison),
            Op::And => logic::combine(&args[0], &args[1], |a, b| a & b),
            Op::Or => logic::combine(&args[0], &args[1], |a, b| a | b),
            Op::Not => logic::not(&args[0]),
            Op::Random { distribution, shape, seed } => random::random(*distribution, shape, seeds(*seed)),
            Op::Chance { seed } => random::chance(&args[0], seeds(*seed)),
            Op::RowIndex => Ok(random::row_index()),
            Op::Where => logic::choose(&args[0], &args[1], &args[2]),
        }
    }
}
