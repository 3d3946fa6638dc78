use millrace::error::Code;
use proptest::prelude::*;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};

use crate::reading::gzip;
use crate::world::{CALM, World, lines, seeded};

fn read(world: World, file: &[u8]) -> (Vec<Value>, Option<(Code, Option<u64>)>) {
    let (elements, error) = world.run(&lines("line", json!([])), &[file]);
    (
        elements.into_iter().map(|element| element[0].clone()).collect(),
        error.map(|error| (error.0.code, error.0.position)),
    )
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    compress_to_vec(bytes, CompressionLevel::Fastest)
}

const SKIPPABLE_FRAME: &[u8] = b"\x53\x2a\x4d\x18\x03\0\0\0abc";

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn lines_are_the_same_however_the_file_is_cut_or_compressed(
        text in "\u{feff}?(\r|\n|\r\n|é|語|\u{feff}|[a(P]{0,90}){0,30}",
        (seed, max_block, at) in (any::<u64>(), 1..70u32, any::<prop::sample::Index>()),
    ) {
        let clean = text.strip_prefix('\u{feff}').unwrap_or(&text).replace("\r\n", "\n").replace('\r', "\n");
        let expected: Vec<Value> = clean.split_terminator('\n').map(Value::from).collect();
        let (head, tail) = text.as_bytes().split_at(at.index(text.len() + 1));
        for file in [text.clone().into_bytes(), [gzip(head), gzip(tail), vec![0; seed as usize % 99]].concat(), [SKIPPABLE_FRAME, &zstd(head), &zstd(tail)].concat()] {
            prop_assert_eq!(read(World { seed, max_block, ..CALM }, &file), (expected.clone(), None));
        }
    }
}

#[test]
fn a_compressed_file_cut_or_damaged_anywhere_is_never_taken_for_whole() {
    let text = "one line\nand another\n".repeat(20);
    for file in [gzip(text.as_bytes()), zstd(text.as_bytes())] {
        for len in 4..file.len() {
            assert_eq!(read(CALM, &file[..len]).1.map(|error| error.0), Some(Code::DataLoss), "cut to {len} bytes");
        }
        for at in 10..file.len() {
            let mut damaged = file.clone();
            damaged[at] ^= 0x10;
            let (lines, error) = read(CALM, &damaged);
            assert!(error.is_some() || lines == read(CALM, &file).0, "damaged at {at}");
        }
    }
}

#[test]
fn a_file_that_expands_a_thousandfold_comes_out_whole() {
    let text = ("x".repeat(999) + "\n").repeat(3000);
    for file in [gzip(text.as_bytes()), zstd(text.as_bytes())] {
        assert_eq!(read(CALM, &file), (vec![json!("x".repeat(999)); 3000], None));
    }
}

#[test]
fn invalid_utf8_comes_after_the_lines_before_it() {
    for max_block in [1, 3, 100] {
        let outcome = read(World { max_block, ..CALM }, b"a\r\n\nb\xe8\xaa\nc\n");
        assert_eq!(outcome, (vec![json!("a"), json!("")], Some((Code::InvalidArgument, Some(2)))));
    }
}

#[test]
fn a_line_past_the_limit_is_refused() {
    let file = [&b"a\n"[..], &vec![b'x'; (64 << 20) + 1]].concat();
    assert_eq!(read(CALM, &file), (vec![json!("a")], Some((Code::ResourceExhausted, Some(1)))));
}
