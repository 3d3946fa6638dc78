//! WebDataset's tar shards.

use millrace::error::Code;
use millrace::format::Format;
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::reading::{column, failure, plan, read_every_way, skipping, with};
use crate::world::{CALM, seeded};

fn header(name: &[u8], prefix: &str, size: &[u8], kind: u8) -> Vec<u8> {
    let mut header = vec![0; 512];
    let parts =
        [(0, name), (124, size), (148, b"        "), (156, &[kind]), (257, b"ustar\0"), (345, prefix.as_bytes())];
    parts.iter().for_each(|(at, part)| header[*at..][..part.len()].copy_from_slice(part));
    let sum = format!("{:06o}\0", header.iter().map(|&byte| u32::from(byte)).sum::<u32>());
    header[148..155].copy_from_slice(sum.as_bytes());
    header
}

fn padded(header: Vec<u8>, body: &[u8]) -> Vec<u8> {
    [&header, body, &vec![0; body.len().wrapping_neg() % 512]].concat()
}

fn member(name: &str, kind: u8, body: &[u8]) -> Vec<u8> {
    padded(header(name.as_bytes(), "", format!("{:011o}", body.len()).as_bytes(), kind), body)
}

/// The same file as each kind of writer has it.
fn written(style: u8, folder: &str, name: &str, body: &[u8]) -> Vec<u8> {
    let (path, pax) = (format!("{folder}/{name}"), |entry: String| format!("{:04} {entry}\n", entry.len() + 6));
    match style {
        0 => padded(header(name.as_bytes(), folder, format!("{:o} ", body.len()).as_bytes(), 0), body),
        1 => {
            let size = [&[0x80, 0, 0, 0][..], &(body.len() as u64).to_be_bytes()].concat();
            [
                member("././@LongLink", b'L', format!("{path}\0").as_bytes()),
                padded(header(b"cut", "", &size, b'0'), body),
            ]
            .concat()
        }
        _ => {
            let records = ["mtime=1.5".into(), format!("path={path}"), format!("size={}", body.len())].map(pax);
            [member("Pax/cut.x", b'x', records.concat().as_bytes()), padded(header(b"cut", "", b"0", b'0'), body)]
                .concat()
        }
    }
}

fn shard(members: &[(&str, &[u8])]) -> Vec<u8> {
    members.iter().flat_map(|(name, body)| member(name, b'0', body)).chain([0; 1024]).collect()
}

fn format() -> Value {
    let image = with(column("image", "bytes", json!([])), "from", json!(["jpg", "seg.png"]));
    let text = with(column("txt", "string", json!([])), "default", json!([{ "string": "none" }]));
    json!({ "tar": [image, column("cls", "int16", json!([])), text] })
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn samples_are_what_was_written_and_can_be_read_from_any_anchor(
        samples in vec((0..3u8, "v1\\.[a-zé]{0,60}", "[a-z]{0,1100}", any::<i16>(), prop::option::of(".{0,9}"), any::<[bool; 3]>()), 0..6),
        (seed, block_bytes) in (any::<u64>(), 200..3000usize),
    ) {
        let (mut file, mut expected) = (member("global", b'g', b"8 a=b c\n"), Vec::new());
        for (at, (style, folder, image, label, text, [has_both, has_litter, ends_archive])) in samples.into_iter().enumerate() {
            let write = |extension: &str, body: &str| written(style, &folder, &format!("{at}.{extension}"), body.as_bytes());
            file.extend(write("seg.png", if has_both { "second choice" } else { &image }));
            if has_litter {
                file.extend([member("a/._7.jpg", b'0', b"x"), member("b.jpg", b'5', b""), member("LICENSE", b'0', b"x")].concat());
            }
            file.extend([write("cls", &format!("{label}\n")), write("unread", &image)].concat());
            file.extend(has_both.then(|| write("JPG", &image)).into_iter().chain(text.as_ref().map(|text| write("txt", text))).flatten());
            file.extend(vec![0; 1536 * usize::from(ends_archive)]);
            expected.push(json!([format!("{folder}/{at}"), image, label, text.unwrap_or("none".into())]));
        }
        file.extend([0; 1024]);
        prop_assert_eq!(read_every_way(&plan(format()), &file, seed), (expected.clone(), None));

        let reader = serde_json::from_value::<Format>(format()).unwrap().compile(false).unwrap();
        let (mut framer, mut fed) = ((reader.framer)(0, 0), 0);
        for block in file.chunks(block_bytes) {
            framer.feed(Some(block), &mut Vec::new()).unwrap();
            fed += block.len();
            let rest = CALM.run(&plan(format()), &[&file[fed - framer.held_bytes().unwrap()..]]);
            prop_assert_eq!(rest, (expected[framer.position() as usize..].to_vec(), None));
        }
    }
}

#[test]
fn a_shard_cut_anywhere_or_with_a_damaged_header_is_data_loss() {
    let file = shard(&[("0.jpg", b"a"), ("0.cls", b"1"), ("1.jpg", b"b"), ("1.cls", b"2")]);
    let outcome = |file: &[u8]| {
        let (rows, error) = CALM.run(&plan(format()), &[file]);
        (rows.len(), error.map(|error| error.0.code))
    };
    for len in 0..file.len() - 512 {
        assert_eq!(outcome(&file[..len]), (usize::from(len >= 2560), Some(Code::DataLoss)), "cut to {len} bytes");
    }
    for at in (3072..3584).filter(|at| !(154..156).contains(&(at % 512))) {
        let mut damaged = file.clone();
        damaged[at] ^= 4;
        assert_eq!(outcome(&damaged), (1, Some(Code::DataLoss)), "damaged at {at}");
    }
}

#[test]
fn a_bad_sample_is_named_and_can_be_skipped() {
    let [image, label] = [member("1.jpg", b'0', b"x"), member("1.cls", b'0', b"1")];
    for (bad, code, field) in [
        (label.clone(), Code::InvalidArgument, "image"),
        ([&image[..], &member("1.cls", b'0', b"cat")].concat(), Code::InvalidArgument, "cls"),
        ([&image[..], &label, &image].concat(), Code::InvalidArgument, "image"),
        ([&image[..], &label, &member("1.txt", b'0', b"\xff")].concat(), Code::InvalidArgument, "txt"),
        ([&member("1.jpg", b'1', b"")[..], &label].concat(), Code::Unimplemented, "image"),
    ] {
        let file =
            [shard(&[("0.jpg", b"a"), ("0.cls", b"0")]), bad, shard(&[("2.jpg", b"b"), ("2.cls", b"2")])].concat();
        assert_eq!(failure(&plan(format()), &file), (1, code, Some(1), Some(field.into())));
        let kept = vec![json!(["0", "a", 0, "none"]), json!(["2", "b", 2, "none"])];
        assert_eq!(read_every_way(&skipping(plan(format())), &file, 1), (kept, None));
    }
}

#[test]
fn a_member_past_the_limit_is_refused_by_its_header_alone() {
    for kind in *b"0Lx" {
        let file = header(b"0.jpg", "", b"77777777777", kind);
        assert_eq!(failure(&plan(format()), &file), (0, Code::ResourceExhausted, Some(0), None));
    }
}
