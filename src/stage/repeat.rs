//! Runs its input again and again, each pass with its own random draws.

use std::rc::Rc;

use super::{Context, Input, Mark, Position, Pull, Recipe, Stage};
use crate::error::Result;

pub fn repeat(recipe: Recipe, count: Option<u64>) -> Recipe {
    Rc::new(move |context, mark| {
        let (passes, yielded) = (mark.number(0), !mark.inputs.is_empty());
        let input = Input::new(&recipe, &context.in_pass(passes), mark.input(0));
        Box::new(Repeat { recipe: recipe.clone(), context: context.clone(), count, passes, input, yielded })
    })
}

struct Repeat {
    recipe: Recipe,
    context: Context,
    count: Option<u64>,
    /// Passes finished.
    passes: u64,
    input: Input,
    yielded: bool,
}

impl Stage for Repeat {
    fn pull(&mut self) -> Result<Pull> {
        while self.count != Some(self.passes) {
            match self.input.pull()? {
                Pull::End => self.passes += 1,
                pulled => {
                    self.yielded |= matches!(pulled, Pull::Rows(_));
                    return Ok(pulled);
                }
            }
            self.input = Input::new(&self.recipe, &self.context.in_pass(self.passes), Position::default());
            // As in TensorFlow, an input that is empty from the start is not repeated; it could spin for ever.
            if !self.yielded {
                self.count = Some(self.passes);
            }
        }
        Ok(Pull::End)
    }

    fn mark(&self) -> Option<Mark> {
        Mark::of(&[self.passes], self.input.position())
    }

    fn progress(&self) -> Option<f64> {
        Some((self.passes as f64 + self.input.progress().unwrap_or(0.0)) / self.count? as f64)
    }
}
