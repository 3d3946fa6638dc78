use std::collections::HashMap;

use millrace::column::{DType, Strings};
use millrace::table::Table;
use millrace::text::case::change_case;
use millrace::text::decimal::Decimals;
use millrace::text::{number, whitespace};
use proptest::prelude::*;
use serde_json::Value;

use crate::world::{cell, seeded, table};

/// Around the longest inline key, and of bytes that its padding could be mistaken for.
fn word() -> impl Strategy<Value = Vec<u8>> {
    let tail = prop::collection::vec(prop::sample::select(&[0u8, 1, 16, b'a', 0xff][..]), 0..4);
    (prop::sample::select(&[0usize, 7, 13, 14, 40][..]), tail).prop_map(|(len, tail)| [vec![b'a'; len], tail].concat())
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn splitting_by_masks_equals_splitting_byte_by_byte(texts in prop::collection::vec("([a\0\u{8}\u{e}é\u{a0}]{0,70}|[ \t-\r]{1,3}|a ){0,40}", 0..6)) {
        let words = whitespace::split(&texts.iter().collect());
        for (row, text) in texts.iter().enumerate() {
            let expected: Value = text.split([' ', '\t', '\n', '\x0b', '\x0c', '\r']).filter(|word| !word.is_empty()).collect();
            prop_assert_eq!(cell(&words, row), expected);
        }
    }

    #[test]
    fn case_changes_as_in_the_standard_library(texts in prop::collection::vec("([a-zA-Z .]|[À-ӿ]|[ΣςßİıǅŉȺẞΩK𐐀𐐨語Ḁ-ỿ]|\\PC){0,12}", 0..20), upper: bool) {
        let expected: Strings = texts.iter().map(|text| if upper { text.to_uppercase() } else { text.to_lowercase() }).collect();
        prop_assert!(change_case(&texts.iter().collect(), upper, false).iter().eq(expected.iter()));
    }

    #[test]
    fn a_table_equals_a_hash_map_on_any_thread(known in prop::collection::btree_set(word(), 1..300), asked in prop::collection::vec(word(), 0..200)) {
        let reference: HashMap<_, _> = known.iter().zip(0..).collect();
        let expected: Vec<i32> = asked.iter().map(|word| reference.get(word).copied().unwrap_or(-1)).collect();
        let (original, mut parcel) = (table(&known.iter().collect::<Vec<_>>()), Vec::new());
        original.pack(&mut parcel);
        for table in [original, Table::unpack(parcel.into()).unwrap()] {
            prop_assert_eq!(&table.lookup(&asked.iter().collect::<Strings>()), &expected);
        }
    }
}

/// Decimals of every length, texts that only look like them, and those next to a tie between two `f32`.
fn decimal() -> impl Strategy<Value = String> {
    let near_tie = (1e-5..1e15f32, 0..24usize, -2..3i64).prop_map(|(low, decimals, nudge)| {
        let tie = f64::from(low).midpoint(low.next_up().into());
        format!("{:.decimals$}", f64::from_bits(tie.to_bits().wrapping_add_signed(nudge)))
    });
    prop_oneof![
        "-?[0-9]{0,18}",
        "-?0?[0-9]{0,9}\\.0{0,6}[0-9]{0,25}",
        "[-./:0-9]{0,5}",
        "1\\.[0-9]{12,20}[-./:e][0-9]{0,9}",
        near_tie
    ]
}

proptest! {
    #![proptest_config(seeded(20_000))]

    #[test]
    fn a_plain_decimal_is_read_exactly_or_declined(before in "[-.1]{17}", text in decimal(), after in "[-.1]{0,2}") {
        let (bytes, span) = ([before, text.clone(), after].concat(), [17, 17 + text.len() as u32]);
        for dtype in [DType::Float32, DType::Float64, DType::Int64, DType::Int16, DType::Bool] {
            let (fast, exact) = (Decimals::new(dtype, b'.').read(bytes.as_bytes(), span), number::parse(text.as_bytes(), dtype, false).ok());
            prop_assert!(fast == exact || (fast.is_none() && (text.len() > 7 || dtype == DType::Float32)), "{dtype}: {fast:?}, not {exact:?}");
        }
    }
}
