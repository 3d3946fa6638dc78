//! Checks a plan and turns it into stages, with neighbouring stateless steps fused into segments.

use super::{Plan, Schema, SourcePlan, StagePlan};
use crate::column::Origin;
use crate::ensure;
use crate::error::Result;
use crate::expr::Scope;
use crate::random::Seed;
use crate::stage::{self, Files, Recipe, Segment, Step};
use crate::table::Tables;

/// A checked plan. Every thread that checks the same plan gets the same segments.
pub struct Pipeline {
    pub schema: Schema,
    pub recipe: Recipe,
    pub segments: Vec<Segment>,
    /// The last step, if it pads a batch. It only makes rows larger, so it runs after they have travelled.
    pub finish: Option<Step>,
    /// How many elements the user asked to have ready.
    pub prefetch: u32,
}

pub fn check(plan: &Plan, tables: Tables) -> Result<Pipeline> {
    let mut checker = Checker { tables, segments: Vec::new(), inputs: 0, draws: 0 };
    let mut chain = checker.chain(plan)?;
    checker.remove_holes(&mut chain);
    let finish = chain.take_collation();
    checker.seal(&mut chain);
    let Chain { schema, recipe, prefetch, .. } = chain;
    Ok(Pipeline { schema, recipe, segments: checker.segments, finish, prefetch })
}

struct Checker<'a> {
    tables: Tables<'a>,
    segments: Vec<Segment>,
    inputs: u32,
    draws: u64,
}

/// A pipeline so far: `recipe`, followed by `steps`, gives rows of `schema`.
struct Chain {
    schema: Schema,
    recipe: Recipe,
    steps: Vec<Step>,
    /// Random stages and expressions on the way here. Parallel chains count alike, so one seed shuffles them alike.
    draws: u64,
    prefetch: u32,
    first_input: u32,
    holes: Holes,
}

/// What has become of the places of records that were skipped.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holes {
    Impossible,
    Present,
    Removed,
}

impl Chain {
    fn new(schema: Schema, recipe: Recipe) -> Self {
        Self { schema, recipe, steps: Vec::new(), draws: 0, prefetch: 0, first_input: 0, holes: Holes::Impossible }
    }

    fn take_collation(&mut self) -> Option<Step> {
        self.steps.pop_if(|step| step.is_collation)
    }

    fn push(&mut self, (step, schema): (Step, Schema)) {
        self.steps.push(step);
        self.schema = schema;
    }
}

/// Numbers a random stage: within its chain if it has a seed, and otherwise within the plan.
fn next_seed(given: Option<u64>, in_chain: &mut u64, in_plan: &mut u64) -> Seed {
    let stage = if given.is_some() { *in_chain } else { *in_plan };
    (*in_chain, *in_plan) = (*in_chain + 1, *in_plan + 1);
    Seed { given, stage }
}

impl Checker<'_> {
    fn chain(&mut self, plan: &Plan) -> Result<Chain> {
        let mut chain = Chain { first_input: self.inputs, ..self.source(&plan.source)? };
        plan.stages.iter().try_for_each(|stage| self.stage(&mut chain, stage))?;
        Ok(chain)
    }

    fn claim_inputs(&mut self, count: u32) -> Result<std::ops::Range<u32>> {
        ensure!(count <= Origin::MAX_INPUTS - self.inputs, "a pipeline may read at most {} files", Origin::MAX_INPUTS);
        self.inputs += count;
        Ok(self.inputs - count..self.inputs)
    }

    fn files(&mut self, files: &Files) -> Result<Chain> {
        let (reader, mut draws) = (files.format.compile(files.skips_bad_records)?, 0);
        let (schema, step) = (Schema::read(reader.fields.clone())?, reader.parser.clone().map(Step::parse));
        let shuffle = files.shuffle.0.then(|| next_seed(files.shuffle.1, &mut draws, &mut self.draws));
        let mut chain =
            Chain { draws, ..Chain::new(schema, stage::read(self.claim_inputs(files.count)?, files, reader, shuffle)) };
        match step {
            Some(step) if files.skips_bad_records => {
                chain.steps.push(step.skipping());
                self.seal(&mut chain);
                (chain.recipe, chain.holes) = (stage::holes(chain.recipe), Holes::Present);
            }
            step => chain.steps.extend(step),
        }
        Ok(chain)
    }

    fn remove_holes(&mut self, chain: &mut Chain) {
        if chain.holes == Holes::Present {
            self.seal(chain);
            (chain.recipe, chain.holes) = (stage::without_holes(chain.recipe.clone()), Holes::Removed);
        }
    }

    fn source(&mut self, source: &SourcePlan) -> Result<Chain> {
        match source {
            SourcePlan::Files(files) => self.files(files),
            SourcePlan::Parcels(fields) => Ok(Chain::new(
                Schema::read(fields.clone())?,
                stage::parcels(self.claim_inputs(1)?.start, fields.clone()),
            )),
            SourcePlan::Zip { parts, shortest } => {
                let mut parts = parts.iter().map(|part| self.chain(part)).collect::<Result<Vec<_>>>()?;
                parts.iter_mut().for_each(|part| self.seal(part));
                let holes = parts.iter().map(|part| part.holes).max().unwrap_or(Holes::Impossible);
                ensure!(
                    holes != Holes::Removed,
                    "zip: a skipped record would misalign the rows; only `map` may come between `onError: 'skip'` and zip"
                );
                let draws = parts.iter().map(|part| part.draws).max().unwrap_or(0);
                let prefetch = parts.iter().map(|part| part.prefetch).max().unwrap_or(0);
                let (recipe, schema) =
                    stage::zip(parts.into_iter().map(|part| (part.recipe, part.schema)).collect(), *shortest)?;
                Ok(Chain { draws, prefetch, holes, ..Chain::new(schema, recipe) })
            }
        }
    }

    fn stage(&mut self, chain: &mut Chain, stage: &StagePlan) -> Result<()> {
        if !matches!(stage, StagePlan::Map(_) | StagePlan::Keys { .. } | StagePlan::Prefetch(_)) {
            self.remove_holes(chain);
        }
        match stage {
            StagePlan::Map(program) | StagePlan::Filter(program) => {
                if program.is_positional() {
                    self.seal(chain);
                }
                let seeds = &mut |given| next_seed(given, &mut chain.draws, &mut self.draws);
                let scope = Scope { input: &chain.schema, tables: self.tables, seeds };
                let added = match stage {
                    StagePlan::Map(_) => Step::map(program, scope)?,
                    _ => (Step::filter(program, scope)?, chain.schema.clone()),
                };
                chain.push(added);
            }
            StagePlan::Unbatch => chain.push(Step::unbatch(&chain.schema)?),
            StagePlan::Conform(fields) => chain.push(Step::conform(&chain.schema, fields)?),
            StagePlan::Keys { field, inputs } => {
                chain.push(Step::keys(&chain.schema, field, inputs, chain.first_input)?)
            }
            StagePlan::Balance(plan) => {
                self.seal(chain);
                let seed = next_seed(plan.seed, &mut chain.draws, &mut self.draws);
                let recipe = stage::balance(chain.recipe.clone(), plan, &chain.schema, seed);
                chain.recipe = recipe.map_err(|error| error.in_field(&plan.label))?;
            }
            StagePlan::Summarize(field, summary) => {
                self.seal(chain);
                let summarized = stage::summarize(chain.recipe.clone(), &chain.schema, field, *summary);
                (chain.recipe, chain.schema) = summarized.map_err(|error| error.in_field(field))?;
            }
            StagePlan::Call(plan) => {
                self.seal(chain);
                (chain.recipe, chain.schema) =
                    stage::call(chain.recipe.clone(), &chain.schema, plan, self.claim_inputs(1)?.start)?;
            }
            StagePlan::Shuffle { size, seed } => {
                let seed = next_seed(*seed, &mut chain.draws, &mut self.draws);
                self.rearrange(chain, |input| stage::shuffle(input, *size as usize, seed));
            }
            StagePlan::Batch { size, drop_remainder, style } => {
                self.seal(chain);
                chain.recipe = stage::group(chain.recipe.clone(), *size as usize, *drop_remainder);
                chain.prefetch = chain.prefetch.div_ceil(*size);
                chain.push(Step::collate(style, &chain.schema)?);
            }
            StagePlan::Repeat(count) => self.rearrange(chain, |input| stage::repeat(input, *count)),
            StagePlan::Take(count) => self.rearrange(chain, |input| stage::take(input, *count)),
            StagePlan::Prefetch(count) => chain.prefetch = chain.prefetch.max(*count),
        }
        Ok(())
    }

    /// Adds a stage that moves whole rows without looking into them, so padding can wait until after it.
    fn rearrange(&mut self, chain: &mut Chain, add: impl FnOnce(Recipe) -> Recipe) {
        let collation = chain.take_collation();
        self.seal(chain);
        chain.recipe = add(chain.recipe.clone());
        chain.steps.extend(collation);
    }

    /// Ends the segment in progress.
    fn seal(&mut self, chain: &mut Chain) {
        if !chain.steps.is_empty() {
            let segment = Segment::new(self.segments.len() as u32, std::mem::take(&mut chain.steps));
            self.segments.push(segment.clone());
            chain.recipe = stage::parallel(chain.recipe.clone(), segment);
        }
    }
}
