#![no_main]

use millrace::column::DType;
use millrace::format::csv::{CsvOptions, propose};
use millrace::format::{Format, Parsing};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(mut case) = millrace_fuzz::Case::new(input) else { return };
    let (decimal, thousands) =
        case.pick(&[(None, None), (Some(b','), Some(b'.')), (Some(b'.'), None), (None, Some(b','))]);
    let options = CsvOptions {
        delimiter: case.pick(&[None, Some(b','), Some(b'\t'), Some(b' ')]),
        quote: case.pick(&[Some(b'"'), None]),
        decimal,
        thousands,
        header: !case.flag(),
        skip_lines: case.pick(&[None, Some(0), Some(2), Some(u32::MAX)]),
        trim: case.flag(),
        keeps_totals: false,
    };
    let _ = propose(case.file, case.flag(), &options);

    let dtype = case.pick(&DType::ALL);
    let mut columns =
        vec![case.column("a", DType::String, &[]), case.column("b", dtype, &[]), case.column("c", DType::Int32, &[])];
    columns.truncate(case.pick(&[3, 2, 1]));
    if case.flag() {
        columns[0].index = Some(2);
    }
    // Blank lines use up most of the head, so that a short file is still read as a stream.
    let file = [&vec![b'\n'; case.pick(&[0, 197])], case.file].concat();
    case.check(&Format::Parsed(Parsing::Csv(columns, options)), &file);
});
