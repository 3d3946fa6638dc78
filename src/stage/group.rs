//! The stateful half of batching: gathers rows into groups. A [`super::Step`] then makes tensors of them.

use std::rc::Rc;

use super::{Pull, Recipe, Stage};
use crate::column::{Chunk, MAX_TENSOR_BYTES};
use crate::error;
use crate::error::Result;

pub fn group(input: Recipe, size: usize, drop_remainder: bool) -> Recipe {
    Rc::new(move |context| {
        Box::new(Group { input: input(context), size, drop_remainder, held: Vec::new(), rows: 0, bytes: 0 })
    })
}

struct Group {
    input: Box<dyn Stage>,
    size: usize,
    drop_remainder: bool,
    /// Fewer than `size` rows between pulls.
    held: Vec<Chunk>,
    rows: usize,
    bytes: u64,
}

impl Group {
    fn hold(&mut self, chunk: Chunk) {
        if chunk.rows > 0 {
            self.rows += chunk.rows;
            self.bytes += chunk.size_bytes() as u64;
            self.held.push(chunk);
        }
    }

    fn release(&mut self) -> Pull {
        (self.rows, self.bytes) = (0, 0);
        Pull::Rows(Chunk::concat(&std::mem::take(&mut self.held)).group(self.size))
    }
}

impl Stage for Group {
    fn pull(&mut self) -> Result<Pull> {
        loop {
            match self.input.pull()? {
                Pull::Rows(mut chunk) if self.rows + chunk.rows >= self.size => {
                    self.held.push(chunk.split_to(chunk.rows - (self.rows + chunk.rows) % self.size));
                    let groups = self.release();
                    self.hold(chunk);
                    return Ok(groups);
                }
                Pull::Rows(chunk) => self.hold(chunk),
                Pull::End if self.rows > 0 && !self.drop_remainder => return Ok(self.release()),
                other => return Ok(other),
            }
            if self.bytes > MAX_TENSOR_BYTES {
                return Err(error!(
                    ResourceExhausted,
                    "a batch exceeds 1 GiB at {} of its {} rows", self.rows, self.size
                ));
            }
        }
    }
}
