//! Runs a segment on each chunk, here or on a helper, and yields the results in order.

use std::collections::VecDeque;
use std::rc::Rc;

use super::{Luck, Outcome, Pull, Recipe, Segment, Stage};
use crate::engine::{Host, Task};
use crate::error::Result;

/// Results that the lead may compute while it waits for an earlier one from a helper.
const AHEAD: usize = 2;

pub fn parallel(input: Recipe, segment: Segment) -> Recipe {
    Rc::new(move |context| {
        let (input, host) = (Some(input(context)), context.host.clone());
        Box::new(Parallel { input, segment: segment.clone(), host, luck: context.luck, slots: VecDeque::new() })
    })
}

enum Slot {
    Away(Task),
    Done(Outcome),
}

struct Parallel {
    /// `None` once it has ended or failed.
    input: Option<Box<dyn Stage>>,
    segment: Segment,
    host: Host,
    /// For the next chunk.
    luck: Luck,
    slots: VecDeque<Slot>,
}

impl Parallel {
    /// Starts on the input's next chunk, if there is one yet.
    fn start_next(&mut self) -> bool {
        let Some(input) = &mut self.input else { return false };
        let slot = match input.pull() {
            Ok(Pull::Pending) => return false,
            Ok(Pull::Rows(hole)) if hole.is_hole() => Slot::Done((hole, None)),
            Ok(Pull::Rows(chunk)) => {
                let luck = self.luck;
                self.luck.first_row += chunk.rows as u64;
                if self.host.has_idle_helper() {
                    Slot::Away(self.host.hand_over(&self.segment, chunk, luck))
                } else {
                    Slot::Done(self.host.run_here(&self.segment, chunk, luck))
                }
            }
            ended => {
                self.input = None;
                Slot::Done((Default::default(), ended.err()))
            }
        };
        self.slots.push_back(slot);
        true
    }
}

impl Stage for Parallel {
    fn pull(&mut self) -> Result<Pull> {
        loop {
            let has_room = self.slots.len() < self.host.task_limit() + AHEAD;
            if has_room && self.host.has_idle_helper() && self.start_next() {
                continue;
            }
            if let Some(Slot::Away(task)) = self.slots.front()
                && let Some(outcome) = task.outcome()
            {
                self.slots[0] = Slot::Done(outcome);
            }
            match self.slots.front_mut() {
                Some(Slot::Done((chunk, _))) if chunk.rows > 0 => return Ok(Pull::Rows(std::mem::take(chunk))),
                Some(Slot::Done((_, Some(error)))) => return Err(error.clone()),
                Some(Slot::Done(_)) => drop(self.slots.pop_front()),
                None if self.input.is_none() => return Ok(Pull::End),
                _ => {
                    if !(has_room && self.start_next()) {
                        return Ok(Pull::Pending);
                    }
                }
            }
        }
    }
}
