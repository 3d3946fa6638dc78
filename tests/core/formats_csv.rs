use csv_core::{ReadFieldResult, ReaderBuilder};
use millrace::error::Code;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::reading::{column, failure, parsed, read_every_way, skipping};
use crate::world::{CALM, seeded};

/// Columns `a`, `b` and so on.
fn csv(dtypes: &[&str], delimiter: Option<u8>, header: bool) -> Value {
    let columns: Vec<_> =
        dtypes.iter().zip(["a", "b", "c"]).map(|(dtype, name)| column(name, dtype, json!([]))).collect();
    parsed(json!({ "csv": [columns, { "delimiter": delimiter, "quote": b'"', "header": header, "trim": false }] }))
}

fn read_with_csv_core(mut file: &[u8], delimiter: u8) -> Vec<Value> {
    let (mut reader, mut buffer) = (ReaderBuilder::new().delimiter(delimiter).build(), vec![0; file.len() + 1]);
    let (mut records, mut record, mut len) = (Vec::new(), Vec::new(), 0);
    loop {
        let (result, read, written) = reader.read_field(file, &mut buffer[len..]);
        (file, len) = (&file[read..], len + written);
        match result {
            ReadFieldResult::End => return records,
            ReadFieldResult::Field { record_end } => {
                record.push(Value::from(str::from_utf8(&buffer[..std::mem::take(&mut len)]).unwrap()));
                records.extend(record_end.then(|| Value::from(std::mem::take(&mut record))));
            }
            _ => {}
        }
    }
}

/// Quoted or bare, with `,` for the delimiter. Unlike csv-core, we let spaces come before an opening quote.
const CELL: &str = "\"(\"\"|[a ,\r\né]|x{60}){0,6}\"|( ?[aé]([a \"']|x{60}){0,4})?";

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn cells_are_those_that_csv_core_finds(
        rows in vec(([CELL, CELL, CELL], "(\n|\r\n|\r){1,2}"), 0..150),
        (delimiter, ends_bare, seed) in (select(&b",;\t|"[..]), any::<bool>(), any::<u64>()),
    ) {
        // We also leave out a record that has only delimiters.
        let rows = rows.iter().filter(|(cells, _)| !cells.concat().is_empty());
        let text: String = rows.map(|(cells, end)| cells.join(",") + end).collect();
        let text = text.replace(',', &char::from(delimiter).to_string());
        let file = if ends_bare { text.trim_end_matches(['\r', '\n']) } else { &text }.as_bytes();
        let outcome = read_every_way(&csv(&["string"; 3], Some(delimiter), false), file, seed);
        prop_assert_eq!(outcome, (read_with_csv_core(file, delimiter), None));
    }

    #[test]
    fn a_file_as_a_spreadsheet_saves_it_gives_the_rows_of_a_clean_one(
        rows in vec(("[a-zé]{1,8}", "-?[0-9]{1,4}\\.[0-9]{1,2}", any::<i32>()), 3..260),
        (delimiter, point) in select(&[(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ",")][..]),
        (top, end, pad, spare) in ("\u{feff}?(Results\n\n?)?", "\n|\r\n|\r", " ?", 0..3usize),
        seed: u64,
    ) {
        let line = |cells: [&str; 3]| cells.join(delimiter) + &delimiter.repeat(spare) + &end;
        let (mut file, mut expected) = (top + &line(["C", &format!("{pad}a"), "b"]), Vec::new());
        for (a, b, c) in rows {
            file += &line([&format!("{c}{pad}"), &a, &format!("{pad}{}", b.replace('.', point))]);
            expected.push(json!([a, b.parse::<f64>().unwrap(), c]));
        }
        file += &line([""; 3]);
        let plan = csv(&["string", "float64", "int32"], None, true);
        prop_assert_eq!(read_every_way(&plan, file.as_bytes(), seed), (expected, None));
    }
}

#[test]
fn a_bad_cell_gives_its_line_counting_quoted_breaks() {
    let (plan, good) = (csv(&["string", "int32"], None, true), "\"x\r\ny\",1\r\n".repeat(150));
    let file = format!("a,b\r\n{good}z,n/a\r\nw,2\r\n");
    assert_eq!(failure(&plan, file.as_bytes()), (150, Code::InvalidArgument, Some(301), Some("b".into())));
    assert_eq!(read_every_way(&skipping(plan), file.as_bytes(), 1).0[149..], [json!(["x\r\ny", 1]), json!(["w", 2])]);
}

#[test]
fn a_quote_that_is_never_closed_is_refused_at_the_end_or_at_the_limit() {
    let (plan, start) = (csv(&["string", "int32"], None, true), b"a,b\nx,1\n\"y,2\n");
    assert_eq!(failure(&plan, start), (1, Code::DataLoss, Some(2), None));
    let report = CALM.run(&plan, &[&[&start[..], &vec![b'x'; 65 << 20]].concat()]).1.unwrap().0;
    assert_eq!((report.code, report.position), (Code::ResourceExhausted, Some(2)));
}
