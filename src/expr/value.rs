//! A checked expression: its type, and how to compute it.

use std::cell::OnceCell;
use std::ops::Deref;
use std::rc::Rc;

use crate::column::{AxisLabel, Column, DType, Dim, Field, Kind, Scalar, Type};
use crate::ensure;
use crate::error::{Fault, Result};
use crate::plan::Schema;
use crate::random::Luck;

/// What is known about a value besides its type.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    /// Which zipped reader it derives from, and so which file an error in it names.
    pub reader: Option<usize>,
    /// Literal words put into it, which any table that looks it up must have.
    pub markers: Vec<Scalar>,
}

/// Computes a column from its inputs' columns. Dense columns are all in the nested layout here.
pub type Kernel = Box<dyn Fn(&[Column]) -> Result<Column, Fault>>;

pub type Draw = dyn Fn(Luck, usize) -> Result<Column, Fault>;

pub enum Rule {
    Field(usize),
    /// A column of one value, and the literal if it may still take another dtype.
    Constant(Column, Option<Scalar>),
    Kernel(Kernel),
    /// Draws for this many rows of a whole chunk.
    Random(Box<Draw>),
    /// The inputs are a condition and two branches, each computed only for its own rows.
    Branch,
}

pub struct Definition {
    pub ty: Type,
    pub provenance: Provenance,
    /// If the column is a tuple of an operation's several results, what each is.
    pub parts: Vec<Field>,
    pub labels: Option<Vec<AxisLabel>>,
    pub inputs: Vec<Value>,
    pub rule: Rule,
    /// If this is its one input with constants before and after it, those constants.
    pub wrapping: Option<[Vec<Scalar>; 2]>,
    name: OnceCell<String>,
}

#[derive(Clone)]
pub struct Value(Rc<Definition>);

impl Deref for Value {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &self.0
    }
}

impl Value {
    pub fn new(ty: Type, inputs: &[&Value], rule: Rule) -> Self {
        let provenance =
            Provenance { reader: inputs.iter().find_map(|input| input.provenance.reader), markers: Vec::new() };
        let inputs = inputs.iter().map(|&input| input.clone()).collect();
        Self(Rc::new(Definition {
            ty,
            provenance,
            parts: Vec::new(),
            labels: None,
            inputs,
            rule,
            wrapping: None,
            name: OnceCell::new(),
        }))
    }

    pub fn field(schema: &Schema, index: usize) -> Self {
        let value = Self::new(schema.fields[index].ty.clone(), &[], Rule::Field(index));
        value.edit(|new| {
            (new.provenance, new.labels) = (schema.provenance[index].clone(), schema.fields[index].axes.clone())
        })
    }

    pub fn constant(scalar: &Scalar, dtype: DType) -> Result<Self> {
        Ok(Self::new(Type::scalar(dtype), &[], Rule::Constant(scalar.to_column(dtype)?, None)))
    }

    pub fn tensor(values: &[Scalar], shape: &[u32], dtype: DType) -> Result<Self> {
        let ty = Type::dense(dtype, shape.iter().copied().map(Some).collect());
        Ok(Self::new(ty, &[], Rule::Constant(Column::dense(1, shape, Scalar::column_of(values, dtype)?), None)))
    }

    /// A literal word that is put among others must be in any table that looks them up.
    pub fn into_marker(self) -> Self {
        match &self.rule {
            Rule::Constant(column, Some(word)) if self.ty.dtype.is_text() => {
                Self::new(self.ty.clone(), &[], Rule::Constant(column.clone(), None))
                    .edit(|new| new.provenance.markers.push(word.clone()))
            }
            _ => self,
        }
    }

    pub fn literal(scalar: &Scalar) -> Result<Self> {
        Self::adopt(scalar, scalar.natural_dtype())
    }

    fn adopt(scalar: &Scalar, dtype: DType) -> Result<Self> {
        Ok(Self::new(Type::scalar(dtype), &[], Rule::Constant(scalar.to_column(dtype)?, Some(scalar.clone()))))
    }

    /// A fault from `kernel` has the index of a row.
    pub fn call(ty: Type, inputs: &[&Value], kernel: impl Fn(&[Column]) -> Result<Column, Fault> + 'static) -> Self {
        Self::new(ty, inputs, Rule::Kernel(Box::new(kernel)))
    }

    /// Replaces the flat values and keeps the structure. A fault from `kernel` has the index of a value.
    pub fn map_values(&self, ty: Type, kernel: impl Fn(&Column) -> Result<Column, Fault> + 'static) -> Self {
        Self::call(ty, &[self], move |inputs| inputs[0].map_leaf(&kernel)).keeping_labels()
    }

    /// Changes a value that was just made.
    pub fn edit(mut self, change: impl FnOnce(&mut Definition)) -> Self {
        change(Rc::get_mut(&mut self.0).expect("the value is not shared yet"));
        self
    }

    /// For an operation that only moves its inputs' words about: their markers stay markers.
    pub fn keeping_markers(self) -> Self {
        self.edit(|new| {
            new.provenance.markers.extend(new.inputs.iter().flat_map(|input| input.provenance.markers.iter().cloned()));
        })
    }

    /// For an elementwise operation: it has the axis labels of an input of its shape.
    pub fn keeping_labels(self) -> Self {
        self.edit(|new| {
            new.labels =
                new.inputs.iter().filter(|input| input.ty.shape == new.ty.shape).find_map(|input| input.labels.clone())
        })
    }

    pub fn named(self, name: &str) -> Self {
        self.name.get_or_init(|| name.to_owned());
        self
    }

    pub fn name(&self) -> Option<&str> {
        self.name.get().map(String::as_str)
    }

    pub fn id(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }

    pub fn require(&self, what: &str, holds: impl Fn(DType) -> bool) -> Result<()> {
        ensure!(holds(self.ty.dtype), "expected {what}, found {}", self.ty);
        Ok(())
    }

    pub fn require_text(&self) -> Result<()> {
        self.require("strings", DType::is_text)
    }

    /// The axes of a value whose column is nested.
    pub fn axes(&self) -> Result<&[Dim]> {
        ensure!(self.ty.kind != Kind::Sparse, "expected a dense or ragged tensor, found {}", self.ty);
        self.ty.dims()
    }

    /// Gives two values one dtype: a literal takes the other's.
    pub fn unify(a: &Value, b: &Value) -> Result<(Value, Value)> {
        match (&a.rule, &b.rule) {
            _ if a.ty.dtype == b.ty.dtype => Ok((a.clone(), b.clone())),
            (_, Rule::Constant(_, Some(scalar))) => Ok((a.clone(), Self::adopt(scalar, a.ty.dtype)?)),
            (Rule::Constant(_, Some(scalar)), _) => Ok((Self::adopt(scalar, b.ty.dtype)?, b.clone())),
            _ => Err(crate::error!(InvalidArgument, "the dtypes {} and {} differ; cast one", a.ty.dtype, b.ty.dtype)),
        }
    }
}
