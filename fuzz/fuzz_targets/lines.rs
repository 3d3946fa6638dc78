#![no_main]

use millrace::format::Format;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(mut case) = millrace_fuzz::Case::new(input) else { return };
    case.check(&Format::Lines { field: "line".into() }, case.file);
});
