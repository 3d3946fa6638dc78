#![no_main]

use millrace::format::array::ArrayKind;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(mut case) = millrace_fuzz::Case::new(input) else { return };
    case.check_array(ArrayKind::Idx);
});
