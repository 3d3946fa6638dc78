use std::collections::HashMap;

use millrace::column::Strings;
use millrace::table::Table;
use millrace::text::whitespace;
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
