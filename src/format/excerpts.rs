//! Strings taken from records. They stay where they are, unless some have to be written anew.

use crate::column::append::Appender;
use crate::column::{Column, Span, Strings};

pub struct Excerpts<'a> {
    records: &'a Strings,
    /// Those past the end of the records' buffer are in `written`.
    spans: Vec<Span>,
    written: Vec<u8>,
}

impl<'a> Excerpts<'a> {
    pub fn new(records: &'a Strings, capacity: usize) -> Self {
        Self { records, spans: Vec::with_capacity(capacity), written: Vec::new() }
    }

    #[inline(always)]
    pub fn source(&self) -> &'a [u8] {
        &self.records.bytes
    }

    #[inline(always)]
    pub fn push(&mut self, span: Span) {
        self.spans.push(span);
    }

    pub fn push_copy(&mut self, text: &[u8]) {
        self.push_with(|out| out.extend_from_slice(text));
    }

    /// Adds the string that `write` appends to the buffer.
    pub fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let (base, start) = (self.records.bytes.len(), self.written.len());
        write(&mut self.written);
        let end = self.written.len();
        self.spans.push(if start == end { [0, 0] } else { [(base + start) as u32, (base + end) as u32] });
    }

    #[inline(never)]
    pub fn finish(mut self) -> Column {
        if self.written.is_empty() {
            return Column::Strings(self.records.with_spans(self.spans));
        }
        let (bytes, total) = (&*self.records.bytes, self.spans.iter().map(|[start, end]| (end - start) as usize).sum());
        let mut out = Appender::with_capacity(total);
        for span in &mut self.spans {
            let (at, [start, end]) = (out.len() as u32, span.map(|edge| edge as usize));
            let (source, base) = if end > bytes.len() { (&*self.written, bytes.len()) } else { (bytes, 0) };
            out.copy(source, start - base..end - base);
            *span = [at, out.len() as u32];
        }
        Column::Strings(Strings { spans: self.spans.into(), bytes: out.finish() })
    }
}
