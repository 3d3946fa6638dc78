#![no_main]

use millrace::format::Format;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(mut case) = millrace_fuzz::Case::new(input) else { return };
    // The bytes before the first `|` follow the valid records as they are.
    let mut parts = case.file.split(|&byte| byte == b'|');
    let raw = parts.next().unwrap_or_default();
    let mut file = [&millrace_fuzz::tfrecords(parts), raw].concat();
    let (truncates, damages, at) = (case.flag(), case.flag(), case.pick(&Vec::from_iter(0..256)));
    if truncates {
        file.truncate(at);
    }
    if let Some(byte) = file.get_mut(at).filter(|_| damages) {
        *byte ^= 1;
    }
    case.check(&Format::TfRecords, &file);
});
