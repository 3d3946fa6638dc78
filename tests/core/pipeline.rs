use proptest::prelude::*;
use serde_json::{Value, json};

use crate::world::{CALM, World, lines, seeded};

pub fn split() -> Value {
    json!({ "text": { "split": { "by": "whitespace", "skipEmpty": true, "maxSplit": null } } })
}

pub fn size() -> Value {
    json!({ "reduce": ["size", null] })
}

/// A program with one output for each chain of operations on a field.
pub fn program(chains: &[(&str, &str, Vec<Value>)]) -> Value {
    let (mut nodes, mut outputs) = (Vec::new(), Vec::new());
    for (name, field, ops) in chains {
        nodes.push(json!({ "name": "field", "op": { "field": field }, "inputs": [] }));
        for op in ops {
            nodes.push(json!({ "name": "op", "op": op, "inputs": [nodes.len() - 1] }));
        }
        outputs.push(json!([name, nodes.len() - 1]));
    }
    json!({ "nodes": nodes, "outputs": outputs })
}

fn stage() -> impl Strategy<Value = Value> {
    let has_words = program(&[("", "x", vec![size(), json!({ "cast": "bool" })])]);
    prop_oneof![
        (1..40u32).prop_map(|size| json!({ "shuffle": { "size": size, "seed": 5, "isFixed": false } })),
        (0..3u32).prop_map(|count| json!({ "repeat": count })),
        (0..200u32).prop_map(|count| json!({ "take": count })),
        (1..9u32, any::<bool>()).prop_map(|(size, drop)| json!({ "batch": { "size": size, "dropRemainder": drop, "style": "ragged" } })),
        (1..9u32).prop_map(|size| {
            json!({ "batch": { "size": size, "dropRemainder": false, "style": { "padded": { "shapes": [], "values": [], "sizes": [] } } } })
        }),
        Just(json!({ "filter": has_words })),
    ]
}

/// Lines of words. A few are too long for `int8`, or not UTF-8.
fn text() -> impl Strategy<Value = Vec<u8>> {
    let line = prop_oneof![200 => "[abcd ]{0,12}\n".prop_map(String::into_bytes), 1 => Just([b"a ".repeat(130), vec![b'\n']].concat()), 1 => Just(b"\xff\n".to_vec())];
    prop::collection::vec(line, 0..120).prop_map(|lines| lines.concat())
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn rows_and_errors_depend_on_neither_cuts_nor_helpers(
        (left, right) in (text(), text()),
        stages in prop::collection::vec(stage(), 0..4),
        (seed, max_block, helpers, shortest) in (any::<u64>(), 1..80u32, 0..4u32, any::<bool>()),
    ) {
        let ids = vec![split(), json!({ "prepend": { "string": "<s>" } }), json!({ "lookup": 0 })];
        let small = vec![split(), size(), json!({ "cast": "int8" })];
        let first = json!({ "map": program(&[("x", "l", ids), ("y", "r", small.clone()), ("z", "l", small), ("r", "r", vec![])]) });
        let parts = [lines("l", json!([])), lines("r", json!([]))];
        let stages = [vec![first], stages].concat();
        let plan = json!({ "source": { "zip": { "parts": parts, "shortest": shortest } }, "stages": stages });
        prop_assert_eq!(World { seed, max_block, helpers, epoch: 0 }.run(&plan, &[&left, &right]), CALM.run(&plan, &[&left, &right]));
    }
}

fn shuffled(rows: usize, size: usize, epoch: u64) -> Vec<usize> {
    let text: String = (0..rows).map(|row| format!("{row}\n")).collect();
    let plan = lines("x", json!([{ "shuffle": { "size": size, "seed": 1, "isFixed": false } }]));
    let (elements, _) = World { epoch, max_block: 500, ..CALM }.run(&plan, &[text.as_bytes()]);
    elements.iter().map(|element| element[0].as_str().unwrap().parse().unwrap()).collect()
}

#[test]
fn a_buffer_that_holds_everything_gives_each_permutation_equally_often() {
    let mut counts = std::collections::HashMap::new();
    (0..4800).for_each(|epoch| *counts.entry(shuffled(4, 4, epoch)).or_insert(0.0) += 1.0);
    let chi_squared: f64 = counts.values().map(|count: &f64| (count - 200.0).powi(2) / 200.0).sum();
    assert_eq!(counts.len(), 24);
    assert!(chi_squared < 49.7, "{chi_squared} is past the 99.9th percentile for 23 degrees of freedom");
}

#[test]
fn a_small_buffer_gives_each_row_once_and_never_early() {
    let order = shuffled(5000, 100, 0);
    assert!(order.iter().enumerate().all(|(at, &row)| row < at + 100));
    assert_eq!(order.iter().collect::<std::collections::BTreeSet<_>>().len(), 5000);
    assert_eq!(shuffled(50, 1, 0), (0..50).collect::<Vec<_>>());
}
