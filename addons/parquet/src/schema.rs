//! A file's schema: what it offers, and the way from it to a declared column.

use std::ops::Range;

use arrow_schema::{DataType, Field, Fields};
use serde::Serialize;

use crate::column::{DType, Dim, show_dims};
use crate::error::{Result, quoted};
use crate::sink::Target;
use crate::{ensure, error};

pub enum Step {
    Member(String),
    /// One item of a list.
    Item(usize),
    /// All the items of a list, which is then an axis.
    Each,
}

pub struct Route {
    pub steps: Vec<Step>,
    /// The top-level field that it starts in, and the Parquet columns that it needs.
    pub root: usize,
    pub leaves: Range<usize>,
}

/// The item of any kind of list, with its size if that is fixed. A map is a list of keys and values.
fn item_of(ty: &DataType) -> Option<(&Field, Dim)> {
    use DataType::*;
    match ty {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | Map(item, _) => Some((item, None)),
        FixedSizeList(item, size) => Some((item, u32::try_from(*size).ok())),
        _ => None,
    }
}

fn type_of(field: &Field) -> &DataType {
    match field.data_type() {
        DataType::Dictionary(_, values) => values,
        ty => ty,
    }
}

fn count_leaves(field: &Field) -> usize {
    match type_of(field) {
        DataType::Struct(fields) => fields.iter().map(|field| count_leaves(field)).sum(),
        ty => item_of(ty).map_or(1, |(item, _)| count_leaves(item)),
    }
}

pub fn dtype_of(ty: &DataType) -> Option<DType> {
    use DataType::*;
    Some(match ty {
        Boolean => DType::Bool,
        Int8 => DType::Int8,
        Int16 => DType::Int16,
        Int32 => DType::Int32,
        Int64 | UInt32 | UInt64 => DType::Int64,
        UInt8 => DType::Uint8,
        UInt16 => DType::Uint16,
        Float16 | Float32 => DType::Float32,
        Float64 => DType::Float64,
        Utf8 | LargeUtf8 | Utf8View => DType::String,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => DType::Bytes,
        _ => return None,
    })
}

fn is_time(ty: &DataType) -> bool {
    ty.is_temporal() && !matches!(ty, DataType::Interval(_))
}

fn name_of(ty: &DataType) -> String {
    match ty {
        DataType::LargeUtf8 | DataType::Utf8 | DataType::Utf8View => "string".into(),
        DataType::LargeBinary | DataType::BinaryView => "binary".into(),
        DataType::Boolean => "bool".into(),
        _ => {
            let name = ty.to_string();
            let (head, detail) = name.split_at(name.find('(').unwrap_or(name.len()));
            head.to_lowercase() + detail
        }
    }
}

/// Why values of a type without a dtype cannot simply be read.
fn no_dtype(ty: &DataType) -> String {
    let hint = match ty {
        DataType::Null => "Declare it with any dtype and a `default`",
        _ if is_time(ty) => "Declare it as float64 or int64 to read it as milliseconds",
        _ if ty.is_numeric() => "Declare it as float64 to read the nearest number",
        _ => "Convert it where the file is written",
    };
    format!("its type in the file is {}, which has no dtype. {hint}", name_of(ty))
}

fn check_cast(ty: &DataType, to: DType) -> Result<()> {
    match dtype_of(ty) {
        Some(from) if from.is_text() != to.is_text() => {
            let hint = if from.is_text() { ", and use `toNumber` to parse it" } else { "" };
            Err(error!(InvalidArgument, "expected {to}, but the file has {}. Declare it as {from}{hint}", name_of(ty)))
        }
        Some(_) => Ok(()),
        None if is_time(ty) && matches!(to, DType::Float64 | DType::Int64) => Ok(()),
        None if ty.is_numeric() && !to.is_text() => Ok(()),
        None => Err(error!(Unimplemented, "{}", no_dtype(ty))),
    }
}

fn list_names(fields: &Fields) -> String {
    let names: Vec<_> = fields.iter().take(40).map(|field| quoted(field.name().as_bytes())).collect();
    names.join(", ") + if fields.len() > names.len() { ", …" } else { "" }
}

/// The member that `path` starts with, and the rest of the path. A name may itself have dots.
fn find_member<'a>(fields: &Fields, path: &'a [String]) -> Option<(usize, &'a [String])> {
    (1..=path.len()).find_map(|len| Some((fields.find(&path[..len].join("."))?.0, &path[len..])))
}

impl Route {
    pub fn find(fields: &Fields, target: &Target) -> Result<Self> {
        let from = &target.spec.from;
        let dotted: Vec<_> = from.iter().flat_map(|name| name.split('.')).map(String::from).collect();
        let mut path: &[String] = if find_member(fields, from).is_some() { from } else { &dotted };
        let (top, mut dims, mut steps) = (DataType::Struct(fields.clone()), Vec::new(), Vec::new());
        let (mut ty, mut root, mut first_leaf, mut leaf_count, mut map_leaves) = (&top, None, 0, 0, None);
        loop {
            if let DataType::Struct(members) = ty {
                let names = || list_names(members);
                ensure!(!path.is_empty(), "it is a struct; use `from` to pick one of {}", names());
                let Some((index, rest)) = find_member(members, path) else {
                    let (place, name) = (if root.is_some() { "struct" } else { "file" }, path.join("."));
                    return Err(error!(InvalidArgument, "the {place} has no column {name:?}; it has {}", names()));
                };
                first_leaf += members[..index].iter().map(|member| count_leaves(member)).sum::<usize>();
                leaf_count = count_leaves(&members[index]);
                steps.push(Step::Member(members[index].name().clone()));
                (ty, path, root) = (type_of(&members[index]), rest, root.or(Some(index)));
            } else if let Some((item, size)) = item_of(ty) {
                // Parquet's reader cannot give half of a map.
                map_leaves =
                    map_leaves.or(matches!(ty, DataType::Map(..)).then_some(first_leaf..first_leaf + leaf_count));
                match path.first().and_then(|step| step.parse().ok()) {
                    Some(index) => {
                        steps.push(Step::Item(index));
                        path = &path[1..];
                    }
                    None => {
                        steps.push(Step::Each);
                        dims.push(size);
                    }
                }
                ty = type_of(item);
            } else {
                break;
            }
        }
        // A writer that saw only nulls could not know what they stood for.
        if *ty != DataType::Null || dims.len() > target.dims.len() {
            ensure!(path.is_empty(), "{} has no member {:?}", name_of(ty), path.join("."));
            let (found, declared) = (show_dims(&dims), show_dims(&target.dims));
            ensure!(dims.len() == target.dims.len(), "its `shape` is {declared}, but in the file it is {found}");
            check_cast(ty, target.dtype)?;
        }
        Ok(Self { steps, root: root.unwrap_or(0), leaves: map_leaves.unwrap_or(first_leaf..first_leaf + leaf_count) })
    }
}

/// As `FileColumn` in `js/parquet/schema.ts`.
#[derive(Serialize)]
pub struct Offer {
    from: Vec<String>,
    #[serde(rename = "type")]
    ty: String,
    dtype: Option<DType>,
    shape: Vec<Dim>,
    nullable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

/// Every column of plain values, however deep in structs and lists it lies.
pub fn offers(fields: &Fields) -> Vec<Offer> {
    fn visit(field: &Field, from: &[String], shape: &[Dim], nullable: bool, out: &mut Vec<Offer>) {
        let (ty, nullable) = (type_of(field), nullable || field.is_nullable());
        if let DataType::Struct(members) = ty {
            for member in members {
                visit(member, &[from, &[member.name().clone()]].concat(), shape, nullable, out);
            }
        } else if let Some((item, size)) = item_of(ty) {
            visit(item, from, &[shape, &[size]].concat(), nullable, out);
        } else {
            let (dtype, from, shape) = (dtype_of(ty), from.to_vec(), shape.to_vec());
            out.push(Offer {
                from,
                ty: name_of(ty),
                dtype,
                shape,
                nullable,
                note: dtype.is_none().then(|| no_dtype(ty)),
            });
        }
    }
    let mut out = Vec::new();
    visit(&Field::new_struct("", fields.clone(), false), &[], &[], false, &mut out);
    out
}
