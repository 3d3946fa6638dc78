//! The ways to split a string. None copies text.

use memchr::memmem::Finder;
use serde::Deserialize;

use super::whitespace::{self, is_space};
use crate::column::utf8::starts_character;
use crate::column::{Column, Span, Strings};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum SplitBy {
    Whitespace,
    Separator(String),
    /// Any of these characters; in `bytes`, any of their bytes.
    AnyOf(String),
    Characters,
    Bytes,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Splitting {
    pub by: SplitBy,
    pub skip_empty: bool,
    /// After this many pieces, the rest of the string is one more.
    pub max_split: Option<u32>,
}

/// The bytes of the UTF-8 character that starts with `first`.
pub fn width(first: u8) -> usize {
    first.leading_ones().max(1) as usize
}

/// Each string's characters, or its bytes.
#[inline(never)]
fn units(strings: &Strings, by_byte: bool) -> Column {
    let (bytes, mut offsets, mut pieces) = (&*strings.bytes, vec![0], Vec::<Span>::with_capacity(strings.text_bytes()));
    for &[mut start, end] in strings.spans.iter() {
        while start < end {
            let next = start + if by_byte { 1 } else { width(bytes[start as usize]) as u32 };
            pieces.push([start, next]);
            start = next;
        }
        offsets.push(pieces.len() as u32);
    }
    Column::list(offsets, Column::Strings(strings.with_spans(pieces)))
}

/// Finds the first gap in a string.
type FindGap<'a> = &'a dyn Fn(&[u8]) -> Option<(usize, usize)>;

impl Splitting {
    /// A list of pieces for each string. Unless `is_utf8`, the strings are any bytes.
    pub fn apply(&self, strings: &Strings, is_utf8: bool) -> Column {
        match &self.by {
            SplitBy::Whitespace if self.max_split.is_none() => whitespace::split(strings),
            SplitBy::Whitespace => {
                self.at_gaps(strings, true, &|text| text.iter().position(|&byte| is_space(byte)).map(|at| (at, 1)))
            }
            SplitBy::Separator(separator) if separator.len() > 1 => {
                let finder = Finder::new(separator);
                self.at_gaps(strings, true, &|text| finder.find(text).map(|at| (at, separator.len())))
            }
            SplitBy::Separator(set) | SplitBy::AnyOf(set) => {
                let (mut marked, by_byte) = ([false; 256], !is_utf8 || set.is_ascii());
                set.bytes()
                    .filter(|&byte| by_byte || starts_character(byte))
                    .for_each(|byte| marked[usize::from(byte)] = true);
                let gap_at = |text: &[u8], at: usize| {
                    let len = if by_byte { 1 } else { width(text[at]) };
                    (by_byte || set.as_bytes().windows(len).any(|member| member == &text[at..at + len]))
                        .then_some((at, len))
                };
                let find = |text: &[u8]| {
                    (0..text.len()).filter(|&at| marked[usize::from(text[at])]).find_map(|at| gap_at(text, at))
                };
                // As in TensorFlow, an empty string has one empty piece by a separator, and none by a set.
                self.at_gaps(strings, matches!(self.by, SplitBy::Separator(_)), &find)
            }
            SplitBy::Characters | SplitBy::Bytes if self.max_split.is_none() => {
                units(strings, matches!(self.by, SplitBy::Bytes))
            }
            SplitBy::Characters => {
                self.at_gaps(strings, false, &|text| Some((width(*text.first()?), 0)).filter(|gap| gap.0 < text.len()))
            }
            SplitBy::Bytes => self.at_gaps(strings, false, &|text| (text.len() > 1).then_some((1, 0))),
        }
    }

    /// `find` gives the position and length of the next gap between pieces.
    #[inline(never)]
    fn at_gaps(&self, strings: &Strings, splits_empty: bool, find: FindGap) -> Column {
        let (bytes, mut offsets, mut pieces) = (&*strings.bytes, vec![0], Vec::<Span>::new());
        let skip_empty = self.skip_empty || matches!(self.by, SplitBy::Whitespace);
        for &[mut start, end] in strings.spans.iter() {
            let (mut cuts_left, mut is_open) = (self.max_split.unwrap_or(u32::MAX), splits_empty || start < end);
            while is_open {
                let gap = find(&bytes[start as usize..end as usize])
                    .filter(|&(at, _)| cuts_left > 0 || (skip_empty && at == 0));
                let (at, len) = gap.map_or((end - start, 0), |(at, len)| (at as u32, len as u32));
                if at > 0 || !skip_empty {
                    pieces.push([start, start + at]);
                    cuts_left = cuts_left.saturating_sub(1);
                }
                (start, is_open) = (start + at + len, gap.is_some());
            }
            offsets.push(pieces.len() as u32);
        }
        Column::list(offsets, Column::Strings(strings.with_spans(pieces)))
    }
}
