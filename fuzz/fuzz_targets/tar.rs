#![no_main]

use millrace::column::DType;
use millrace::format::Format;

/// A member with a valid checksum, which mutation alone would not find. It is given as `kind name,size,body`,
/// and an empty size stands for the true one.
fn member(text: &[u8]) -> Vec<u8> {
    let Some((kind, text)) = text.split_first() else { return vec![0; 512] };
    let mut parts = text.splitn(3, |&byte| byte == b',');
    let [name, size, body] = std::array::from_fn(|_| parts.next().unwrap_or_default());
    let (mut header, true_size) = (vec![0; 512], format!("{:o}", body.len()));
    let mut put = |at: usize, most: usize, part: &[u8]| {
        header[at..][..most].iter_mut().zip(part).for_each(|(to, from)| *to = *from)
    };
    put(0, 512, name);
    put(124, 12, if size.is_empty() { true_size.as_bytes() } else { size });
    put(148, 9, &[&[b' '; 8][..], &[*kind]].concat());
    let sum = format!("{:06o}\0", header.iter().map(|&byte| u32::from(byte)).sum::<u32>());
    header[148..155].copy_from_slice(sum.as_bytes());
    [&header, body, &vec![0; body.len().wrapping_neg() % 512]].concat()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(mut case) = millrace_fuzz::Case::new(input) else { return };
    // The bytes before the first `|` follow the members as they are.
    let mut parts = case.file.split(|&byte| byte == b'|');
    let raw = parts.next().unwrap_or_default();
    let file = [&parts.take(40).flat_map(member).collect::<Vec<_>>(), raw].concat();
    let number = case.pick(&DType::ALL);
    let mut columns = vec![case.column("jpg.png", DType::Bytes, &[]), case.column("txt", DType::String, &[])];
    columns.push(case.column("cls", number, &[]));
    columns.truncate(case.pick(&[3, 1, 0]));
    case.check(&Format::Tar(columns), &file);
});
