//! Yields the first rows of its input, and closes it as soon as it has them.

use std::rc::Rc;

use super::{Pull, Recipe, Stage};
use crate::error::Result;

pub fn take(input: Recipe, count: u64) -> Recipe {
    Rc::new(move |context| Box::new(Take { input: (count > 0).then(|| input(context)), left: count }))
}

struct Take {
    input: Option<Box<dyn Stage>>,
    left: u64,
}

impl Stage for Take {
    fn pull(&mut self) -> Result<Pull> {
        let Some(input) = &mut self.input else { return Ok(Pull::End) };
        match input.pull()? {
            Pull::Rows(mut chunk) => {
                let rows = self.left.min(chunk.rows as u64);
                self.left -= rows;
                if self.left == 0 {
                    self.input = None;
                }
                Ok(Pull::Rows(chunk.split_to(rows as usize)))
            }
            other => Ok(other),
        }
    }
}
