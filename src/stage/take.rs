//! Yields the first rows of its input, and closes it as soon as it has them.

use std::rc::Rc;

use super::{Input, Mark, Pull, Recipe, Stage};
use crate::error::Result;

pub fn take(input: Recipe, count: u64) -> Recipe {
    Rc::new(move |context, mark| {
        let mut take = Take { input: Input::new(&input, context, mark.input(0)), count };
        take.close_if_done();
        Box::new(take)
    })
}

struct Take {
    input: Input,
    count: u64,
}

impl Take {
    fn close_if_done(&mut self) {
        if self.input.row() >= self.count {
            self.input.close();
        }
    }
}

impl Stage for Take {
    fn pull(&mut self) -> Result<Pull> {
        let pulled = self.input.pull_at_most(self.count.saturating_sub(self.input.row()).min(1 << 31) as usize);
        self.close_if_done();
        pulled
    }

    fn mark(&self) -> Option<Mark> {
        Mark::of(&[], self.input.position())
    }

    fn progress(&self) -> Option<f64> {
        Some((self.input.row() as f64 / self.count as f64).max(self.input.progress().unwrap_or(0.0)))
    }
}
