//! Strings as spans of one shared buffer, so that cutting and splitting text copies no text.

use std::ops::Range;

use bytes::Bytes;
use wide::u64x2;

use super::{Buffer, Column, DType};

/// The start and end of a string in its buffer.
pub type Span = [u32; 2];

/// Spans may leave gaps, overlap and come in any order.
#[derive(Clone, Debug, Default)]
pub struct Strings {
    pub spans: Buffer<Span>,
    pub bytes: Bytes,
}

impl Strings {
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub fn get(&self, index: usize) -> &[u8] {
        let [start, end] = self.spans[index];
        &self.bytes[start as usize..end as usize]
    }

    pub fn range(&self, range: Range<usize>) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        let bytes = &*self.bytes;
        self.spans[range].iter().map(move |&[start, end]| &bytes[start as usize..end as usize])
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.range(0..self.len())
    }

    /// Other spans of the same text.
    pub fn with_spans(&self, spans: impl Into<Buffer<Span>>) -> Self {
        Self { spans: spans.into(), bytes: self.bytes.clone() }
    }

    /// The least span of the buffer that holds them all, unless most of that would be unused.
    fn cover(&self) -> Option<Span> {
        let [start, end] =
            self.spans.iter().fold([u32::MAX, 0], |[start, end], span| [start.min(span[0]), end.max(span[1])]);
        (end.saturating_sub(start) as usize / 2 <= self.text_bytes()).then_some([start.min(end), end])
    }

    /// The same strings, in a buffer that holds little else.
    pub fn trimmed(&self) -> Self {
        let Some([start, end]) = self.cover() else { return self.packed(0..self.len()) };
        let spans: Vec<Span> = self.spans.iter().map(|span| [span[0] - start, span[1] - start]).collect();
        Self { spans: spans.into(), bytes: self.bytes.slice(start as usize..end as usize) }
    }

    /// A copy of some, end to end.
    pub fn packed(&self, range: Range<usize>) -> Self {
        Column::Strings(self.clone()).select([range]).strings().clone()
    }

    #[inline(never)]
    pub fn text_bytes(&self) -> usize {
        let ((fours, rest), mut sums) = (self.spans.as_chunks::<4>(), u64x2::ZERO);
        let lengths = |spans: u64x2| (spans >> 32u32) - (spans & u64x2::splat(u32::MAX.into()));
        for &four in fours {
            let [first, second]: [u64x2; 2] = bytemuck::cast(four);
            sums += lengths(first) + lengths(second);
        }
        let sum = rest.iter().fold(sums.as_array().iter().sum(), |sum: u64, [start, end]| sum + u64::from(end - start));
        usize::try_from(sum).unwrap_or(usize::MAX)
    }
}

#[derive(Clone, Default)]
pub struct StringsBuilder {
    pub spans: Vec<Span>,
    pub bytes: Vec<u8>,
}

impl StringsBuilder {
    pub fn push(&mut self, text: &[u8]) {
        self.push_with(|bytes| bytes.extend_from_slice(text));
    }

    /// Adds the string that `write` appends to the buffer.
    #[inline]
    pub fn push_with<T>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let start = self.bytes.len() as u32;
        let result = write(&mut self.bytes);
        self.spans.push([start, self.bytes.len() as u32]);
        result
    }

    /// A flat column. Of a numeric dtype, only the bytes count.
    pub fn into_column(self, dtype: DType) -> Column {
        if dtype.is_text() { Column::Strings(self.finish()) } else { Column::from_bytes(dtype, self.bytes) }
    }

    pub fn finish(self) -> Strings {
        Strings { spans: self.spans.into(), bytes: self.bytes.into() }
    }
}

impl<T: AsRef<[u8]>> FromIterator<T> for Strings {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        let mut builder = StringsBuilder::default();
        texts.into_iter().for_each(|text| builder.push(text.as_ref()));
        builder.finish()
    }
}
