//! A pipeline as far as it has been checked.

use super::Schema;
use crate::engine::Assembly;
use crate::stage::{Recipe, Step};

/// `recipe`, followed by `steps`, gives rows of `schema`.
pub struct Chain {
    pub schema: Schema,
    pub recipe: Recipe,
    pub steps: Vec<Step>,
    /// Random stages and expressions on the way here. Parallel chains count alike, so one seed shuffles them alike.
    pub draws: u64,
    pub prefetch: u32,
    pub first_input: u32,
    pub holes: Holes,
    pub variety: Variety,
    /// Some random expression has no seed.
    pub has_unseeded_values: bool,
    /// A row may come more than once.
    pub repeats: bool,
    /// How many files it reads, if it can be run on each of them alone.
    pub files: Option<u32>,
    /// If it ends in a batch that the outlet could put together: how, and the rows for that.
    pub assembly: Option<(Assembly, Recipe)>,
}

/// What has become of the places of records that were skipped.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holes {
    Impossible,
    Present,
    Removed,
}

/// What differs from one pass to the next. Each implies those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variety {
    Nothing,
    Values,
    /// Which row has which place.
    Order,
    /// That also differs between two programs in the same epoch.
    UnseededOrder,
}

impl Chain {
    pub fn new(schema: Schema, recipe: Recipe) -> Self {
        let (holes, variety) = (Holes::Impossible, Variety::Nothing);
        Self {
            schema,
            recipe,
            steps: Vec::new(),
            draws: 0,
            prefetch: 0,
            first_input: 0,
            holes,
            variety,
            has_unseeded_values: false,
            repeats: false,
            files: None,
            assembly: None,
        }
    }

    /// One that is made of `parts`.
    pub fn of(parts: &[Chain], schema: Schema, recipe: Recipe) -> Self {
        let mut whole = Self::new(schema, recipe);
        for part in parts {
            (whole.draws, whole.prefetch) = (whole.draws.max(part.draws), whole.prefetch.max(part.prefetch));
            (whole.holes, whole.variety) = (whole.holes.max(part.holes), whole.variety.max(part.variety));
            whole.has_unseeded_values |= part.has_unseeded_values;
            whole.repeats |= part.repeats;
        }
        whole
    }

    pub fn take_collation(&mut self) -> Option<Step> {
        self.steps.pop_if(|step| step.is_collation)
    }

    /// Notes a stage that orders or chooses rows anew in each pass.
    pub fn reorders(&mut self, is_seeded: bool) {
        self.variety = self.variety.max(if is_seeded { Variety::Order } else { Variety::UnseededOrder });
    }
}
