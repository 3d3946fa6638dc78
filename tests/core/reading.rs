//! What the tests of the formats share: plans, and a check that cutting and compressing a file change nothing.

use std::io::Write;

use millrace::error::{Code, Error};
use serde_json::{Value, json};

use crate::world::{CALM, World, files};

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn field(name: &str, dtype: &str, shape: Value) -> Value {
    let is_ragged = shape.as_array().unwrap().iter().skip(1).any(Value::is_null);
    json!({ "name": name, "type": { "dtype": dtype, "kind": if is_ragged { "ragged" } else { "dense" }, "shape": shape } })
}

/// A column with no default, at a dotted path.
pub fn column(path: &str, dtype: &str, shape: Value) -> Value {
    let from: Vec<_> = path.split('.').collect();
    json!({ "field": field(path, dtype, shape), "from": from, "nullValues": [], "sequence": false })
}

pub fn with(mut object: Value, key: &str, value: Value) -> Value {
    object[key] = value;
    object
}

pub fn plan(format: Value) -> Value {
    files(1, format, json!([]))
}

pub fn parsed(parsing: Value) -> Value {
    plan(json!({ "parsed": parsing }))
}

pub fn skipping(mut plan: Value) -> Value {
    plan["source"]["files"]["skipsBadRecords"] = true.into();
    plan
}

/// Reads the file whole, in blocks of several sizes, on helpers, and as two gzip members. All must agree.
#[track_caller]
pub fn read_every_way(plan: &Value, file: &[u8], seed: u64) -> (Vec<Value>, Option<Error>) {
    let whole = CALM.run(plan, &[file]);
    let (head, tail) = file.split_at(seed as usize % (file.len() + 1));
    let compressed = [gzip(head), gzip(tail)].concat();
    for (file, max_block, helpers) in [(file, 1, 0), (file, 13, 2), (file, 300, 1), (&compressed, 40, 0)] {
        let world = World { seed, max_block, helpers, ..CALM };
        assert_eq!(world.run(plan, &[file]), whole, "{world:?}");
    }
    whole
}

/// The count of good rows, and the error's code, position and field.
#[track_caller]
pub fn failure(plan: &Value, file: &[u8]) -> (usize, Code, Option<u64>, Option<String>) {
    let (rows, error) = read_every_way(plan, file, 7);
    let report = error.expect("the file is refused").0;
    (rows.len(), report.code, report.position, report.field)
}
