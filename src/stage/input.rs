//! A stage's hold on the stage before it, and the positions from which a pass can start again.
//!
//! A position is a mark and a count of rows to pass over after it. Stages are deterministic, so the empty mark,
//! which is the start, is always right. A stage makes later marks only to spare the work of getting there.

use std::ops::Range;
use std::rc::Rc;

use borsh::{BorshDeserialize, BorshSerialize};

use super::{Context, Pull, Recipe, Stage};
use crate::column::Chunk;
use crate::error;
use crate::error::{Error, Result};

/// Raise this when a mark's meaning changes, or the stages that a plan becomes. Older marks then count as empty.
const LAYOUT: u8 = 1;

/// What a stage needs to go on from some row: its own counters, and where each of its inputs stands.
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Mark {
    pub numbers: Vec<u64>,
    pub inputs: Vec<Position>,
}

impl Mark {
    pub fn of(numbers: &[u64], input: Position) -> Option<Self> {
        Some(Self { numbers: numbers.to_vec(), inputs: vec![input] })
    }

    /// At the start, every number is 0.
    pub fn number(&self, index: usize) -> u64 {
        self.numbers.get(index).copied().unwrap_or(0)
    }

    pub fn input(&self, index: usize) -> Position {
        self.inputs.get(index).cloned().unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Position {
    mark: Rc<Mark>,
    /// The rows before the mark.
    marked: u64,
    /// The rows before this position.
    pub row: u64,
}

impl Position {
    /// The position `rows` further on.
    pub fn after(&self, rows: u64) -> Self {
        Self { row: self.row + rows, ..self.clone() }
    }

    pub fn save(&self) -> Vec<u8> {
        borsh::to_vec(&(LAYOUT, self)).expect("a Vec accepts any write")
    }

    /// The position of `row`, by way of what [`Self::save`] gave at or before it, if this release can use that.
    pub fn restore(saved: &[u8], row: u64) -> Self {
        let usable = saved.strip_prefix(&[LAYOUT]).and_then(|rest| Self::try_from_slice(rest).ok());
        Self { row, ..usable.filter(|position| position.marked <= row).unwrap_or_default() }
    }
}

pub(super) fn ends_early() -> Error {
    error!(FailedPrecondition, "the data ends before the saved position; it has changed since the state was saved")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Supply {
    /// At least one.
    Rows(usize),
    Pending,
    End,
}

pub struct Input {
    /// `None` once it has ended or failed.
    stage: Option<Box<dyn Stage>>,
    failure: Option<Error>,
    /// The last chunk pulled, of which `used` rows are spent.
    head: Chunk,
    used: usize,
    /// The rows that the stage has given, and its mark after them.
    pulled: u64,
    next_mark: Option<Mark>,
    /// Of the next row to take. While resuming it is ahead of `pulled`.
    position: Position,
    progress: Option<f64>,
    /// By how many rows the position may lie past the end, as it does after a short last batch.
    pub may_fall_short: u64,
}

impl Input {
    pub fn new(recipe: &Recipe, context: &Context, position: Position) -> Self {
        Self {
            stage: Some(recipe(context, &position.mark)),
            failure: None,
            head: Chunk::default(),
            used: 0,
            pulled: position.marked,
            next_mark: None,
            position,
            progress: None,
            may_fall_short: 0,
        }
    }

    /// Pulls a chunk if none is at hand. An error waits for [`Self::supply`].
    pub fn poke(&mut self) {
        while self.used == self.head.rows
            && let Some(stage) = &mut self.stage
        {
            (self.head, self.used) = Default::default();
            match stage.pull() {
                Ok(Pull::Pending) => return,
                Ok(Pull::Rows(chunk)) => {
                    let passed = (self.position.row - self.pulled).min(chunk.rows as u64);
                    self.pulled += chunk.rows as u64;
                    (self.head, self.used) = (chunk, passed as usize);
                    (self.next_mark, self.progress) = (stage.mark(), stage.progress());
                    self.advance(0);
                }
                Ok(Pull::End) if self.pulled + self.may_fall_short < self.position.row => {
                    (self.stage, self.failure) = (None, Some(ends_early()));
                }
                Ok(Pull::End) => (self.stage, self.progress) = (None, Some(1.0)),
                Err(error) => (self.stage, self.failure) = (None, Some(error)),
            }
        }
    }

    /// What can be taken now.
    pub fn supply(&mut self) -> Result<Supply> {
        self.poke();
        self.at_hand()
    }

    /// The same, without pulling.
    pub fn at_hand(&self) -> Result<Supply> {
        self.failure.clone().map_or(Ok(()), Err)?;
        Ok(match self.head.rows - self.used {
            0 if self.stage.is_some() => Supply::Pending,
            0 => Supply::End,
            rows => Supply::Rows(rows),
        })
    }

    /// The rows at hand, as a range of a chunk.
    pub fn head(&self) -> (&Chunk, Range<usize>) {
        (&self.head, self.used..self.head.rows)
    }

    /// Spends rows at hand. They stay in [`Self::head`]'s chunk until the next pull.
    pub fn advance(&mut self, rows: usize) {
        self.used += rows;
        self.position.row += rows as u64;
        if let Some(mark) = self.next_mark.take_if(|_| self.used == self.head.rows) {
            (self.position.mark, self.position.marked) = (Rc::new(mark), self.pulled);
        }
    }

    pub fn take(&mut self, rows: usize) -> Chunk {
        self.advance(rows);
        match self.used {
            used if used < self.head.rows => self.head.slice(used - rows..used),
            _ => {
                let (mut head, used) = (std::mem::take(&mut self.head), std::mem::take(&mut self.used));
                if rows < used {
                    head = head.slice(used - rows..used);
                }
                head
            }
        }
    }

    pub fn pull_at_most(&mut self, most: usize) -> Result<Pull> {
        Ok(match self.supply()? {
            Supply::Rows(rows) => Pull::Rows(self.take(rows.min(most))),
            Supply::Pending => Pull::Pending,
            Supply::End => Pull::End,
        })
    }

    pub fn pull(&mut self) -> Result<Pull> {
        self.pull_at_most(usize::MAX)
    }

    /// Lets go of the stage and its files.
    pub fn close(&mut self) {
        (self.stage, self.failure, self.head, self.used) = Default::default();
    }

    pub fn position(&self) -> Position {
        self.position.clone()
    }

    /// The rows taken so far in this pass.
    pub fn row(&self) -> u64 {
        self.position.row
    }

    /// The share of the input that its first `rows` rows make up.
    pub fn progress_at(&self, rows: u64) -> Option<f64> {
        self.progress.map(|share| share * (rows as f64 / self.pulled.max(1) as f64).min(1.0))
    }

    pub fn progress(&self) -> Option<f64> {
        self.progress_at(self.row())
    }
}
