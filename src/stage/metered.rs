//! Counts what passes out of a stage, and the time that it takes.

use std::rc::Rc;

use super::{Mark, Pull, Recipe, Stage};
use crate::engine::{Host, Meter, Tally};
use crate::error::Result;

/// Each `unit` rows count as one.
pub fn metered(recipe: Recipe, meter: Meter, unit: usize) -> Recipe {
    Rc::new(move |context, mark| {
        Box::new(Metered { stage: recipe(context, mark), meter: meter.clone(), unit, host: context.host.clone() })
    })
}

struct Metered {
    stage: Box<dyn Stage>,
    meter: Meter,
    unit: usize,
    host: Host,
}

impl Stage for Metered {
    fn pull(&mut self) -> Result<Pull> {
        let started_ms = self.host.unclaimed_ms();
        let pulled = self.stage.pull();
        let mut tally =
            Tally { busy_ms: self.host.claim_since(started_ms), fill: self.stage.fill(), ..Tally::default() };
        match &pulled {
            Ok(Pull::Rows(chunk)) if !chunk.is_hole() => {
                (tally.rows, tally.bytes) = (chunk.rows as f64 / self.unit as f64, chunk.field_bytes() as f64)
            }
            Ok(Pull::Pending) => self.host.blame_wait(&self.meter),
            _ => {}
        }
        self.meter.add(tally);
        pulled
    }

    fn mark(&self) -> Option<Mark> {
        self.stage.mark()
    }

    fn progress(&self) -> Option<f64> {
        self.stage.progress()
    }
}
