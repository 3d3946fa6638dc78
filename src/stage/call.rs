//! Sends rows to the user's JavaScript, and puts each result in the place of its row.
//!
//! A call is a stream whose first read carries the rows. Calls start small and grow while they stay quick.

use std::collections::VecDeque;
use std::rc::Rc;

use serde::Deserialize;

use super::{Input, Mark, Position, Pull, Recipe, Stage, Step};
use crate::column::{Chunk, Field};
use crate::engine::{Host, Stream};
use crate::error::{Error, Result};
use crate::plan::{BatchStyle, Schema};
use crate::{error, wire};

const QUICK_MS: f64 = 10.0;
const SLOW_MS: f64 = 100.0;

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Calling {
    /// Of the results.
    pub fields: Vec<Field>,
    /// The function takes and gives many rows at once.
    pub batched: bool,
    /// Calls that may be under way together.
    pub concurrency: u32,
}

struct Function {
    plan: Calling,
    input: u32,
    /// The fields that it is given, and the step that makes a batch of them if it takes one.
    takes: Vec<Field>,
    collation: Option<Step>,
}

pub fn call(rows: Recipe, schema: &Schema, plan: &Calling, input: u32) -> Result<(Recipe, Schema)> {
    let batch = plan.batched.then(|| Step::collate(&BatchStyle::Ragged, schema)).transpose()?;
    let takes = batch.as_ref().map_or(schema, |(_, batch)| batch).fields.clone();
    let function = Rc::new(Function { plan: plan.clone(), input, takes, collation: batch.map(|(step, _)| step) });
    let recipe: Recipe = Rc::new(move |context, mark| {
        let (calls, failure) = Default::default();
        Box::new(Call {
            input: Input::new(&rows, context, mark.input(0)),
            has_ended: false,
            host: context.host.clone(),
            function: function.clone(),
            rows_a_call: 1,
            calls,
            failure,
        })
    });
    Ok((recipe, Schema { readers: schema.readers, ..Schema::read(plan.fields.clone())? }))
}

struct Underway {
    stream: Stream,
    /// The origins of the rows that have no result yet.
    owed: Chunk,
    /// Of the first of them.
    position: Position,
    started_ms: f64,
}

struct Call {
    input: Input,
    has_ended: bool,
    host: Host,
    function: Rc<Function>,
    rows_a_call: usize,
    calls: VecDeque<Underway>,
    /// What follows the calls.
    failure: Option<Error>,
}

impl Call {
    fn start_calls(&mut self) {
        while !self.has_ended && self.calls.len() < self.function.plan.concurrency as usize {
            let position = self.input.position();
            let piece = match self.input.pull_at_most(self.rows_a_call) {
                Ok(Pull::Rows(piece)) => piece,
                Ok(Pull::Pending) => return,
                ended => return (self.has_ended, self.failure) = (true, ended.err()),
            };
            let batch =
                self.function.collation.as_ref().map(|step| step.run(piece.group(piece.rows), Default::default()).0);
            let (given, mut argument) = (batch.as_ref().unwrap_or(&piece), Vec::new());
            wire::write_elements(&self.function.takes, given, 0..given.rows, &mut argument);
            let stream = self.host.open_with(self.function.input, argument);
            self.calls.push_back(Underway {
                stream,
                owed: Chunk { fields: Vec::new(), ..piece },
                position,
                started_ms: self.host.now_ms(),
            });
        }
    }
}

/// Places an error at the first row that has no result.
fn blame(owed: &Chunk, mut error: Error) -> Error {
    (error.0.input, error.0.position) = (None, None);
    if owed.rows > 0 { owed.origins[0].blame(0, error) } else { error }
}

impl Stage for Call {
    fn pull(&mut self) -> Result<Pull> {
        loop {
            self.start_calls();
            let Some(call) = self.calls.front_mut() else {
                return self.failure.take().map_or(Ok(if self.has_ended { Pull::End } else { Pull::Pending }), Err);
            };
            let Some(parcel) = call.stream.poll() else { return Ok(Pull::Pending) };
            let wrong_count =
                |owed| blame(owed, error!(InvalidArgument, "mapJs: the function must give as many rows as it gets"));
            let Some(parcel) = parcel.map_err(|error| blame(&call.owed, error))? else {
                if call.owed.rows > 0 {
                    return Err(wrong_count(&call.owed));
                }
                self.rows_a_call = match self.host.now_ms() - call.started_ms {
                    ..QUICK_MS => (self.rows_a_call * 4).min(1 << 16),
                    SLOW_MS.. => self.rows_a_call.div_ceil(2),
                    _ => self.rows_a_call,
                };
                self.calls.pop_front();
                continue;
            };
            let (Chunk { rows, fields, .. }, error) = wire::open(&self.function.plan.fields, parcel);
            if rows > call.owed.rows {
                return Err(wrong_count(&call.owed));
            }
            let results = Chunk { fields, ..call.owed.split_to(rows) };
            call.position.row += rows as u64;
            if let Some(error) = error {
                self.failure = Some(blame(&call.owed, error.during("mapJs")));
                (self.has_ended, self.calls) = (true, VecDeque::new());
                self.input.close();
            }
            if rows > 0 {
                return Ok(Pull::Rows(results));
            }
        }
    }

    fn mark(&self) -> Option<Mark> {
        Mark::of(&[], self.calls.front()?.position.clone())
    }

    fn progress(&self) -> Option<f64> {
        self.input.progress_at(self.calls.front()?.position.row)
    }
}
