//! An operation that an add-on checks and runs. It has several results, for `Part` to choose from.

use super::value::Value;
use crate::addon::protocol::{Answer, Ask};
use crate::addon::{self, Failure, Job};
use crate::column::boxed::{inside, outside};
use crate::column::{Chunk, Column};
use crate::error::{Fault, Result};

fn run(asset: u32, ask: &Ask, rows: &Chunk) -> Result<Vec<Column>, Fault> {
    let failure = match addon::ask(asset, ask, rows) {
        Ok((_, results)) => return Ok(results.fields),
        Err(failure) => failure,
    };
    if matches!(failure, Failure::Trapped(_)) && rows.rows > 1 {
        for row in 0..rows.rows {
            run(asset, ask, &rows.slice(row..row + 1)).map_err(|fault| fault.error.at_index(row))?;
        }
    }
    Err(failure.into_fault())
}

pub fn call(job: &Job, args: &[Value]) -> Result<Value> {
    let (asset, takes): (_, Vec<_>) = (job.asset, args.iter().map(|arg| arg.ty.clone()).collect());
    let checked =
        addon::ask(asset, &Ask::Check { options: job.options.clone(), takes: takes.clone() }, &Chunk::default());
    let Answer::Fields(parts) = checked.map_err(|failure| failure.into_fault().error)?.0 else {
        unreachable!("a check gives fields")
    };
    let (ask, gives) = (Ask::Run { options: job.options.clone(), takes: takes.clone() }, parts.clone());
    let kernel = move |inputs: &[Column]| {
        let fields = inputs.iter().zip(&takes).map(|(column, ty)| outside(column, ty)).collect();
        let results = run(asset, &ask, &Chunk { rows: inputs[0].len(), fields, origins: Vec::new() })?;
        Ok(Column::Tuple(results.iter().zip(&gives).map(|(column, field)| inside(column, &field.ty)).collect()))
    };
    Ok(Value::call(args[0].ty.clone(), &args.iter().collect::<Vec<_>>(), kernel).edit(|new| new.parts = parts))
}
