//! Runs a program at once on the calling thread, as inference needs.

use crate::column::{Chunk, Field};
use crate::error::Result;
use crate::expr::{Program, Scope};
use crate::plan::Schema;
use crate::random::{Luck, Seed};
use crate::stage::Step;
use crate::table::Tables;
use crate::wire;

pub struct Transform {
    takes: Vec<Field>,
    pub gives: Vec<Field>,
    step: Step,
    /// Each call is the next row of one endless pass, so each has new random draws.
    luck: Luck,
}

impl Transform {
    pub fn new(program: &Program, takes: Vec<Field>, tables: Tables, seed: u64) -> Result<Self> {
        let mut stages = 0..;
        let seeds = Box::new(|given| Seed { given, stage: stages.next().unwrap_or(0), is_fixed: false });
        let (step, output) = Step::map(
            program,
            Scope { input: &Schema::read(takes.clone())?, tables, seeds, meters: &mut Default::default() },
        )?;
        Ok(Self { takes, gives: output.fields, step, luck: Luck { seed, ..Luck::default() } })
    }

    /// Replaces a parcel of one element with the result.
    pub fn run(&mut self, parcel: &mut Vec<u8>) -> Result<()> {
        let element: Chunk = wire::open_whole(&self.takes, parcel.clone().into()).map_err(|mut error| {
            error.0.position = None;
            error
        })?;
        let (result, error) = self.step.run(element, self.luck);
        self.luck.first_row += 1;
        error.map_or(Ok(()), Err).map(|()| wire::write_elements(&self.gives, &result, 0..1, parcel))
    }
}
