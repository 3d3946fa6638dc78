//! Runs plans as TypeScript does, but with each read cut and each reply delayed as a seed decides.

use std::collections::HashMap;
use std::rc::Rc;

use millrace::column::{Chunk, Column, DType};
use millrace::engine::{Platform, Request, Run, RunOptions, task};
use millrace::error::Error;
use millrace::format::Transcoder;
use millrace::plan;
use millrace::random::Key;
use millrace::stage::Pull;
use millrace::table::{Table, TableBuilder, Unknown};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

/// The same cases on every run. A failure prints its input.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

struct StoppedClock;

impl Platform for StoppedClock {
    fn now_ms(&self) -> f64 {
        0.0
    }

    fn transcoder(&self, _: &str) -> Box<dyn Transcoder> {
        unreachable!("these tests read UTF-8")
    }
}

pub fn table<T: AsRef<[u8]>>(words: &[T]) -> Table {
    let mut builder = TableBuilder::new(None).unwrap();
    builder
        .push(&Chunk { rows: words.len(), fields: vec![Column::Strings(words.iter().collect())], origins: vec![] })
        .unwrap();
    builder.finish(Unknown { default_value: -1, oov_buckets: 0 }).unwrap()
}

pub fn files(count: usize, format: Value, stages: Value) -> Value {
    let files = json!({
        "count": count, "format": format, "compression": ["auto"], "encoding": null, "refusesHtml": true, "skipsBadRecords": false, "shuffle": [false, null],
    });
    json!({ "source": { "files": files }, "stages": stages })
}

pub fn lines(field: &str, stages: Value) -> Value {
    files(1, json!({ "lines": { "field": field } }), stages)
}

/// One row of a column as nested arrays. Text that is not UTF-8 would panic.
pub fn cell(column: &Column, row: usize) -> Value {
    match column {
        Column::Strings(strings) => str::from_utf8(strings.get(row)).unwrap().into(),
        Column::Numbers { dtype: DType::Float32, .. } => column.values::<f32>()[row].into(),
        Column::Numbers { dtype: DType::Float64, .. } => column.values::<f64>()[row].into(),
        Column::Numbers { .. } => millrace::column::numbers::widen::<i64>(&column.slice(row..row + 1))[0].into(),
        Column::Tuple(parts) => parts.iter().map(|part| cell(part, row)).collect(),
        _ => column.row(row).map(|item| cell(column.inner(), item)).collect(),
    }
}

#[derive(Clone, Copy, Debug)]
pub struct World {
    pub seed: u64,
    pub max_block: u32,
    pub helpers: u32,
    pub epoch: u64,
}

pub const CALM: World = World { seed: 0, max_block: u32::MAX, helpers: 0, epoch: 0 };

impl World {
    /// Each element as an array of its fields, and the error after them. Any table is `a`, `b`, `c`, `<s>`.
    pub fn run(self, plan: &Value, inputs: &[&[u8]]) -> (Vec<Value>, Option<Error>) {
        let tables = |_| Rc::new(table(&["a", "b", "c", "<s>"]));
        let pipeline = plan::check(&serde_json::from_value(plan.clone()).unwrap(), &tables).unwrap();
        let options = RunOptions { seed: 0, epoch: self.epoch, helpers: self.helpers, always_share: true };
        let mut run = Run::new(&pipeline, &options, Box::new(StoppedClock));
        let (mut elements, mut open, mut positions, mut draws) = (Vec::new(), Vec::new(), HashMap::new(), 0..);
        let mut below = |bound| Key::new(self.seed).below(draws.next().unwrap(), bound) as usize;
        loop {
            match run.pull() {
                Err(error) => return (elements, Some(error)),
                Ok(Pull::End) => return (elements, None),
                Ok(Pull::Rows(chunk)) => {
                    assert!(chunk.rows > 0);
                    let (chunk, error) = pipeline
                        .finish
                        .as_ref()
                        .map_or((chunk.clone(), None), |step| step.run(chunk, Default::default()));
                    elements.extend(
                        (0..chunk.rows).map(|row| chunk.fields.iter().map(|field| cell(field, row)).collect::<Value>()),
                    );
                    if error.is_some() {
                        return (elements, error);
                    }
                    continue;
                }
                Ok(Pull::Pending) => {
                    let requests = std::iter::from_fn(|| run.host.next_request());
                    open.extend(requests.filter(|request| matches!(request, Request::Read { .. } | Request::Task(..))));
                }
            }
            assert!(!open.is_empty(), "the run waits for nothing");
            match open.swap_remove(below(open.len() as u32)) {
                Request::Read { stream, input, .. } => {
                    let rest = positions.entry(stream).or_insert(inputs[input as usize]);
                    let block = rest.split_off(..rest.len().min(1 + below(self.max_block))).unwrap();
                    run.host.deliver(stream, Ok((!block.is_empty()).then(|| block.to_vec().into())));
                }
                Request::Task(assignment, chunk) => {
                    let (mut note, mut reply) = (Vec::new(), Vec::new());
                    task::assign(assignment, &chunk, &mut note);
                    task::perform(&pipeline.segments, note.into(), &mut reply);
                    let (id, outcome) = task::read_reply(reply.into());
                    run.host.complete(id, outcome);
                }
                _ => {}
            }
        }
    }
}
