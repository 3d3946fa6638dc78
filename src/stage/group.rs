//! The stateful half of batching: gathers rows into groups. A [`super::Step`] then makes tensors of them.

use std::rc::Rc;

use super::{Input, Mark, Pull, Recipe, Stage, Supply};
use crate::column::{Chunk, MAX_TENSOR_BYTES};
use crate::error;
use crate::error::Result;

pub fn group(input: Recipe, size: usize, drop_remainder: bool) -> Recipe {
    Rc::new(move |context, mark| {
        let input = Input::new(&input, context, mark.input(0));
        Box::new(Group { input, size, drop_remainder, held: Vec::new(), rows: 0, bytes: 0 })
    })
}

struct Group {
    input: Input,
    size: usize,
    drop_remainder: bool,
    /// Fewer than `size` rows between pulls, and none after one that gave groups.
    held: Vec<Chunk>,
    rows: usize,
    bytes: u64,
}

impl Group {
    fn release(&mut self) -> Pull {
        (self.rows, self.bytes) = (0, 0);
        Pull::Rows(Chunk::concat(&std::mem::take(&mut self.held)).group(self.size))
    }
}

impl Stage for Group {
    fn pull(&mut self) -> Result<Pull> {
        loop {
            match self.input.supply()? {
                Supply::Rows(rows) if self.rows + rows >= self.size => {
                    self.held.push(self.input.take(rows - (self.rows + rows) % self.size));
                    return Ok(self.release());
                }
                Supply::Rows(rows) => {
                    let chunk = self.input.take(rows);
                    (self.rows, self.bytes) = (self.rows + rows, self.bytes + chunk.size_bytes() as u64);
                    self.held.push(chunk);
                }
                Supply::End if self.rows > 0 && !self.drop_remainder => return Ok(self.release()),
                Supply::End => return Ok(Pull::End),
                Supply::Pending => return Ok(Pull::Pending),
            }
            if self.bytes > MAX_TENSOR_BYTES {
                return Err(error!(
                    ResourceExhausted,
                    "a batch exceeds 1 GiB at {} of its {} rows", self.rows, self.size
                ));
            }
        }
    }

    fn mark(&self) -> Option<Mark> {
        Mark::of(&[], self.input.position())
    }

    fn progress(&self) -> Option<f64> {
        self.input.progress()
    }

    fn fill(&self) -> f64 {
        self.rows as f64 / self.size as f64
    }
}
