#![no_main]

use millrace::format::zip::members;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(mut case) = millrace_fuzz::Case::new(input) else { return };
    let len = case.file.len();
    let whole = members(case.file, len as u64);
    // A tail is refused or lists as many members. They may differ if the file has two directories, since the
    // locator falls back on the last when the declared one is out of reach.
    let tail = &case.file[case.pick(&[1, 4, 30, 64, 150]).min(len)..];
    if let (Ok(whole), Ok(part)) = (whole, members(tail, len as u64)) {
        assert_eq!(whole.len(), part.len());
    }
    // The size comes from a server, and may be wrong.
    let _ = members(case.file, case.pick(&[0, len as u64 + 1, 1 << 32, 1 << 53]));
});
