#![no_main]

use millrace::column::DType;
use millrace::format::{Format, Parsing};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(mut case) = millrace_fuzz::Case::new(input) else { return };
    let dtype = case.pick(&DType::ALL);
    let columns = vec![
        case.column("a", dtype, &[]),
        case.column("b", DType::String, &[]),
        case.column("c", DType::Int32, &[None]),
        case.column("d.x", DType::Float64, &[None, Some(2)]),
        case.column("d.y", DType::String, &[None, None]),
        case.column("e.1", DType::Bool, &[]),
        case.column("e.k", dtype, &[Some(2)]),
    ];
    case.check(&Format::Parsed(Parsing::Json(columns)), case.file);
});
