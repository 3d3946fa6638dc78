//! A file that is read from start to end: decompressed, transcoded and cut into rows by a framer.

use super::{Anchor, File, Files, Progress};
use crate::addon::protocol::Extent;
use crate::column::Chunk;
use crate::engine::{Host, Stream};
use crate::error;
use crate::error::Result;
use crate::format::{Compression, Decompressor, Framer, HtmlGuard, Reader, Transcoder};

pub struct Framed {
    stream: Stream,
    /// When resuming: the stream of the head, which the framer must see first, and where it then goes on.
    head: Option<(Option<Stream>, u64)>,
    /// How far into the file the stream has come, and the framer. They differ by compression and by what is held.
    fetched: u64,
    framed: u64,
    /// Where the framer was first able to start again.
    head_bytes: Option<u64>,
    decompressor: Decompressor,
    guard: Option<HtmlGuard>,
    transcoder: Option<Box<dyn Transcoder>>,
    framer: Box<dyn Framer>,
}

impl Framed {
    pub fn new(host: &Host, input: u32, place: usize, plan: &Files, reader: &Reader, from: Anchor) -> Self {
        let (resumes, framer) = (from.offset > 0, (reader.framer)(input, place));
        let compression = if resumes { Compression::None } else { plan.compression[place % plan.compression.len()] };
        let head = || (from.head_bytes > 0).then(|| host.open(input, Extent { start: 0, end: Some(from.head_bytes) }));
        Self {
            head: resumes.then(|| (head(), from.position)),
            stream: host.open(input, Extent { start: from.offset as i64, end: None }),
            fetched: from.offset,
            framed: from.offset,
            head_bytes: if resumes { Some(from.head_bytes) } else { framer.held_bytes().map(|_| 0) },
            decompressor: Decompressor::new(compression, reader.is_plain),
            guard: (plan.refuses_html && !resumes).then(HtmlGuard::default),
            transcoder: plan.encoding.as_deref().map(|label| host.transcoder(label)),
            framer,
        }
    }

    fn frame(&mut self, block: Option<&[u8]>, out: &mut Vec<Chunk>) -> Result<()> {
        if let Some(guard) = &mut self.guard {
            let Some(head) = guard.feed(block)? else { return Ok(()) };
            self.guard = None;
            self.frame(Some(&head), out)?;
            return if block.is_none() { self.frame(None, out) } else { Ok(()) };
        }
        let Some(transcoder) = &mut self.transcoder else { return self.framer.feed(block, out) };
        let text = transcoder.feed(block).ok_or_else(|| {
            error!(InvalidArgument, "bytes in this line or a later one are not valid in the given `encoding`")
                .at(self.framer.position())
        })?;
        self.framer.feed(Some(&text), out)?;
        if block.is_none() { self.framer.feed(None, out) } else { Ok(()) }
    }
}

impl File for Framed {
    fn advance(&mut self, out: &mut Vec<Chunk>) -> Result<Progress> {
        if let Some((head, position)) = &mut self.head {
            match head.as_mut().map_or(Some(Ok(None)), Stream::poll).transpose()? {
                None => return Ok(Progress::Waiting),
                Some(Some(block)) => self.framer.feed(Some(&block), &mut Vec::new())?,
                Some(None) => {
                    self.framer.jump(*position);
                    self.head = None;
                }
            }
            return Ok(Progress::Made);
        }
        if let Some(block) = self.decompressor.next_block()? {
            self.framed += block.len() as u64;
            self.frame(Some(&block), out)?;
            self.head_bytes = self.head_bytes.or(self.framer.held_bytes().map(|_| self.framed));
            return Ok(Progress::Made);
        }
        if self.decompressor.input_ended() {
            return self.frame(None, out).map(|()| Progress::Finished);
        }
        let Some(block) = self.stream.poll().transpose()? else { return Ok(Progress::Waiting) };
        self.fetched += block.as_ref().map_or(0, |block| block.len() as u64);
        self.decompressor.feed(block);
        Ok(Progress::Made)
    }

    fn anchor(&self) -> Option<Anchor> {
        let is_direct = self.decompressor.is_off() && self.transcoder.is_none() && self.guard.is_none();
        let held = self.framer.held_bytes().filter(|_| is_direct && self.head.is_none())?;
        Some(Anchor {
            offset: self.framed - held as u64,
            position: self.framer.position(),
            head_bytes: self.head_bytes?,
        })
    }

    fn share(&self) -> Option<f64> {
        let read = self.fetched - self.decompressor.held_bytes() as u64;
        let size = self.stream.file_bytes().or(self.decompressor.input_ended().then_some(self.fetched));
        size.map(|size| (read as f64 / size.max(1) as f64).min(1.0))
    }
}
