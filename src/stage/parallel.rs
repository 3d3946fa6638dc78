//! Runs a segment on its input, a piece at a time, here or on helpers, and yields the results in order.

use std::collections::VecDeque;
use std::rc::Rc;

use super::{Input, Luck, Mark, Outcome, Position, Pull, Recipe, Segment, Stage};
use crate::engine::{Host, Meter, Task};
use crate::error::Result;

/// Results that the lead may compute while it waits for an earlier one from a helper.
const AHEAD: usize = 2;
/// Pieces are sized so that their results come to about this much, however a segment enlarges its rows.
const RESULT_BYTES: usize = 1 << 20;

pub fn parallel(input: Recipe, segment: Segment) -> Recipe {
    Rc::new(move |context, mark| {
        Box::new(Parallel {
            input: Input::new(&input, context, mark.input(0)),
            has_ended: false,
            segment: segment.clone(),
            host: context.host.clone(),
            luck: Luck { first_row: mark.number(0), ..context.luck },
            piece_rows: (RESULT_BYTES / segment.row_bytes.max(1)).max(1),
            slots: VecDeque::new(),
        })
    })
}

enum Work {
    Away(Task),
    Done(Outcome),
}

struct Slot {
    work: Work,
    /// Where its piece began, and how many rows it had.
    position: Position,
    first_row: u64,
    rows: usize,
    /// Its rows have been given, and only the error after them is left.
    is_spent: bool,
}

struct Parallel {
    input: Input,
    has_ended: bool,
    segment: Segment,
    host: Host,
    /// For the next piece.
    luck: Luck,
    piece_rows: usize,
    slots: VecDeque<Slot>,
}

impl Parallel {
    /// Starts on the next piece, if there is one yet.
    fn start_next(&mut self) -> bool {
        if self.has_ended {
            return false;
        }
        let (position, luck, mut rows) = (self.input.position(), self.luck, 0);
        let work = match self.input.pull_at_most(self.piece_rows) {
            Ok(Pull::Pending) => return false,
            Ok(Pull::Rows(hole)) if hole.is_hole() => Work::Done((hole, None)),
            Ok(Pull::Rows(chunk)) => {
                rows = chunk.rows;
                self.luck.first_row += rows as u64;
                if self.host.has_idle_helper(&self.segment) {
                    Work::Away(self.host.hand_over(&self.segment, chunk, luck))
                } else {
                    Work::Done(self.host.run_here(&self.segment, chunk, luck))
                }
            }
            ended => {
                self.has_ended = true;
                Work::Done((Default::default(), ended.err()))
            }
        };
        self.slots.push_back(Slot { work, position, first_row: luck.first_row, rows, is_spent: false });
        true
    }

    fn limit(&self) -> usize {
        self.host.task_limit(&self.segment) + AHEAD
    }
}

impl Stage for Parallel {
    fn pull(&mut self) -> Result<Pull> {
        loop {
            let has_room = self.slots.len() < self.limit();
            if has_room && self.host.has_idle_helper(&self.segment) && self.start_next() {
                continue;
            }
            if let Some(slot) = self.slots.front_mut()
                && let Work::Away(task) = &slot.work
                && let Some(outcome) = task.outcome()
            {
                slot.work = Work::Done(outcome);
            }
            match self.slots.front_mut() {
                Some(Slot { work: Work::Done((chunk, error)), rows, is_spent, .. }) => {
                    let (chunk, rows) = (std::mem::take(chunk), *rows);
                    if let Some(row_bytes) = chunk.field_bytes().checked_div(rows) {
                        self.piece_rows = (RESULT_BYTES / row_bytes.max(1)).clamp(1, self.piece_rows.saturating_mul(4));
                    }
                    match error {
                        Some(error) if chunk.rows == 0 => return Err(error.clone()),
                        Some(_) => *is_spent = true,
                        None => drop(self.slots.pop_front()),
                    }
                    if chunk.rows > 0 {
                        return Ok(Pull::Rows(chunk));
                    }
                }
                None if self.has_ended => return Ok(Pull::End),
                _ => {
                    if has_room && !self.host.should_yield() && self.start_next() {
                        continue;
                    }
                    // The steps' own meters show what the helpers are busy with.
                    self.host.blame_wait(&Meter::default());
                    return Ok(Pull::Pending);
                }
            }
        }
    }

    fn mark(&self) -> Option<Mark> {
        match self.slots.front() {
            Some(slot) if slot.is_spent => None,
            Some(slot) => Mark::of(&[slot.first_row], slot.position.clone()),
            None => Mark::of(&[self.luck.first_row], self.input.position()),
        }
    }

    fn progress(&self) -> Option<f64> {
        self.input.progress_at(self.slots.front().map_or(self.input.row(), |slot| slot.position.row))
    }
}
