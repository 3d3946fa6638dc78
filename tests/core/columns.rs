use millrace::column::collate::Collation;
use millrace::column::{Chunk, Column, DType, Field, Kind, Scalar, Type, numbers, offsets_of};
use millrace::wire;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::world::{cell, seeded};

fn lists(dtype: DType, rows: &[Vec<u8>]) -> Column {
    let flat = rows.concat();
    let values = match dtype {
        DType::String => Column::Strings(flat.iter().map(u8::to_string).collect()),
        _ => numbers::cast(&Column::numbers(DType::Uint8, flat), DType::Uint8, dtype).unwrap(),
    };
    Column::list(offsets_of(rows.iter().map(Vec::len)), values)
}

fn cells(column: &Column) -> Vec<Value> {
    (0..column.len()).map(|row| cell(column, row)).collect()
}

/// Rows on both sides of each length at which copying changes its method.
fn rows() -> impl Strategy<Value = (DType, Vec<Vec<u8>>)> {
    let row =
        prop_oneof![0..4usize, 0..40usize, 0..1200usize].prop_flat_map(|len| prop::collection::vec(any::<u8>(), len));
    (
        prop::sample::select(&[DType::Uint8, DType::Int16, DType::Int32, DType::Int64, DType::String][..]),
        prop::collection::vec(row, 1..12),
    )
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn picked_rows_survive_gathering_and_the_wire((dtype, rows) in rows(), picks in prop::collection::vec((0..12usize, 0..3usize), 0..20)) {
        let column = lists(dtype, &rows);
        let runs: Vec<_> = picks.iter().map(|&(start, len)| start.min(rows.len())..(start + len).min(rows.len())).collect();
        let expected: Vec<_> = runs.iter().cloned().flatten().map(|row| cell(&column, row)).collect();
        let (chunk, mut parcel) = (Chunk::read_from(0, 0, rows.len(), vec![column]).select(&runs), Vec::new());
        let skipped = chunk.rows / 3;
        wire::pack(&chunk.slice(skipped..chunk.rows), &mut parcel);
        prop_assert_eq!(cells(&wire::open_whole(&[], parcel.into()).unwrap().fields[0]), &expected[skipped..]);
    }

    #[test]
    fn many_elements_of_one_shape_are_written_as_each_is_alone(
        (dtype, _) in rows(), count in 1..40usize, skipped in 0..3usize, shapes in prop::collection::vec(prop::collection::vec(0..9u32, 0..3), 1..4),
    ) {
        let field = |shape: &Vec<u32>| Field { name: String::new(), ty: Type::dense(dtype, shape.iter().copied().map(Some).collect()), axes: None };
        let column = |shape: &Vec<u32>| {
            let values = (0..(skipped + count) * shape.iter().product::<u32>() as usize).map(|value| value as u8).collect();
            Column::dense(skipped + count, shape, lists(dtype, &[values]).leaf().clone())
        };
        let (fields, all): (Vec<_>, _) = (shapes.iter().map(field).collect(), Chunk::read_from(0, 0, skipped + count, shapes.iter().map(column).collect()));
        let (chunk, [mut together, mut singles, mut one]) = (all.slice(skipped..all.rows), Default::default());
        let alone: Vec<Vec<u8>> = (0..count).map(|row| { wire::write_elements(&fields, &chunk, row..row + 1, &mut one); one.clone() }).collect();

        let lens = wire::write_singles(&fields, &chunk, &mut singles);
        prop_assert_eq!((lens, singles), (alone.iter().map(|parcel| parcel.len() as u32).collect(), alone.concat()));
        wire::write_elements(&fields, &all, skipped..all.rows, &mut together);
        prop_assert_eq!(&together[wire::HEADER_BYTES..], alone.iter().flat_map(|parcel| &parcel[wire::HEADER_BYTES..]).copied().collect::<Vec<_>>());
        let opened = wire::open_whole(&fields, together.into()).unwrap();
        prop_assert_eq!(opened.fields.iter().map(cells).collect::<Vec<_>>(), chunk.fields.iter().map(cells).collect::<Vec<_>>());
    }

    #[test]
    fn padding_fills_each_row_to_the_longest((dtype, rows) in rows()) {
        let (pad, padding) = if dtype.is_text() { (Scalar::String("-".into()), json!("-")) } else { (Scalar::Number(7.0), json!(7)) };
        let (column, longest) = (lists(dtype, &rows), rows.iter().map(Vec::len).max().unwrap());
        let mut expected = Vec::new();
        for (index, row) in cells(&column).iter().enumerate() {
            expected.extend_from_slice(row.as_array().unwrap());
            expected.resize((index + 1) * longest, padding.clone());
        }
        let collation = Collation::pad(&Type { dtype, kind: Kind::Dense, shape: Some(vec![None]) }, None, Some(&pad)).unwrap();
        let batches = collation.apply(&Column::list(vec![0, rows.len() as u32], column)).unwrap();
        prop_assert_eq!(cell(&batches, 0), json!([expected, [rows.len(), longest]]));
    }
}

#[test]
fn a_cast_never_wraps() {
    let cast = |value: f64, to| {
        numbers::cast(&Column::numbers(DType::Float64, vec![value]), DType::Float64, to).ok().map(|out| cell(&out, 0))
    };
    assert_eq!(
        [-128.9, 127.9, 128.0, -129.0].map(|value| cast(value, DType::Int8)),
        [Some(json!(-128)), Some(json!(127)), None, None]
    );
    assert_eq!(
        [-(2f64.powi(63)), 2f64.powi(63), f64::NAN].map(|value| cast(value, DType::Int64)),
        [Some(json!(i64::MIN)), None, None]
    );
}
