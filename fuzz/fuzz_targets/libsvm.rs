#![no_main]

use millrace::format::{Format, Parsing};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(mut case) = millrace_fuzz::Case::new(input) else { return };
    let qid = case.flag();
    case.check(&Format::Parsed(Parsing::Libsvm { qid }), case.file);
});
