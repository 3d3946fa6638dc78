//! Runs its input again and again, each pass with its own random draws.

use std::rc::Rc;

use super::{Context, Luck, Pull, Recipe, Stage};
use crate::error::Result;

pub fn repeat(recipe: Recipe, count: Option<u64>) -> Recipe {
    Rc::new(move |context| {
        Box::new(Repeat {
            recipe: recipe.clone(),
            context: context.clone(),
            count,
            passes: 0,
            input: None,
            yielded: false,
        })
    })
}

struct Repeat {
    recipe: Recipe,
    context: Context,
    count: Option<u64>,
    /// Passes finished.
    passes: u64,
    input: Option<Box<dyn Stage>>,
    yielded: bool,
}

impl Stage for Repeat {
    fn pull(&mut self) -> Result<Pull> {
        while self.count != Some(self.passes) {
            let start = || {
                (self.recipe)(&Context {
                    luck: Luck { pass: self.context.luck.pass.with(self.passes), ..self.context.luck },
                    ..self.context.clone()
                })
            };
            match self.input.get_or_insert_with(start).pull()? {
                Pull::End => (self.input, self.passes) = (None, self.passes + 1),
                pulled => {
                    self.yielded |= matches!(pulled, Pull::Rows(_));
                    return Ok(pulled);
                }
            }
            // As in TensorFlow, an input that is empty from the start is not repeated; it could spin for ever.
            if !self.yielded {
                self.count = Some(self.passes);
            }
        }
        Ok(Pull::End)
    }
}
