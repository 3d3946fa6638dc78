#![no_main]

use millrace::column::DType;
use millrace::format::{ColumnSpec, Format, Parsing};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(mut case) = millrace_fuzz::Case::new(input) else { return };
    let (dtype, dims) =
        (case.pick(&DType::ALL), case.pick(&[&[None][..], &[], &[Some(2)], &[None, Some(2)], &[Some(0)]]));
    let steps = case.pick(&[&[None, None][..], &[None], &[None, Some(2)], &[Some(2), None]]);
    let columns = vec![
        case.column("a", dtype, dims),
        case.column("b", DType::String, &[]),
        case.column("c", DType::Int32, &[None]),
        ColumnSpec { sequence: true, ..case.column("s", DType::Int64, steps) },
    ];
    let file = millrace_fuzz::tfrecords(case.file.split(|&byte| byte == b'|'));
    case.check(&Format::Parsed(Parsing::Example(columns)), &file);
});
