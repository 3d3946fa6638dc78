//! TFRecord, tf.Example and records of one length.

use millrace::error::Code;
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::reading::{column, failure, parsed, plan, read_every_way, skipping, with};
use crate::world::{CALM, seeded};

fn checked(bytes: &[u8]) -> Vec<u8> {
    [bytes, &crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()].concat()
}

fn tfrecord(data: &[u8]) -> Vec<u8> {
    [checked(&(data.len() as u64).to_le_bytes()), checked(data)].concat()
}

fn tfrecords() -> Value {
    plan(json!("tfRecords"))
}

fn varint(value: u64) -> Vec<u8> {
    if value < 0x80 { vec![value as u8] } else { [vec![value as u8 | 0x80], varint(value >> 7)].concat() }
}

fn delimited(number: u8, bytes: &[u8]) -> Vec<u8> {
    [&[number << 3 | 2][..], &varint(bytes.len() as u64), bytes].concat()
}

fn entry(name: &str, value: &[u8]) -> Vec<u8> {
    delimited(1, &[delimited(1, name.as_bytes()), delimited(2, value)].concat())
}

fn numbers(kind: u8, wire: u8, values: impl Iterator<Item = Vec<u8>>, is_packed: bool) -> Vec<u8> {
    let list = if is_packed {
        delimited(1, &Vec::from_iter(values.flatten()))
    } else {
        values.flat_map(|value| [vec![8 | wire], value].concat()).collect()
    };
    delimited(kind, &list)
}

fn int64_list(values: &[i64], is_packed: bool) -> Vec<u8> {
    numbers(3, 0, values.iter().map(|&value| varint(value as u64)), is_packed)
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn tfrecords_give_what_was_written(records in vec("(?s).{0,60}", 0..12), seed: u64) {
        let file: Vec<u8> = records.iter().flat_map(|record| tfrecord(record.as_bytes())).collect();
        let expected = records.iter().map(|record| json!([record])).collect();
        prop_assert_eq!(read_every_way(&tfrecords(), &file, seed), (expected, None));
    }

    #[test]
    fn examples_give_what_was_written(
        records in vec((".{0,70}", [-1e9..1e9f32, -1.0..1.0], vec(any::<i64>(), 0..20), vec(vec(-9..300i64, 0..3), 0..4), any::<bool>()), 0..8),
        seed: u64,
    ) {
        let (mut file, mut expected) = (Vec::new(), Vec::new());
        for (text, point, ids, steps, is_packed) in records {
            let mut features = [
                entry("text", &delimited(1, &delimited(1, text.as_bytes()))),
                entry("point", &numbers(2, 5, point.iter().map(|value| value.to_le_bytes().to_vec()), is_packed)),
                if ids.is_empty() { Vec::new() } else { entry("ids", &int64_list(&ids, is_packed)) },
                entry("unread", &int64_list(&[1], true)),
            ];
            features.rotate_left(ids.len() % 4);
            let list: Vec<u8> = steps.iter().flat_map(|step| delimited(1, &int64_list(step, is_packed))).collect();
            file.extend(tfrecord(&[delimited(1, &features.concat()), delimited(2, &entry("steps", &list))].concat()));
            expected.push(json!([text, point, ids, steps, 7]));
        }
        let columns = [
            column("text", "string", json!([])),
            column("point", "float32", json!([2])),
            column("ids", "int64", json!([null])),
            with(column("steps", "int16", json!([null, null])), "sequence", json!(true)),
            with(column("absent", "int32", json!([])), "default", json!([{ "number": 7 }])),
        ];
        prop_assert_eq!(read_every_way(&parsed(json!({ "example": columns })), &file, seed), (expected, None));
    }

    #[test]
    fn fixed_length_records_lie_between_header_and_footer(
        (header, body, footer, size) in ("h{0,20}", "[a-z]{0,90}", "f{0,20}", 1..9usize),
        seed: u64,
    ) {
        let plan = plan(json!({ "fixedLength": { "recordBytes": size, "headerBytes": header.len(), "footerBytes": footer.len() } }));
        let (rows, error) = read_every_way(&plan, format!("{header}{body}{footer}").as_bytes(), seed);
        prop_assert_eq!(rows, Vec::from_iter((0..body.len() / size).map(|row| json!([body[row * size..][..size]]))));
        prop_assert_eq!(error.map(|error| error.0.code), (body.len() % size > 0).then_some(Code::DataLoss));
    }
}

#[test]
fn a_tfrecord_cut_or_damaged_anywhere_fails_after_the_records_before_it() {
    let (first, file) = (tfrecord(b"one").len(), [tfrecord(b"one"), tfrecord(b"two")].concat());
    for at in first..file.len() {
        let mut damaged = file.clone();
        damaged[at] ^= 4;
        assert_eq!(failure(&tfrecords(), &damaged), (1, Code::DataLoss, Some(1), None));
        assert_eq!(failure(&tfrecords(), &file[..at.max(first + 1)]), (1, Code::DataLoss, Some(1), None));
    }
}

#[test]
fn a_tfrecord_with_damaged_data_can_be_skipped() {
    let mut file = [tfrecord(b"one"), tfrecord(b"two")].concat();
    file[12] ^= 1;
    assert_eq!(read_every_way(&skipping(tfrecords()), &file, 1), (vec![json!(["two"])], None));
}

#[test]
fn a_tfrecord_whose_length_looks_like_gzip_is_read_as_it_is() {
    let record = "x".repeat(0x08_8b1f);
    assert_eq!(CALM.run(&tfrecords(), &[&tfrecord(record.as_bytes())]), (vec![json!([record])], None));
}

#[test]
fn a_tfrecord_past_the_limit_is_refused_by_its_header_alone() {
    for len in [(64 << 20) + 1, 1 << 32, u64::MAX] {
        assert_eq!(failure(&tfrecords(), &checked(&len.to_le_bytes())), (0, Code::ResourceExhausted, Some(0), None));
    }
}

#[test]
fn a_feature_of_another_kind_size_or_range_is_named() {
    let plan = parsed(json!({ "example": [column("a", "uint8", json!([]))] }));
    let example = |feature: &[u8]| tfrecord(&delimited(1, &entry("a", feature)));
    let claims_4_gib = b"\x1a\xff\xff\xff\xff\x0f".to_vec();
    for bad in [delimited(1, b""), int64_list(&[1, 2], true), int64_list(&[256], true), Vec::new(), claims_4_gib] {
        let file = [example(&int64_list(&[1], true)), example(&bad)].concat();
        assert_eq!(failure(&plan, &file), (1, Code::InvalidArgument, Some(1), Some("a".into())));
    }
}
