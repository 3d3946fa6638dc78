//! Any pipeline, resumed at any row, gives what the unbroken run gave.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::pipeline::{program, size, split};
use crate::reading::{column, parsed, skipping};
use crate::world::{CALM, Start, World, files, lines, seeded};

/// Resumes at every `step`th element, each time in another world. Returns the elements.
pub fn resume_everywhere(world: World, plan: &Value, inputs: &[&[u8]], start: &Start, step: usize) -> Vec<Value> {
    let whole = world.trace(plan, inputs, start);
    for (at, position) in whole.positions.iter().enumerate().step_by(step) {
        let other = World { seed: world.seed ^ at as u64, helpers: at as u32 % 3, ..world };
        let rest = other.trace(plan, inputs, &Start { position: position.clone(), ..start.clone() });
        assert_eq!((&rest.elements[..], &rest.error), (&whole.elements[at..], &whole.error), "resumed at {at}");
        // A position from a resumed run is as good as any.
        if let Some(later) = rest.positions.get(rest.positions.len() / 2).filter(|_| at % 5 == 0) {
            let last = world.trace(plan, inputs, &Start { position: later.clone(), ..start.clone() });
            assert_eq!(last.elements, whole.elements[later.row as usize..], "resumed at {at}, and again");
        }
    }
    whole.elements
}

fn ids() -> Value {
    json!({ "map": program(&[("x", "line", vec![split(), json!({ "lookup": 0 })])]) })
}

const PADDED: fn() -> Value = || json!({ "padded": { "shapes": [], "values": [], "sizes": [] } });

/// Each takes rows of one list `x`, and gives such rows.
fn stages() -> impl Strategy<Value = Vec<Value>> {
    let has_words = program(&[("", "x", vec![size(), json!({ "cast": "bool" })])]);
    let noise = json!({ "name": "random", "op": { "random": { "distribution": { "integer": [0, 99] }, "shape": [1], "seed": null } }, "inputs": [] });
    let nodes = json!([{ "name": "x", "op": { "field": "x" }, "inputs": [] }, noise, { "name": "add", "op": { "binary": "add" }, "inputs": [0, 1] }]);
    let bucket = |(size, tokens): (u32, Option<u32>)| {
        let plan = json!({ "fields": ["x"], "boundaries": [2, 4], "sizes": [size, size, 2], "maxTokens": tokens, "padsToBoundary": false, "dropRemainder": false });
        vec![json!({ "bucket": [plan, PADDED()] }), json!("unbatch")]
    };
    let segments = json!({ "map": program(&[("x", "positions", vec![])]) });
    prop_oneof![
        prop::option::weighted(0.8, 1..20u32)
            .prop_map(|size| vec![json!({ "shuffle": { "size": size, "seed": null, "isFixed": false } })]),
        (0..3u32).prop_map(|count| vec![json!({ "repeat": count })]),
        (0..60u32).prop_map(|count| vec![json!({ "take": count })]),
        (1..6u32).prop_map(|size| vec![
            json!({ "batch": { "size": size, "dropRemainder": false, "style": PADDED() } }),
            json!("unbatch")
        ]),
        (1..5u32, prop::option::of(5..20u32)).prop_map(bucket),
        (4..12u32, any::<bool>(), any::<bool>()).prop_map(move |(length, splits, keeps)| {
            vec![
                json!({ "pack": { "length": length, "splits": splits } }),
                if keeps { json!({ "map": program(&[("x", "x", vec![])]) }) } else { segments.clone() },
            ]
        }),
        Just(vec![json!({ "filter": has_words })]),
        Just(vec![json!({ "map": { "nodes": nodes, "outputs": [["x", 2]] } })]),
    ]
}

/// Each reads three files.
fn source() -> impl Strategy<Value = Value> {
    let three =
        |more: Vec<Value>| files(3, json!({ "lines": { "field": "line" } }), [vec![ids()], more].concat().into());
    let weave = |turns: Value| json!({ "source": { "weave": { "name": "", "parts": vec![lines("line", json!([ids()])); 3], "turns": turns } }, "stages": [] });
    let cycle = || (1..4u32, 1..4u32).prop_map(|(open, block)| json!({ "cycle": { "open": open, "block": block } }));
    prop_oneof![
        Just(three(vec![])),
        Just(three(vec![json!("cache")])),
        Just(three(vec![json!({ "pick": { "skip": 7 } }), json!({ "pick": { "shard": { "count": 2, "index": 1 } } })])),
        Just(three(vec![json!({ "pick": { "split": { "from": 0.25, "to": 1.0, "seed": 3 } } })])),
        cycle().prop_map(move |turns| {
            let mut plan = three(vec![json!({ "interleave": turns })]);
            plan["source"]["files"]["shuffle"] = json!([true, null]);
            plan
        }),
        cycle().prop_map(weave),
        any::<bool>().prop_map(move |shortest| weave(
            json!({ "random": { "weights": [1, 2, 3], "seed": null, "shortest": shortest } })
        )),
    ]
}

fn text() -> impl Strategy<Value = String> {
    prop::collection::vec("([abcd] ){0,5}(\n|\r\n|\r)", 0..25).prop_map(|lines| lines.concat())
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_stage_resumes_at_every_row(
        texts in [text(), text(), text()],
        (mut plan, stages) in (source(), prop::collection::vec(stages(), 0..4)),
        (seed, max_block, helpers, memory_bytes) in (any::<u64>(), 1..60u32, 0..3u32, prop::sample::select(vec![4000, 1 << 20])),
    ) {
        plan["stages"].as_array_mut().unwrap().extend(stages.concat());
        let (inputs, start) = (texts.each_ref().map(String::as_bytes), Start { memory_bytes, ..Start::default() });
        let step = if plan.to_string().contains("\"size\":null") { 7 } else { 1 };
        let world = World { seed, max_block, helpers, epoch: 1 };
        let elements = resume_everywhere(world, &plan, &inputs, &start, step);
        // Any cache is whole by now, unless the run stopped early.
        prop_assert_eq!(&resume_everywhere(world, &plan, &inputs, &start, 3 * step), &elements);
        prop_assert_eq!(World { epoch: 1, ..CALM }.trace(&plan, &inputs, &Start { memory_bytes: 1 << 30, ..Start::default() }).elements, elements);
    }
}

fn numbered(rows: usize, line: impl Fn(usize) -> String) -> String {
    (0..rows).map(line).collect()
}

fn csv() -> Value {
    let columns = [column("a", "int32", json!([])), column("b", "string", json!([]))];
    parsed(json!({ "csv": [columns, { "delimiter": null, "quote": b'"', "header": true, "trim": true }] }))
}

#[test]
fn resuming_late_reads_little_and_keeps_line_numbers() {
    let rows = 4000;
    let table = format!("title\r\nb;a\r\n{}x;oops\r\n", numbered(rows, |row| format!("\"two\r\nlines\";{row}\r\n")));
    let text = numbered(rows, |row| format!("a b {row}\r\n")) + "\u{0}";
    let fixed = json!({ "fixedLength": { "recordBytes": 8, "headerBytes": 8, "footerBytes": 8 } });
    let shuffled = json!([{ "shuffle": { "size": 10, "seed": 1, "isFixed": false } }, { "batch": { "size": 3, "dropRemainder": false, "style": "stacked" } }]);
    for (mut plan, file) in [
        (csv(), &table),
        (skipping(csv()), &table),
        (lines("line", json!([])), &text),
        (files(1, fixed, json!([])), &numbered(rows, |row| format!("{row:8}"))),
    ] {
        plan["stages"] = shuffled.clone();
        let world = World { max_block: 300, ..CALM };
        resume_everywhere(world, &plan, &[file.as_bytes()], &Start::default(), 97);
        let whole = world.trace(&plan, &[file.as_bytes()], &Start::default());
        let position = whole.positions[whole.positions.len() * 9 / 10].clone();
        let rest = world.trace(&plan, &[file.as_bytes()], &Start { position, ..Start::default() });
        assert!(rest.bytes_read < file.len() / 6, "{} of {} bytes for {plan}", rest.bytes_read, file.len());
    }
}

#[test]
fn a_damaged_cache_gives_the_same_rows_and_is_made_again() {
    let (text, plan) = (numbered(400, |row| format!("{row}\n")), lines("line", json!(["cache"])));
    let (world, start) = (World { max_block: 12, ..CALM }, Start::default());
    let run = || world.trace(&plan, &[text.as_bytes()], &start);
    let (rows, good) = (run().elements, start.disk.borrow().clone());
    assert_eq!((run().elements, run().bytes_read), (rows.clone(), 0));
    for at in (0..good.len()).step_by(61) {
        for is_cut in [false, true] {
            let mut bad = good.clone();
            if is_cut {
                bad.truncate(at)
            } else {
                bad[at] ^= 4
            }
            start.disk.replace(bad);
            assert_eq!((&run().elements, &run().elements), (&rows, &rows), "at {at}");
            assert_eq!(run().bytes_read, 0, "at {at}");
        }
    }
}

#[test]
fn a_whole_shuffle_gives_each_permutation_equally_often() {
    let (plan, mut counts) = (
        lines("x", json!([{ "shuffle": { "size": null, "seed": 1, "isFixed": false } }])),
        std::collections::HashMap::new(),
    );
    for epoch in 0..2400 {
        let trace = World { epoch, ..CALM }.trace(
            &plan,
            &[b"a\nb\nc\nd"],
            &Start { memory_bytes: 1 << 20, ..Start::default() },
        );
        *counts.entry(Value::from(trace.elements).to_string()).or_insert(0.0) += 1.0;
    }
    let chi_squared: f64 = counts.values().map(|count: &f64| (count - 100.0).powi(2) / 100.0).sum();
    assert_eq!(counts.len(), 24);
    assert!(chi_squared < 49.7, "{chi_squared} is past the 99.9th percentile for 23 degrees of freedom");
}
