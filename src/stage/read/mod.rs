//! Reads files one after another.

mod framed;
mod scanned;

use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use serde::Deserialize;

use super::{Mark, Pull, Recipe, Seed, Stage};
use crate::column::Chunk;
use crate::engine::Host;
use crate::error::{Error, Result};
use crate::format::{BLOCK_BYTES, Compression, Format, Reader};
use crate::random::{Key, Luck};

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

/// Limits a pass to one of its files, for `interleave`.
#[derive(Clone, Copy)]
pub struct OneFile {
    /// Its place in the order that the files have in this pass.
    pub place: u32,
    pub pass: Key,
}

/// A point in a file from which it can be read. All zeros is its start.
#[derive(Clone, Copy, Default, PartialEq)]
struct Anchor {
    offset: u64,
    /// The line or record that starts there.
    position: u64,
    /// How much of the file's start must be seen first.
    head_bytes: u64,
}

enum Progress {
    Made,
    Waiting,
    Finished,
}

trait File {
    fn advance(&mut self, out: &mut Vec<Chunk>) -> Result<Progress>;
    /// Where its next row starts, if it can be opened there.
    fn anchor(&self) -> Option<Anchor>;
    /// The share of it that has been read.
    fn share(&self) -> Option<f64>;
}

pub fn read(inputs: Range<u32>, plan: &Files, reader: Reader, shuffle: Option<Seed>) -> Recipe {
    let (plan, reader) = (Rc::new(plan.clone()), Rc::new(reader));
    Rc::new(move |context, mark| {
        let mut order: Vec<u32> = inputs.clone().rev().collect();
        let luck = Luck { pass: context.file.map_or(context.luck.pass, |file| file.pass), ..context.luck };
        if let Some(key) = shuffle.map(|seed| luck.key(seed)) {
            key.shuffle(&mut order);
        }
        if let Some(file) = context.file {
            order = order.iter().rev().skip(file.place as usize).take(1).copied().collect();
        }
        let count = order.len();
        order.truncate(count.saturating_sub(mark.number(0) as usize));
        Box::new(Read {
            host: context.host.clone(),
            plan: plan.clone(),
            reader: reader.clone(),
            first_input: inputs.start,
            count,
            finished: mark.number(0),
            unopened: order,
            files: VecDeque::new(),
            is_spent: false,
            open_limit: 1,
            bytes: 0,
            anchor: Anchor { offset: mark.number(1), position: mark.number(2), head_bytes: mark.number(3) },
            rows: 0,
            rows_to_pass: mark.number(4),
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
    count: usize,
    finished: u64,
    /// The last is the next to open.
    unopened: Vec<u32>,
    /// The first is being read; the others are being fetched.
    files: VecDeque<(u32, Box<dyn File>)>,
    /// The first file has no rows left but those in `ready`.
    is_spent: bool,
    open_limit: usize,
    /// Of the first file's rows so far.
    bytes: usize,
    /// The latest point in the first file, and the rows since.
    anchor: Anchor,
    rows: u64,
    /// When resuming: the rows after the anchor that were given before.
    rows_to_pass: u64,
    /// The last is the next to yield.
    ready: Vec<Chunk>,
    failure: Option<Error>,
}

impl Read {
    fn open(&self, input: u32, from: Anchor) -> Box<dyn File> {
        match &self.plan.format {
            Format::AddOn(job, _) => Box::new(scanned::Scanned::new(&self.host, input, job, from)),
            _ => Box::new(framed::Framed::new(
                &self.host,
                input,
                (input - self.first_input) as usize,
                &self.plan,
                &self.reader,
                from,
            )),
        }
    }

    fn next_ready(&mut self) -> Option<Chunk> {
        loop {
            let mut chunk = self.ready.pop()?;
            let passed = self.rows_to_pass.min(chunk.rows as u64);
            (self.rows, self.rows_to_pass) = (self.rows + chunk.rows as u64, self.rows_to_pass - passed);
            if passed > 0 {
                chunk.split_to(passed as usize);
            }
            if chunk.rows > 0 {
                if self.bytes < 4 * BLOCK_BYTES {
                    self.bytes += chunk.field_bytes();
                }
                return Some(chunk);
            }
        }
    }
}

impl Stage for Read {
    fn pull(&mut self) -> Result<Pull> {
        loop {
            if let Some(chunk) = self.next_ready() {
                return Ok(Pull::Rows(chunk));
            }
            self.failure.take().map_or(Ok(()), Err)?;
            if std::mem::take(&mut self.is_spent) {
                self.open_limit = if self.bytes < 4 * BLOCK_BYTES { SMALL_FILES_OPEN } else { 1 };
                self.files.pop_front();
                self.finished += 1;
                (self.anchor, self.rows, self.rows_to_pass, self.bytes) = Default::default();
            }
            while self.files.len() < self.open_limit
                && let Some(input) = self.unopened.pop()
            {
                let from = if self.files.is_empty() { self.anchor } else { Anchor::default() };
                self.files.push_back((input, self.open(input, from)));
            }
            let Some((input, file)) = self.files.front_mut() else { return Ok(Pull::End) };
            if self.host.should_yield() {
                return Ok(Pull::Pending);
            }
            if let Some(anchor) = file.anchor() {
                (self.anchor, self.rows) = (anchor, 0);
            }
            match file.advance(&mut self.ready) {
                Ok(Progress::Made) => {}
                Ok(Progress::Waiting) => return Ok(Pull::Pending),
                Ok(Progress::Finished) => self.is_spent = true,
                Err(error) => self.failure = Some(error.in_input(*input)),
            }
            self.ready.reverse();
        }
    }

    fn mark(&self) -> Option<Mark> {
        let Anchor { offset, position, head_bytes } = self.anchor;
        Some(Mark { numbers: vec![self.finished, offset, position, head_bytes, self.rows], inputs: Vec::new() })
    }

    fn progress(&self) -> Option<f64> {
        let share = if self.is_spent { Some(1.0) } else { self.files.front()?.1.share() };
        Some((self.finished as f64 + share.or((self.count > 1).then_some(0.0))?) / self.count as f64)
    }
}
