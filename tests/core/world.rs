//! Runs plans as TypeScript does, but with each read cut and each reply delayed as a seed decides.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use millrace::column::{Chunk, Column, DType};
use millrace::engine::{Platform, Request, Run, RunOptions, Store, Tag, task};
use millrace::error::Error;
use millrace::format::Transcoder;
use millrace::plan;
use millrace::random::Key;
use millrace::stage::{Position, Pull};
use millrace::table::{Table, TableBuilder, Unknown};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

/// The same cases on every run. A failure prints its input.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The content of the one cache that a plan may have.
pub type Disk = Rc<RefCell<Vec<u8>>>;

struct File {
    bytes: RefCell<Vec<u8>>,
    cache: Option<Disk>,
}

impl Store for File {
    fn is_settled(&self) -> bool {
        true
    }

    fn append(&self, bytes: &[u8]) -> bool {
        self.bytes.borrow_mut().extend_from_slice(bytes);
        true
    }

    fn read(&self, at: u64, into: &mut [u8]) -> bool {
        into.copy_from_slice(&self.bytes.borrow()[at as usize..][..into.len()]);
        true
    }

    fn commit(&self) {
        self.cache.as_ref().unwrap().replace(self.bytes.take());
    }
}

struct StoppedClock(Disk);

impl Platform for StoppedClock {
    fn store(&self, cache: Option<u32>) -> Box<dyn Store> {
        Box::new(File {
            bytes: RefCell::default(),
            cache: cache.map(|_| self.0.clone()).inspect(|disk| disk.borrow_mut().clear()),
        })
    }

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

/// Where and with what a run starts.
#[derive(Clone, Default)]
pub struct Start {
    pub position: Position,
    pub disk: Disk,
    pub memory_bytes: u32,
}

#[derive(Default)]
pub struct Trace {
    /// Each as an array of its fields.
    pub elements: Vec<Value>,
    pub error: Option<Error>,
    /// Before each element, as saved and restored.
    pub positions: Vec<Position>,
    /// Of the inputs, not the cache.
    pub bytes_read: usize,
}

impl World {
    pub fn run(self, plan: &Value, inputs: &[&[u8]]) -> (Vec<Value>, Option<Error>) {
        let Trace { elements, error, .. } = self.trace(plan, inputs, &Start::default());
        (elements, error)
    }

    /// Any table is `a`, `b`, `c`, `<s>`. The input after the last is the cache.
    pub fn trace(self, plan: &Value, inputs: &[&[u8]], start: &Start) -> Trace {
        let tables = |_| Rc::new(table(&["a", "b", "c", "<s>"]));
        let pipeline = plan::check(&serde_json::from_value(plan.clone()).unwrap(), &tables).unwrap();
        let (epoch, helpers, memory_bytes) = (self.epoch, self.helpers, start.memory_bytes);
        let options = RunOptions { seed: 0, epoch, helpers, always_share: true, memory_bytes };
        let mut run = Run::new(&pipeline, &options, start.position.clone(), Box::new(StoppedClock(start.disk.clone())));
        let (mut trace, mut open, mut streams, mut draws) = (Trace::default(), Vec::new(), HashMap::new(), 0..);
        let mut below = |bound| Key::new(self.seed).below(draws.next().unwrap(), bound) as usize;
        while trace.error.is_none() {
            match run.pull() {
                Err(error) => trace.error = Some(error),
                Ok(Pull::End) => break,
                Ok(Pull::Rows(chunk)) => {
                    assert!(chunk.rows > 0);
                    let mut note = Vec::new();
                    run.pack(&chunk, &mut note);
                    let (Tag { position, .. }, mut chunk) = millrace::wire::note::read(note.into());
                    if let Some(step) = &pipeline.finish {
                        (chunk, trace.error) = step.run(chunk, Default::default());
                    }
                    for row in 0..chunk.rows {
                        trace.elements.push(chunk.fields.iter().map(|field| cell(field, row)).collect());
                        trace.positions.push(Position::restore(&position.save(), position.row + row as u64));
                    }
                }
                Ok(Pull::Pending) => {
                    let requests = std::iter::from_fn(|| run.host.next_request());
                    open.extend(requests.filter(|request| {
                        matches!(request, Request::Open { .. } | Request::Read { .. } | Request::Task(..))
                    }));
                    assert!(!open.is_empty(), "the run waits for nothing");
                    let stream = match open.swap_remove(below(open.len() as u32)) {
                        Request::Open { stream, input, extent, .. } => {
                            let file = inputs.get(input as usize);
                            let bytes =
                                bytes::Bytes::from(file.map_or(start.disk.borrow().clone(), |file| file.to_vec()));
                            let clamp = |at: u64| at.min(bytes.len() as u64) as usize;
                            let part = bytes.slice(clamp(extent.start as u64)..clamp(extent.end.unwrap_or(u64::MAX)));
                            streams.insert(stream, (part, file.is_some()));
                            stream
                        }
                        Request::Read { stream } => stream,
                        Request::Task(assignment, chunk) => {
                            let (mut note, mut reply) = (Vec::new(), Vec::new());
                            task::assign(assignment, &chunk, &mut note);
                            task::perform(&pipeline, note.into(), &|| 0.0, &mut reply);
                            run.host.complete(reply.into());
                            continue;
                        }
                        _ => unreachable!(),
                    };
                    let (rest, counts) = streams.get_mut(&stream).unwrap();
                    let block = rest.split_to(rest.len().min(1 + below(self.max_block)));
                    trace.bytes_read += if *counts { block.len() } else { 0 };
                    run.host.deliver(stream, Ok((!block.is_empty()).then(|| block.to_vec().into())));
                }
            }
        }
        trace
    }
}
