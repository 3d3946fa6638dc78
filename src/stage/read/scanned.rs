//! A file that an add-on reads, by asking for the parts that it needs.

use std::collections::VecDeque;

use super::{Anchor, File, Progress, SMALL_FILES_OPEN};
use crate::addon::protocol::{Answer, Ask, Extent};
use crate::addon::{Job, OpenFile};
use crate::column::{Chunk, Column, Strings};
use crate::engine::{Host, Stream};
use crate::error::Result;

pub struct Scanned {
    host: Host,
    input: u32,
    file: OpenFile,
    /// Until it has been sent.
    opening: Option<Ask>,
    rows: u64,
    share: Option<f64>,
    /// Extents not yet opened, and how many came before them.
    wanted: VecDeque<Extent>,
    opened: u32,
    streams: Vec<(u32, Stream)>,
}

impl Scanned {
    pub fn new(host: &Host, input: u32, job: &Job, from: Anchor) -> Self {
        Self {
            host: host.clone(),
            input,
            file: OpenFile::new(job.asset),
            opening: Some(Ask::Open { options: job.options.clone(), first_row: from.position }),
            rows: from.position,
            share: None,
            wanted: VecDeque::new(),
            opened: 0,
            streams: Vec::new(),
        }
    }

    fn open_wanted(&mut self) {
        while self.streams.len() < SMALL_FILES_OPEN
            && let Some(extent) = self.wanted.pop_front()
        {
            self.streams.push((self.opened, self.host.open(self.input, extent)));
            self.opened += 1;
        }
    }

    /// Hands over the blocks that have come.
    fn give(&mut self) -> Result<Progress> {
        let (mut progress, mut ended) = (Progress::Waiting, Vec::new());
        for (extent, stream) in &mut self.streams {
            let Some(block) = stream.poll().transpose()? else { continue };
            ended.extend(block.is_none().then_some(*extent));
            let value =
                block.map(|bytes| Column::Strings(Strings { spans: vec![[0, bytes.len() as u32]].into(), bytes }));
            let chunk = Chunk { rows: value.iter().len(), fields: value.into_iter().collect(), origins: Vec::new() };
            self.file.ask(&Ask::Give { extent: *extent, file_bytes: stream.file_bytes() }, &chunk)?;
            progress = Progress::Made;
        }
        self.streams.retain(|(extent, _)| !ended.contains(extent));
        Ok(progress)
    }
}

impl File for Scanned {
    fn advance(&mut self, out: &mut Vec<Chunk>) -> Result<Progress> {
        let progress = match self.file.ask(&self.opening.take().unwrap_or(Ask::Next), &Chunk::default())? {
            (Answer::Rows(share), Chunk { rows, fields, .. }) => {
                out.push(Chunk::read_from(self.input, self.rows, rows, fields));
                (self.rows, self.share) = (self.rows + rows as u64, share);
                Progress::Made
            }
            (Answer::Wants(extents), _) => {
                self.wanted.extend(extents);
                Progress::Made
            }
            (Answer::Waiting, _) => {
                assert!(!self.streams.is_empty(), "the add-on waits for nothing");
                self.give()?
            }
            (Answer::End, _) => Progress::Finished,
            _ => Progress::Made,
        };
        self.open_wanted();
        Ok(progress)
    }

    fn anchor(&self) -> Option<Anchor> {
        Some(Anchor { position: self.rows, ..Anchor::default() })
    }

    fn share(&self) -> Option<f64> {
        self.share
    }
}
