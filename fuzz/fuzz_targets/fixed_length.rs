#![no_main]

use millrace::format::Format;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(mut case) = millrace_fuzz::Case::new(input) else { return };
    let [record_bytes, header_bytes, footer_bytes] =
        [(); 3].map(|()| case.pick(&[3, 0, 1, 2, 7, 100, 64 << 20, u32::MAX]));
    case.check(&Format::FixedLength { record_bytes, header_bytes, footer_bytes }, case.file);
});
