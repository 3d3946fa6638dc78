//! Hugging Face tokenizers as an add-on. `js/tokenizer/` is its TypeScript, and the setup is a tokenizer.json.

mod bert;
mod decode;
mod encode;
mod load;

use millrace_kit::column::boxed::{inside, outside};
use millrace_kit::column::{Chunk, Column, DType, Field, Kind, Type};
use millrace_kit::error::{Fault, Result};
use millrace_kit::{AddOn, ensure, error, export};
use serde::Deserialize;

use encode::{Encode, Encoder};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Operation {
    Encode(Encode),
    Decode { skip_special_tokens: bool },
    Tokens,
    Ids,
    Facts,
}

fn operation(options: &str) -> Result<Operation> {
    serde_json::from_str(options).map_err(|cause| error!(Internal, "bad tokenizer options: {cause}"))
}

/// The one result of any operation but `Encode`.
fn result_type(operation: &Operation, ty: &Type) -> Result<Type> {
    let is_ids = decode::ID_DTYPES.contains(&ty.dtype) && ty.kind != Kind::Sparse;
    match operation {
        Operation::Decode { .. } => match ty.dims()? {
            [outer @ .., _] if is_ids => Ok(ty.reshaped(DType::String, outer.to_vec())),
            _ => Err(error!(InvalidArgument, "expected a list of int32, int64 or uint16 ids, found {ty}")),
        },
        Operation::Tokens if is_ids => Ok(ty.with_dtype(DType::String)),
        Operation::Tokens => Err(error!(InvalidArgument, "expected int32, int64 or uint16 ids, found {ty}")),
        Operation::Ids => Ok(ty.with_dtype(DType::Int32)),
        _ => Ok(Type::scalar(DType::String)),
    }
}

fn encoded_type(how: &Encode, takes: &[Type]) -> Result<Type> {
    for ty in takes {
        ensure!(ty.dtype.is_text() && ty.kind != Kind::Sparse, "expected text, found {ty}");
        ensure!(takes.len() == 1 || ty.is_scalar(), "each side of a pair must be one text, found {ty}");
    }
    let dims = [takes[0].dims()?, &[None]].concat();
    let ty =
        Type { dtype: how.dtype, kind: if dims.len() > 1 { Kind::Ragged } else { Kind::Dense }, shape: Some(dims) };
    ty.check().map(|()| ty)
}

/// The levels of `shape` above its values, over other items.
fn with_leaf(shape: &Column, leaf: Column) -> Column {
    match shape.items() {
        Some(items) => shape.with_items(with_leaf(items, leaf)),
        None => leaf,
    }
}

impl AddOn for Encoder {
    fn load(setup: Vec<u8>) -> Result<Self> {
        load::load(setup).map(Self::new)
    }

    fn check(options: &str, takes: &[Type]) -> Result<Vec<Field>> {
        Ok(match operation(options)? {
            Operation::Encode(how) => {
                let ty = encoded_type(&how, takes)?;
                ["ids", "attentionMask", "typeIds"].map(|name| Field::new(name, ty.clone())).into()
            }
            other => vec![Field::new("result", result_type(&other, &takes[0])?)],
        })
    }

    fn run(&mut self, options: &str, takes: &[Type], args: &Chunk) -> Result<Vec<Column>, Fault> {
        let anywhere = |error: error::Error| error.at_index(0);
        let (operation, ty) = (operation(options).map_err(anywhere)?, &takes[0]);
        let input = inside(&args.fields[0], ty);
        let result = match operation {
            Operation::Encode(how) => {
                let encoded = self.encode(&how, input.strings(), args.fields.get(1).map(Column::strings));
                let columns = encoded.map_err(|fault| fault.error.at_index(input.row_of_leaf(fault.index)))?;
                return Ok(columns.into_iter().map(|lists| with_leaf(&input, lists)).collect());
            }
            Operation::Decode { skip_special_tokens } => {
                let decode = |lists: &Column| decode::decode(&self.tokenizer, lists, ty.dtype, skip_special_tokens);
                input.map_level(ty.dims().map_err(anywhere)?.len() - 1, &decode)?
            }
            Operation::Tokens => input.map_leaf(&|ids| decode::tokens(&self.tokenizer, ids, ty.dtype))?,
            Operation::Ids => with_leaf(&input, decode::ids(&self.tokenizer, input.strings())),
            Operation::Facts => Column::Strings((0..args.rows).map(|_| load::facts(&self.tokenizer)).collect()),
        };
        Ok(vec![outside(&result, &result_type(&operation, ty).map_err(anywhere)?)])
    }
}

export!(Encoder);
