//! `.npy`, IDX, and the directory of a `.npz`.

use millrace::error::Code;
use millrace::format::zip::members;
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::reading::{failure, field, plan, read_every_way};
use crate::world::seeded;

fn array(kind: &str, dtype: &str, row_shape: Value) -> Value {
    plan(json!({ "array": { "kind": kind, "field": field("x", dtype, row_shape), "checksums": [] } }))
}

fn npy(descr: &str, order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({shape}), }}   \n");
    [&b"\x93NUMPY\x01\0"[..], &(header.len() as u16).to_le_bytes(), header.as_bytes(), data].concat()
}

fn idx(code: u8, shape: &[u32], data: &[u8]) -> Vec<u8> {
    let sizes: Vec<u8> = shape.iter().flat_map(|size| size.to_be_bytes()).collect();
    [&[0, 0, code, shape.len() as u8], &sizes[..], data].concat()
}

proptest! {
    #![proptest_config(seeded(50))]

    #[test]
    fn arrays_give_their_rows_in_any_order_of_axes_or_bytes(rows in vec(any::<[[i32; 3]; 2]>(), 0..12), seed: u64) {
        let (count, values) = (rows.len(), rows.as_flattened().as_flattened());
        let (shape, expected) = (format!("{count}, 2, 3"), Vec::from_iter(rows.iter().map(|row| json!([row]))));
        let little: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        let big: Vec<u8> = values.iter().flat_map(|value| value.to_be_bytes()).collect();
        let by_column: Vec<u8> =
            (0..values.len()).flat_map(|at| rows[at % count][at / count % 2][at / count / 2].to_le_bytes()).collect();
        for (kind, dtype, file) in [
            ("npy", "int32", npy("<i4", "False", &shape, &little)),
            ("npy", "int64", npy(">i4", "False", &shape, &big)),
            ("npy", "int32", npy("<i4", "True", &shape, &by_column)),
            ("idx", "int32", idx(0x0c, &[count as u32, 2, 3], &big)),
        ] {
            prop_assert_eq!(read_every_way(&array(kind, dtype, json!([2, 3])), &file, seed), (expected.clone(), None));
        }
    }
}

#[test]
fn numpy_types_without_a_dtype_of_their_own_are_converted() {
    for (descr, dtype, data, expected) in [
        ("<f2", "float32", &b"\x00\xc1\x01\x00"[..], json!([-2.5, 2f64.powi(-24)])),
        ("<u4", "int64", b"\xff\xff\xff\xff\x01\0\0\0", json!([u32::MAX, 1])),
        ("|b1", "bool", b"\x00\x02", json!([0, 1])),
        ("|S3", "bytes", b"a\0bc\0\0", json!(["a\0b", "c"])),
        (">U2", "string", b"\0\0\0\xe9\0\0\x8a\x9e\0\0\0a\0\0\0\0", json!(["é語", "a"])),
    ] {
        let outcome = read_every_way(&array("npy", dtype, json!([2])), &npy(descr, "False", "1, 2", data), 3);
        assert_eq!(outcome, (vec![json!([expected])], None), "{descr}");
    }
}

#[test]
fn a_value_that_does_not_fit_comes_after_the_rows_before_it() {
    let file = npy("<i2", "False", "2, 2", &[1, 0, 2, 0, 3, 0, 0, 1]);
    let (rows, _, position, _) = failure(&array("npy", "uint8", json!([2])), &file);
    assert_eq!((rows, position), (1, Some(1)));
}

#[test]
fn an_array_cut_anywhere_or_with_bytes_to_spare_is_refused() {
    for (kind, file) in [("npy", npy("|u1", "False", "2, 2", &[1; 4])), ("idx", idx(8, &[2, 2], &[1; 4]))] {
        let plan = array(kind, "uint8", json!([2]));
        (0..file.len()).for_each(|len| assert_eq!(failure(&plan, &file[..len]).1, Code::DataLoss));
        assert_eq!(failure(&plan, &[&file[..], &[0]].concat()).0, 2);
    }
}

#[test]
fn a_header_that_claims_too_much_is_refused_without_the_data() {
    for (kind, file, code) in [
        ("npy", b"\x93NUMPY\x02\0\xff\xff\xff\xff".to_vec(), Code::InvalidArgument),
        ("npy", npy("|u1", "False", "1, 4294967296, 4294967296", b""), Code::ResourceExhausted),
        ("npy", npy("<U4000000000", "False", "1,", b""), Code::ResourceExhausted),
        ("npy", npy("|S0", "False", "0, 65536, 65536", b""), Code::ResourceExhausted),
        ("npy", npy("|u1", "True", "1000000000, 2", b""), Code::ResourceExhausted),
        ("npy", npy("|u1", "False", "18446744073709551615, 2", b""), Code::DataLoss),
        ("npy", npy("|u1", "False", "18446744073709551615, 0", b""), Code::InvalidArgument),
        ("idx", idx(8, &[u32::MAX; 3], b""), Code::ResourceExhausted),
        ("idx", idx(8, &[1; 255], b""), Code::InvalidArgument),
    ] {
        assert_eq!(failure(&array(kind, "uint8", json!([2])), &file).1, code, "{}", file.escape_ascii());
    }
}

#[test]
fn a_zip_directory_is_listed_whole_or_refused_however_short_the_tail() {
    // Written by Python's zipfile. A fuzz seed has four bytes of options in front.
    for seed in [&include_bytes!("../../fuzz/seeds/zip/plain")[..], include_bytes!("../../fuzz/seeds/zip/zip64")] {
        let archive = &seed[4..];
        let directory = memchr::memmem::find(archive, b"PK\x01\x02").unwrap();
        for start in 0..=archive.len() {
            let listed = members(&archive[start..], archive.len() as u64).ok();
            let names = listed.map(|all| Vec::from_iter(all.into_iter().map(|one| (one.name, one.is_deflated))));
            let expected = (start <= directory).then(|| vec![("x.npy".into(), false), ("y.npy".into(), true)]);
            assert_eq!(names, expected, "from byte {start}");
        }
        assert_eq!(members(archive, 10).unwrap_err().0.code, Code::DataLoss);
    }
}

#[test]
fn a_zip_directory_that_lacks_a_member_is_refused() {
    let mut archive = include_bytes!("../../fuzz/seeds/zip/plain")[4..].to_vec();
    let end = archive.len() - 22;
    (archive[end + 8], archive[end + 10]) = (3, 3);
    assert_eq!(members(&archive, archive.len() as u64).unwrap_err().0.code, Code::DataLoss);
}
