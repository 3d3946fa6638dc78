//! The short way for the commonest text: a top-level column of views with nothing missing.
//!
//! A view is 16 bytes: a length, and then up to 12 bytes of text, or else where the text lies.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, StringViewArray, StructArray};

use crate::column::{Column, Strings};
use crate::schema::Step;
use crate::sink::Target;

const INLINE_BYTES: usize = 12;

pub fn text_bytes(texts: &StringViewArray, rows: Range<usize>) -> u64 {
    bytemuck::cast_slice::<_, [u32; 4]>(&texts.views()[rows]).iter().map(|view| u64::from(view[0])).sum()
}

#[inline(never)]
fn copy(texts: &StringViewArray, rows: Range<usize>) -> Strings {
    let (mut bytes, mut end) = (vec![0; text_bytes(texts, rows.clone()) as usize + INLINE_BYTES], 0);
    let views: &[[u32; 4]] = bytemuck::cast_slice(&texts.views()[rows.clone()]);
    let copy_one = |(view, row): (&[u32; 4], usize)| {
        let (start, len) = (end, view[0] as usize);
        end += len;
        // A copy of a fixed size needs no call, and the next text covers what is too much.
        if len <= INLINE_BYTES {
            bytes[start..][..INLINE_BYTES].copy_from_slice(bytemuck::cast_slice(&view[1..]));
        } else {
            bytes[start..end].copy_from_slice(texts.value(row).as_bytes());
        }
        [start as u32, end as u32]
    };
    let spans: Vec<_> = views.iter().zip(rows).map(copy_one).collect();
    Strings { spans: spans.into(), bytes: bytes.into() }
}

/// Some rows of a column, if it is of that kind.
pub fn column(batch: &StructArray, rows: Range<usize>, steps: &[Step], target: &Target) -> Option<Column> {
    let [Step::Member(name)] = steps else { return None };
    let texts = batch.column_by_name(name)?.as_string_view_opt()?;
    (texts.null_count() == 0 && target.spec.null_values.is_empty()).then(|| Column::Strings(copy(texts, rows)))
}
