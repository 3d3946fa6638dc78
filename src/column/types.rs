//! What a field holds: its dtype, kind and shape. These are fixed when a plan is checked.

use std::fmt::{self, Display};

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::{ensure, error};

/// The most axes that a tensor may have.
pub const MAX_RANK: usize = 32;

/// The order is part of the wire format; `js/tensor/dtype.ts` lists the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum DType {
    Float32,
    Float64,
    Int8,
    Int16,
    Int32,
    Int64,
    Uint8,
    Uint16,
    Bool,
    String,
    Bytes,
}

impl DType {
    pub const ALL: [Self; 11] = {
        use DType::*;
        [Float32, Float64, Int8, Int16, Int32, Int64, Uint8, Uint16, Bool, String, Bytes]
    };

    /// Bytes in one value, or in one unit of a string.
    pub fn width(self) -> usize {
        [4, 8, 1, 2, 4, 8, 1, 2, 1, 1, 1][self as usize]
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::String | Self::Bytes)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float32 | Self::Float64)
    }

    pub fn is_integer(self) -> bool {
        !self.is_text() && !self.is_float() && self != Self::Bool
    }
}

impl Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names =
            ["float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16", "bool", "string", "bytes"];
        f.write_str(names[*self as usize])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum Kind {
    /// Each element is rectangular, though elements may differ in size.
    Dense,
    Ragged,
    Sparse,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Dense, Self::Ragged, Self::Sparse];
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(["dense", "ragged", "sparse"][*self as usize])
    }
}

/// The size of an axis, or `None` where it varies.
pub type Dim = Option<u32>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Type {
    pub dtype: DType,
    pub kind: Kind,
    /// `None` if even the rank varies.
    pub shape: Option<Vec<Dim>>,
}

impl Type {
    pub fn scalar(dtype: DType) -> Self {
        Self::dense(dtype, Vec::new())
    }

    pub fn dense(dtype: DType, dims: Vec<Dim>) -> Self {
        Self { dtype, kind: Kind::Dense, shape: Some(dims) }
    }

    pub fn with_dtype(&self, dtype: DType) -> Self {
        Self { dtype, ..self.clone() }
    }

    /// Of the same kind where that can be: a ragged tensor in which no inner axis varies is dense.
    pub fn reshaped(&self, dtype: DType, dims: Vec<Dim>) -> Self {
        let is_ragged = self.kind == Kind::Ragged && dims.iter().skip(1).any(Option::is_none);
        Self { dtype, kind: if is_ragged { Kind::Ragged } else { Kind::Dense }, shape: Some(dims) }
    }

    pub fn is_scalar(&self) -> bool {
        self.shape.as_ref().is_some_and(Vec::is_empty)
    }

    /// Whether every element has the same shape.
    pub fn is_fixed(&self) -> bool {
        self.kind == Kind::Dense && self.shape.as_ref().is_some_and(|dims| dims.iter().all(Option::is_some))
    }

    /// Whether columns of this type record each row's shape beside its flat values. See [`super::Column`].
    pub fn is_boxed(&self) -> bool {
        match (self.kind, &self.shape) {
            (Kind::Dense, Some(dims)) => dims.iter().skip(1).any(Option::is_none),
            (kind, _) => kind != Kind::Ragged,
        }
    }

    /// Whether some tensor has both types.
    pub fn may_fit(&self, other: &Type) -> bool {
        let agree = |a: &[Dim], b: &[Dim]| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.or(*b) == b.or(*a));
        let shapes = self.shape.as_ref().zip(other.shape.as_ref());
        (self.dtype, self.kind) == (other.dtype, other.kind) && shapes.is_none_or(|(a, b)| agree(a, b))
    }

    pub fn dims(&self) -> Result<&[Dim]> {
        self.shape.as_deref().ok_or_else(|| error!(InvalidArgument, "the field needs a declared shape"))
    }

    pub fn check(&self) -> Result<()> {
        let rank = self.shape.as_ref().map(Vec::len);
        ensure!(rank <= Some(MAX_RANK), "a tensor may have at most {MAX_RANK} axes");
        ensure!(self.kind != Kind::Ragged || rank >= Some(2), "a ragged field needs a shape with two or more axes");
        Ok(())
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.kind != Kind::Dense {
            write!(f, "{} ", self.kind)?;
        }
        match &self.shape {
            Some(dims) if dims.is_empty() => write!(f, "{}", self.dtype),
            Some(dims) => write!(f, "{} {}", self.dtype, show_dims(dims)),
            None => write!(f, "{} of any shape", self.dtype),
        }
    }
}

/// A shape as users write it: `[2, null]`.
pub fn show_dims<T: Copy + Into<Dim>>(dims: &[T]) -> String {
    let sizes: Vec<_> = dims.iter().map(|&dim| dim.into().map_or("null".into(), |size| size.to_string())).collect();
    format!("[{}]", sizes.join(", "))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: Type,
    /// A label for each axis, if the user gave them.
    #[serde(default)]
    #[cfg_attr(test, ts(optional = nullable))]
    pub axes: Option<Vec<AxisLabel>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct AxisLabel {
    pub name: String,
    /// As JSON. Only TypeScript reads them.
    pub ticks: Option<String>,
}

impl Field {
    pub fn new(name: &str, ty: Type) -> Self {
        Self { name: name.to_owned(), ty, axes: None }
    }

    /// This field as a batch of type `ty`. Labelled axes gain `batch` in front.
    pub fn batched(&self, ty: Type) -> Result<Self> {
        let mut axes = self.axes.clone();
        if let Some(axes) = &mut axes {
            ensure!(axes.iter().all(|axis| axis.name != "batch"), "the rows already have an axis called \"batch\"");
            axes.insert(0, AxisLabel { name: "batch".into(), ticks: None });
        }
        Ok(Self { name: self.name.clone(), ty, axes })
    }
}

/// The index of the field called `name`, or an error that lists the fields there are.
pub fn find_field(fields: &[Field], name: &str) -> Result<usize> {
    fields.iter().position(|field| field.name == name).ok_or_else(|| {
        let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
        error!(InvalidArgument, "there is no such field; the fields are {}", names.join(", ")).in_field(name)
    })
}
