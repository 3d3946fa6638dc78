//! Reads files one after another: decompresses, transcodes and cuts them into rows.

use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use serde::Deserialize;

use super::{Pull, Recipe, Seed, Stage};
use crate::column::Chunk;
use crate::engine::{Host, Stream};
use crate::error;
use crate::error::{Error, Result};
use crate::format::{BLOCK_BYTES, Compression, Decompressor, Format, Framer, HtmlGuard, Reader, Transcoder};

/// Files kept open after a small one. It is the browsers' limit of connections to one HTTP/1.1 host.
const SMALL_FILES_OPEN: usize = 6;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Files {
    pub count: u32,
    pub format: Format,
    /// For each file, or one for all.
    pub compression: Vec<Compression>,
    pub encoding: Option<String>,
    pub refuses_html: bool,
    pub skips_bad_records: bool,
    /// Whether to read the files in a new order on each pass, and the user's seed for that.
    pub shuffle: (bool, Option<u64>),
}

pub fn read(inputs: Range<u32>, plan: &Files, reader: Reader, shuffle: Option<Seed>) -> Recipe {
    let (plan, reader) = (Rc::new(plan.clone()), Rc::new(reader));
    Rc::new(move |context| {
        let mut order: Vec<u32> = inputs.clone().rev().collect();
        if let Some(key) = shuffle.map(|seed| context.luck.key(seed)) {
            (1..order.len()).for_each(|last| order.swap(last, key.below(last as u64, last as u32 + 1) as usize));
        }
        Box::new(Read {
            host: context.host.clone(),
            plan: plan.clone(),
            reader: reader.clone(),
            first_input: inputs.start,
            unopened: order,
            files: VecDeque::new(),
            open_limit: 1,
            ready: Vec::new(),
            failure: None,
        })
    })
}

struct Read {
    host: Host,
    plan: Rc<Files>,
    reader: Rc<Reader>,
    first_input: u32,
    /// The last is the next to open.
    unopened: Vec<u32>,
    /// The first is being read; the others are being fetched.
    files: VecDeque<File>,
    open_limit: usize,
    /// The last is the next to yield.
    ready: Vec<Chunk>,
    failure: Option<Error>,
}

struct File {
    input: u32,
    stream: Stream,
    bytes: usize,
    decompressor: Decompressor,
    guard: Option<HtmlGuard>,
    transcoder: Option<Box<dyn Transcoder>>,
    framer: Box<dyn Framer>,
}

enum Progress {
    Made,
    Waiting,
    Finished,
}

impl File {
    fn advance(&mut self, out: &mut Vec<Chunk>) -> Result<Progress> {
        if let Some(block) = self.decompressor.next_block()? {
            self.bytes = self.bytes.saturating_add(block.len());
            return self.frame(Some(&block), out).map(|()| Progress::Made);
        }
        if self.decompressor.input_ended() {
            return self.frame(None, out).map(|()| Progress::Finished);
        }
        let Some(block) = self.stream.poll() else { return Ok(Progress::Waiting) };
        self.decompressor.feed(block?);
        Ok(Progress::Made)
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

impl Read {
    fn open(&self, input: u32) -> File {
        let (Files { compression, encoding, refuses_html, .. }, place) =
            (&*self.plan, (input - self.first_input) as usize);
        File {
            input,
            stream: self.host.open(input),
            bytes: 0,
            decompressor: Decompressor::new(compression[place % compression.len()], self.reader.is_plain),
            guard: refuses_html.then(HtmlGuard::default),
            transcoder: encoding.as_deref().map(|label| self.host.transcoder(label)),
            framer: (self.reader.framer)(input, place),
        }
    }
}

impl Stage for Read {
    fn pull(&mut self) -> Result<Pull> {
        loop {
            match self.ready.pop() {
                Some(chunk) if chunk.rows == 0 => continue,
                Some(chunk) => return Ok(Pull::Rows(chunk)),
                None => self.failure.take().map_or(Ok(()), Err)?,
            }
            while self.files.len() < self.open_limit
                && let Some(input) = self.unopened.pop()
            {
                self.files.push_back(self.open(input));
            }
            let Some(file) = self.files.front_mut() else { return Ok(Pull::End) };
            if self.host.should_yield() {
                return Ok(Pull::Pending);
            }
            match file.advance(&mut self.ready) {
                Ok(Progress::Made) => {}
                Ok(Progress::Waiting) => return Ok(Pull::Pending),
                Ok(Progress::Finished) => {
                    self.open_limit = if file.bytes < 4 * BLOCK_BYTES { SMALL_FILES_OPEN } else { 1 };
                    self.files.pop_front();
                }
                Err(error) => self.failure = Some(error.in_input(file.input)),
            }
            self.ready.reverse();
        }
    }
}
