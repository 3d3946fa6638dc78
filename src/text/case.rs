//! Upper and lower case, as the standard library gives them, but faster.

use wide::u8x16;

use crate::column::{Strings, StringsBuilder};

/// Recent characters and what they became, each at its code modulo the length. Most alphabets fit without a clash.
type Recent = [(char, Option<char>); 512];

/// Whether it has a letter with case beyond ASCII's. Characters that start with these bytes have none: U+0800 to
/// U+0FFF (South Asian scripts), U+3000 to U+9FFF (kana and Han) and U+B000 to U+D7FF (most of Hangul).
#[inline(never)]
fn may_have_case(text: &[u8]) -> bool {
    !text.is_ascii() && text.iter().any(|byte| !matches!(byte, ..0xc0 | 0xe0 | 0xe3..=0xe9 | 0xeb..=0xed))
}

#[inline(never)]
fn change_ascii_case(text: &[u8], upper: bool) -> Vec<u8> {
    let (first, mut changed) = (u8x16::splat(if upper { b'a' } else { b'A' }), Vec::with_capacity(text.len() + 16));
    changed.extend_from_slice(text);
    changed.resize(text.len().next_multiple_of(16), 0);
    for lanes in changed.as_chunks_mut().0 {
        let (bytes, letters) = (u8x16::from_array(*lanes), u8x16::from_array(*lanes) - first);
        *lanes = (bytes ^ (letters.min(u8x16::splat(25)).simd_eq(letters) & u8x16::splat(0x20))).to_array();
    }
    changed.truncate(text.len());
    changed
}

/// What a character becomes, if that is one of the same length whatever its neighbours are.
#[inline(never)]
fn counterpart(letter: char, upper: bool) -> Option<char> {
    let changed: String = if upper { letter.to_uppercase().collect() } else { letter.to_lowercase().collect() };
    changed.parse().ok().filter(|_| changed.len() == letter.len_utf8() && (upper || letter != 'Σ'))
}

/// Changes the characters beyond ASCII in `copy`. Fails at one that has no counterpart.
#[inline(never)]
fn change_in_copy(text: &[u8], copy: &mut [u8], upper: bool, recent: &mut Recent) -> Option<()> {
    for (at, letter) in simdutf8::basic::from_utf8(text).ok()?.char_indices().filter(|(_, letter)| !letter.is_ascii()) {
        let entry = &mut recent[letter as usize % recent.len()];
        if entry.0 != letter {
            *entry = (letter, counterpart(letter, upper));
        }
        if entry.1 != Some(letter) {
            entry.1?.encode_utf8(&mut copy[at..]);
        }
    }
    Some(())
}

/// Changes all the ASCII at once, and then the strings that need more.
pub fn change_case(strings: &Strings, upper: bool, by_byte: bool) -> Strings {
    let Strings { spans, bytes } = strings.trimmed();
    let mut changed =
        StringsBuilder { spans: Vec::with_capacity(spans.len()), bytes: change_ascii_case(&bytes, upper) };
    if by_byte || !may_have_case(&bytes) {
        return Strings { spans, bytes: changed.bytes.into() };
    }
    let mut recent: Recent = [('\0', None); _];
    for (text, &span) in strings.iter().zip(spans.iter()) {
        let copy = &mut changed.bytes[span[0] as usize..span[1] as usize];
        if !may_have_case(text) || change_in_copy(text, copy, upper, &mut recent).is_some() {
            changed.spans.push(span);
        } else {
            let text = String::from_utf8_lossy(text);
            changed.push(if upper { text.to_uppercase() } else { text.to_lowercase() }.as_bytes());
        }
    }
    changed.finish()
}
