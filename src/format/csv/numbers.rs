//! Numbers as a locale writes them. Where a mark could be decimal or could group thousands, nothing is guessed.

use borsh::{BorshDeserialize, BorshSerialize};

use super::CsvOptions;
use super::syntax::NONE;
use crate::column::DType;
use crate::error;
use crate::error::{Error, Result, quoted};
use crate::text::number;
use crate::text::whitespace::trim;

#[derive(Clone, Copy, Debug, BorshSerialize, BorshDeserialize)]
pub struct Numbers {
    /// `None` while the file has not shown it. Each number must then speak for itself.
    decimal: Option<u8>,
    thousands: Option<u8>,
}

/// The sign that Swedish and some other locales write.
const MINUS: &[u8] = "\u{2212}".as_bytes();

fn unsigned(text: &[u8]) -> &[u8] {
    match text {
        [b'-' | b'+', rest @ ..] => rest,
        _ => text.strip_prefix(MINUS).unwrap_or(text),
    }
}

/// The decimal mark that a number certainly uses. "1,234" shows none, as its comma may group thousands.
fn decimal_mark(text: &[u8]) -> Option<u8> {
    let text = unsigned(text);
    let at = text.iter().rposition(|byte| matches!(byte, b'.' | b','))?;
    let (whole, mark, fraction) = (&text[..at], text[at], &text[at + 1..]);
    let is_number = fraction.first().is_some_and(u8::is_ascii_digit)
        && text.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b',' | b'e' | b'E' | b'+' | b'-'));
    let may_group = matches!(whole, [b'1'..=b'9', ..])
        && whole.len() <= 3
        && fraction.len() == 3
        && fraction.iter().all(u8::is_ascii_digit);
    (is_number && !may_group && !whole.contains(&mark)).then_some(mark)
}

/// The text without its thousands marks, if each is followed by just three digits, and the first follows 1 to 999.
fn ungroup(mut text: &[u8], mark: u8) -> Option<Vec<u8>> {
    let (mut bare, mut is_whole, mut is_led) = (Vec::with_capacity(text.len()), true, false);
    loop {
        text = match text {
            [] => return Some(bare),
            [0xc2, 0xa0, rest @ ..] | [0xe2, 0x80, 0xaf, rest @ ..] if mark == b' ' => rest,
            [byte, rest @ ..] if *byte == mark => rest,
            [byte, rest @ ..] => {
                bare.push(*byte);
                (is_whole, text) = (is_whole && !matches!(byte, b'.' | b','), rest);
                continue;
            }
        };
        let leads = is_led || matches!(unsigned(&bare), [b'1'..=b'9'] | [b'1'..=b'9', _] | [b'1'..=b'9', _, _]);
        if !is_whole || !leads || text.iter().take_while(|byte| byte.is_ascii_digit()).count() != 3 {
            return None;
        }
        is_led = true;
    }
}

/// The thousands mark that a number certainly uses: one before another, decimal mark, or a no-break space.
fn thousands_mark(text: &[u8]) -> Option<u8> {
    let text = unsigned(text);
    let lead = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (mark, is_certain) = match text[lead..] {
        [0xc2, 0xa0, ..] | [0xe2, 0x80, 0xaf, ..] => (b' ', true),
        [mark @ (b'.' | b',' | b' ' | b'\''), _, _, _, _, _, ..] => (mark, false),
        _ => return None,
    };
    ungroup(text, mark).filter(|bare| is_certain || decimal_mark(bare).is_some()).map(|_| mark)
}

impl Numbers {
    /// From the options, or else from some of the file's numbers.
    pub fn settle<'a>(options: &CsvOptions, delimiter: u8, samples: impl Iterator<Item = &'a [u8]>) -> Self {
        let (mut point, mut comma, mut grouping) = (false, false, None);
        for text in samples {
            // Once a point has been seen, only a comma is news.
            if (!point || text.contains(&b','))
                && let Some(mark) = decimal_mark(trim(text))
            {
                *if mark == b'.' { &mut point } else { &mut comma } = true;
                grouping = grouping.or_else(|| thousands_mark(trim(text)).filter(|mark| matches!(mark, b'.' | b',')));
            }
        }
        let decimal = options.decimal.or(match (options.thousands, point, comma) {
            (Some(b'.'), ..) => Some(b','),
            (Some(b','), ..) | (_, true, false) => Some(b'.'),
            (_, false, true) => Some(b','),
            // Semicolons are what locales with a decimal comma write, so a point cannot be taken for granted.
            _ => (delimiter != b';').then_some(b'.'),
        });
        let shown = grouping.filter(|_| point != comma && grouping != decimal);
        Self { decimal, thousands: options.thousands.or(shown) }
    }

    pub fn plain_point(self) -> u8 {
        self.decimal.unwrap_or(NONE)
    }

    #[inline(never)]
    pub fn parse(self, text: &[u8], dtype: DType) -> Result<u64> {
        let signed = text.strip_prefix(MINUS).map(|rest| [b"-", rest].concat());
        let bare = signed.as_deref().unwrap_or(text);
        let thousands = self.thousands.or_else(|| thousands_mark(bare).filter(|&mark| Some(mark) != self.decimal));
        let ungrouped = thousands.and_then(|mark| ungroup(bare, mark));
        let bare = ungrouped.as_deref().unwrap_or(bare);
        let parsed =
            match (self.decimal.or_else(|| decimal_mark(bare)), self.decimal != Some(b'.') && bare.contains(&b'.')) {
                (Some(b'.'), _) | (None, false) => number::try_parse(bare, dtype, true),
                (Some(_), false) => number::try_parse(
                    &bare.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect::<Vec<_>>(),
                    dtype,
                    true,
                ),
                (_, true) => None,
            };
        parsed.ok_or_else(|| self.explain(text, dtype))
    }

    #[cold]
    fn explain(self, text: &[u8], dtype: DType) -> Error {
        let (mut error, shown) = (number::not_a(dtype, text), quoted(text));
        let has_digits = text.iter().any(u8::is_ascii_digit);
        let marks: Vec<u8> =
            text.iter().copied().filter(|byte| b".,' \xc2\xe2".contains(byte) && Some(*byte) != self.decimal).collect();
        let is_grouped = has_digits
            && str::from_utf8(text)
                .is_ok_and(|text| text.chars().all(|letter| "0123456789+-.,' \u{a0}\u{202f}".contains(letter)));
        let is_typeset = String::from_utf8_lossy(text).chars().any(|letter| letter.is_numeric() && !letter.is_ascii());
        error.0.detail += &match marks[..] {
            [mark @ (b'.' | b',')] if is_grouped && self.decimal.is_none() && decimal_mark(text).is_none() => {
                let mark = char::from(mark);
                return error!(
                    InvalidArgument,
                    "{shown} is ambiguous: its \"{mark}\" may be decimal or may group thousands. Pass `decimal: '{mark}'` or `thousands: '{mark}'`"
                );
            }
            [_, ..] if is_grouped => ". Say how the file writes numbers with `decimal` and `thousands`".to_owned(),
            _ if is_typeset || (has_digits && matches!(text, [b'(', ..] | [.., b'-'])) => {
                ". A number has ASCII digits, and its sign is a leading \"-\"".to_owned()
            }
            _ if has_digits && !text.starts_with(b"#") => String::new(),
            _ => format!(". To treat it as missing, add {shown} to `nullValues` and give the column a `default`"),
        };
        error
    }
}
