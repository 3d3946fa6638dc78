//! JSON Lines and libsvm.

use millrace::error::Code;
use millrace::format::Parsing;
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::reading::{column, failure, parsed, read_every_way, skipping, with};
use crate::world::{CALM, World, seeded};

fn libsvm(qid: bool) -> Value {
    parsed(json!({ "libsvm": { "qid": qid } }))
}

fn integers() -> Value {
    parsed(json!({ "json": [column("a", "int32", json!([]))] }))
}

const NUMBER: &str = "[-+]?[0-9]{1,12}(\\.[0-9]{0,12})?(e-?[0-9])?";
const LINE_END: &str = "(\n|\r\n|\r)( ?\n)?";

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn json_lines_give_what_was_written(
        records in vec((any::<i64>(), -1e30..1e30f64, "(?s).{0,12}", vec(vec(any::<i32>(), 0..3), 0..3), any::<Option<bool>>(), LINE_END), 0..12),
        seed: u64,
    ) {
        let (mut file, mut expected) = (String::new(), Vec::new());
        for (id, score, text, lists, flag, end) in records {
            let spans: Vec<_> = lists.iter().map(|list| json!({ "at": list, "other": text })).collect();
            let record = json!({ "id": id, "user": { "score": score, "text": text }, "spans": spans, "flag": flag, "unread": [{ "id": [] }] });
            file += &format!("{record}{end}");
            expected.push(json!([id, score, text, lists, u8::from(flag.unwrap_or(true))]));
        }
        let columns = [
            column("id", "int64", json!([])),
            column("user.score", "float64", json!([])),
            column("user.text", "string", json!([])),
            column("spans.at", "int32", json!([null, null])),
            with(column("flag", "bool", json!([])), "default", json!([{ "boolean": true }])),
        ];
        prop_assert_eq!(read_every_way(&parsed(json!({ "json": columns })), file.as_bytes(), seed), (expected, None));
    }

    #[test]
    fn json_is_accepted_and_read_as_serde_does(
        lines in vec((
            "\"([a語 ]{0,20}|\\\\[\"\\\\/bfnrtx]|\\\\u(00e9|8A9e|d83d|de00|12)|\\\\ud83d\\\\ude00|\t){0,3}\"",
            vec(prop_oneof![9 => " ?-?(0|[1-9][0-9]{0,3})(\\.[0-9]{1,3})?(e1)?", 1 => "[-.01e ]{0,4}"], 0..4),
            "(\"u\":(0|12|01|1x|\"\\\\n\"|\\[\\{\\}\\]|tru|null), ?)?",
            prop_oneof![9 => Just(None), 1 => any::<prop::sample::Index>().prop_map(Some)],
        ), 1..30),
    ) {
        let plan = skipping(parsed(json!({ "json": [column("text", "string", json!([])), column("list", "float64", json!([null]))] })));
        let (mut file, mut expected) = (String::new(), Vec::new());
        for (text, list, unread, dropped) in lines {
            let mut line: Vec<char> = format!("{{{unread}\"text\":{text} ,\"l\\u0069st\" : [{}]}}", list.join(",")).chars().collect();
            dropped.map(|at| line.remove(at.index(line.len())));
            let line = String::from_iter(line);
            if let Ok(Value::Object(record)) = serde_json::from_str(&line)
                && let (Some(text), Some(Value::Array(list))) = (record.get("text"), record.get("list"))
            {
                expected.push(json!([text, Vec::from_iter(list.iter().map(Value::as_f64))]));
            }
            file += &(line + "\n");
        }
        prop_assert_eq!(CALM.run(&plan, &[file.as_bytes()]), (expected, None));
    }

    #[test]
    fn libsvm_gives_what_was_written(
        records in vec((NUMBER, any::<u32>(), vec(("( |  |\t)", prop_oneof![0..99, 0..i32::MAX], NUMBER), 0..6), "( | ?#é 1:2|\n# note)?", LINE_END), 0..12),
        seed: u64,
    ) {
        let (mut file, mut expected) = (String::new(), Vec::new());
        let float = |text: &str| text.parse::<f64>().unwrap() as f32;
        for (label, qid, pairs, comment, end) in records {
            let text: String = pairs.iter().map(|(gap, id, value)| format!("{gap}{id}:{value}")).collect();
            file += &format!("{label} qid:{qid}{text}{comment}{end}");
            let (ids, values): (Vec<_>, Vec<_>) = pairs.iter().map(|(_, id, value)| (*id, float(value))).unzip();
            expected.push(json!([float(&label), ids, values, qid]));
        }
        prop_assert_eq!(read_every_way(&libsvm(true), file.as_bytes(), seed), (expected, None));
    }

    #[test]
    fn skipping_drops_exactly_the_bad_records(lines in vec(0..8usize, 0..60), seed: u64) {
        let bad: [&[u8]; 4] = [b"{", b"{\"a\":\"x\"}", b"{\"a\":1,\"b\":\"\xe8\"}", b"\xaa"];
        let (mut file, mut expected) = (Vec::new(), Vec::new());
        for (row, kind) in lines.into_iter().enumerate() {
            file.extend([bad.get(kind).unwrap_or(&format!("{{\"a\":{row}}}").as_bytes()), &b"\n"[..]].concat());
            expected.extend((kind >= bad.len()).then(|| json!([row])));
        }
        prop_assert_eq!(read_every_way(&skipping(integers()), &file, seed), (expected, None));
    }

    #[test]
    fn skipping_never_misaligns_a_zip(rows in vec(any::<[bool; 2]>(), 0..60), (seed, max_block, helpers) in (any::<u64>(), 1..200u32, 0..3u32)) {
        let file = |part: usize| -> String {
            let line = |(row, is_good): (usize, &[bool; 2])| if is_good[part] { format!("[{row},{row}]\n") } else { "?\n".into() };
            rows.iter().enumerate().map(line).collect()
        };
        let parts = ["0", "1"].map(|path| skipping(parsed(json!({ "json": [column(path, "int32", json!([]))] }))));
        let plan = json!({ "source": { "zip": { "parts": parts, "shortest": false } }, "stages": [] });
        let expected = (0..rows.len()).filter(|&row| rows[row] == [true; 2]).map(|row| json!([row, row])).collect();
        let outcome = World { seed, max_block, helpers, ..CALM }.run(&plan, &[file(0).as_bytes(), file(1).as_bytes()]);
        prop_assert_eq!(outcome, (expected, None));
    }
}

#[test]
fn a_shape_past_the_limit_is_refused_even_with_an_empty_axis() {
    for shape in [json!([65536, 65536]), json!([65536, 65536, 0])] {
        let parsing: Parsing = serde_json::from_value(json!({ "json": [column("a", "int32", shape)] })).unwrap();
        assert!(parsing.compile().is_err());
    }
}

#[test]
fn a_bad_record_gives_its_line_and_field() {
    let at = |field: &str| (1, Code::InvalidArgument, Some(2), Some(field.into()));
    assert_eq!(failure(&integers(), b"{\"a\":1}\r\n\r\n{\"a\":1.5}\n"), at("a"));
    assert_eq!(failure(&integers(), b"{\"a\":1}\n\n{}"), at("a"));
    assert_eq!(failure(&libsvm(false), b"1 1:1\n#\nx 1:1"), at("label"));
    assert_eq!(failure(&libsvm(false), b"1 1:1\n#\n1 2147483648:1"), at("ids"));
    assert_eq!(failure(&libsvm(false), b"1 1:1\n#\n1 1:\n2 1:1"), at("values"));
    assert_eq!(failure(&libsvm(true), b"1 qid:1\n#\n1 1:1"), at("qid"));
}

#[test]
fn json_nested_past_the_limit_is_refused() {
    let file = format!("{{\"b\":{}", "[".repeat(1 << 20));
    assert_eq!(CALM.run(&integers(), &[file.as_bytes()]).1.unwrap().0.code, Code::ResourceExhausted);
}

#[test]
fn a_web_page_is_named_as_such() {
    let (_, error) = read_every_way(&libsvm(false), b"\xef\xbb\xbf\n<!DOCTYPE html>\n<html>", 5);
    assert!(error.unwrap().0.detail.contains("HTML"));
}
