//! Checks a plan and turns it into stages, with neighbouring stateless steps fused into segments.

use super::chain::{Chain, Holes};
use super::{Plan, Schema, SourcePlan};
use crate::column::{Field, Origin, find_field};
use crate::engine::{Assembly, Meters};
use crate::error::Result;
use crate::random::Seed;
use crate::stage::{self, Files, Recipe, Segment, Step, Strands, Turns};
use crate::table::Tables;
use crate::{ensure, error};

/// A checked plan. Every thread that checks the same plan gets the same segments and meters.
pub struct Pipeline {
    pub schema: Schema,
    pub recipe: Recipe,
    pub segments: Vec<Segment>,
    pub meters: Meters,
    /// The last step, if it pads a batch. It only makes rows larger, so it runs after they have travelled.
    pub finish: Option<Step>,
    /// With it, `recipe` gives the rows of the elements, which are batches.
    pub assembly: Option<Assembly>,
    /// How many elements the user asked to have ready.
    pub prefetch: u32,
}

impl Pipeline {
    /// How many of the rows that `recipe` gives make one element.
    pub fn rows_an_element(&self) -> u64 {
        self.assembly.as_ref().map_or(1, |assembly| assembly.size as u64)
    }
}

pub fn check(plan: &Plan, tables: Tables) -> Result<Pipeline> {
    let mut checker = Checker { tables, segments: Vec::new(), meters: Meters::default(), inputs: 0, draws: 0 };
    let mut chain = checker.chain(plan)?;
    checker.remove_holes(&mut chain);
    let finish = chain.take_collation();
    checker.seal(&mut chain);
    let Chain { schema, recipe, prefetch, assembly, .. } = chain;
    let (assembly, recipe) = assembly.map_or((None, recipe), |(assembly, rows)| (Some(assembly), rows));
    Ok(Pipeline { schema, recipe, segments: checker.segments, meters: checker.meters, finish, assembly, prefetch })
}

pub(super) struct Checker<'a> {
    pub tables: Tables<'a>,
    segments: Vec<Segment>,
    pub meters: Meters,
    inputs: u32,
    pub draws: u64,
}

/// Numbers a random stage: within its chain if it has a seed, and otherwise within the plan.
pub(super) fn next_seed(given: Option<u64>, in_chain: &mut u64, in_plan: &mut u64) -> Seed {
    let stage = if given.is_some() { *in_chain } else { *in_plan };
    (*in_chain, *in_plan) = (*in_chain + 1, *in_plan + 1);
    Seed { given, stage, is_fixed: false }
}

/// The fields that the rows of all these have. A size on which they differ varies.
fn common_fields(parts: &[Chain]) -> Result<Vec<Field>> {
    let mut fields = parts[0].schema.fields.clone();
    for part in parts {
        part.schema.fields.iter().try_for_each(|field| find_field(&fields, &field.name).map(drop))?;
        for field in &mut fields {
            let other = &part.schema.fields[find_field(&part.schema.fields, &field.name)?];
            let (ours, theirs) = (&mut field.ty, &other.ty);
            if (ours.dtype, ours.kind) != (theirs.dtype, theirs.kind) {
                return Err(
                    error!(InvalidArgument, "one dataset has {ours} and another {theirs}").in_field(&field.name)
                );
            }
            let shapes = ours.shape.as_ref().zip(theirs.shape.as_ref()).filter(|(a, b)| a.len() == b.len());
            ours.shape = shapes.map(|(a, b)| a.iter().zip(b).map(|(a, b)| a.filter(|_| a == b)).collect());
            field.axes.take_if(|axes| Some(&*axes) != other.axes.as_ref());
        }
    }
    Ok(fields)
}

impl Checker<'_> {
    fn chain(&mut self, plan: &Plan) -> Result<Chain> {
        let mut chain = Chain { first_input: self.inputs, ..self.source(&plan.source)? };
        plan.stages.iter().try_for_each(|stage| self.stage(&mut chain, stage))?;
        Ok(chain)
    }

    fn chains(&mut self, plans: &[Plan]) -> Result<Vec<Chain>> {
        ensure!(!plans.is_empty(), "expected at least one dataset");
        let mut chains = Vec::new();
        plans.iter().try_for_each(|plan| self.chain(plan).map(|chain| chains.push(chain)))?;
        Ok(chains)
    }

    pub fn claim_inputs(&mut self, count: u32) -> Result<std::ops::Range<u32>> {
        ensure!(count <= Origin::MAX_INPUTS - self.inputs, "a pipeline may read at most {} files", Origin::MAX_INPUTS);
        self.inputs += count;
        Ok(self.inputs - count..self.inputs)
    }

    fn source(&mut self, source: &SourcePlan) -> Result<Chain> {
        match source {
            SourcePlan::Files(files) => self.files(files),
            SourcePlan::Parcels(fields) => {
                let recipe = stage::parcels(self.claim_inputs(1)?.start, fields.clone());
                Ok(Chain::new(Schema::read(fields.clone())?, self.metered("feed", recipe)))
            }
            SourcePlan::Zip { parts, shortest } => self.zip(parts, *shortest),
            SourcePlan::Weave { name, parts, turns } => self.weave(name, parts, turns),
        }
    }

    fn files(&mut self, files: &Files) -> Result<Chain> {
        let (reader, mut draws) = (files.format.compile(files.skips_bad_records)?, 0);
        let (schema, step) = (Schema::read(reader.fields.clone())?, reader.parser.clone().map(Step::parse));
        let shuffle = files.shuffle.0.then(|| next_seed(files.shuffle.1, &mut draws, &mut self.draws));
        let recipe = stage::read(self.claim_inputs(files.count)?, files, reader, shuffle);
        let mut chain =
            Chain { draws, files: Some(files.count), ..Chain::new(schema.clone(), self.metered("read", recipe)) };
        if files.shuffle.0 && files.count > 1 {
            chain.reorders(files.shuffle.1.is_some());
        }
        match step {
            Some(step) if files.skips_bad_records => {
                chain.steps.push(step.giving(&schema, Some(self.meters.add("parse"))).skipping());
                self.seal(&mut chain);
                (chain.recipe, chain.holes) = (stage::holes(chain.recipe), Holes::Present);
            }
            Some(step) => self.push(&mut chain, "parse", (step, schema)),
            None => {}
        }
        Ok(chain)
    }

    fn zip(&mut self, plans: &[Plan], shortest: bool) -> Result<Chain> {
        let mut parts = self.chains(plans)?;
        parts.iter_mut().for_each(|part| self.seal(part));
        let (recipe, schema) =
            stage::zip(parts.iter().map(|part| (part.recipe.clone(), part.schema.clone())).collect(), shortest)?;
        let files = parts[0].files.filter(|_| parts.iter().all(|part| part.files == parts[0].files));
        let chain = Chain { files, ..Chain::of(&parts, schema, self.metered("zip", recipe)) };
        ensure!(
            chain.holes != Holes::Removed,
            "zip: a skipped record would misalign the rows; only `map` may come between `onError: 'skip'` and zip"
        );
        Ok(chain)
    }

    fn weave(&mut self, name: &str, plans: &[Plan], turns: &Turns) -> Result<Chain> {
        let mut parts = self.chains(plans)?;
        let fields = common_fields(&parts).map_err(|error| error.during(name))?;
        let mut schema = Schema::read(fields.clone())?;
        for part in &mut parts {
            for (field, provenance) in part.schema.fields.iter().zip(&part.schema.provenance) {
                schema.provenance[find_field(&fields, &field.name)?].markers.extend_from_slice(&provenance.markers);
            }
            self.remove_holes(part);
            part.steps.extend([Step::conform(&part.schema, &fields)?.0, Step::one_origin()]);
            self.seal(part);
        }
        let mut chain = Chain::of(&parts, schema, parts[0].recipe.clone());
        let mut drawn = None;
        if let Turns::Random { seed, .. } = *turns {
            drawn = Some(next_seed(seed, &mut chain.draws, &mut self.draws));
            chain.reorders(seed.is_some());
        }
        chain.recipe = self.metered(
            name,
            stage::weave(Strands::Datasets(parts.into_iter().map(|part| part.recipe).collect()), turns, drawn),
        );
        Ok(chain)
    }

    pub fn remove_holes(&mut self, chain: &mut Chain) {
        if chain.holes == Holes::Present {
            self.seal(chain);
            (chain.recipe, chain.holes) = (stage::without_holes(chain.recipe.clone()), Holes::Removed);
        }
    }

    pub fn metered(&mut self, name: &str, recipe: Recipe) -> Recipe {
        stage::metered(recipe, self.meters.add(name), 1)
    }

    pub fn push(&mut self, chain: &mut Chain, name: &str, (step, schema): (Step, Schema)) {
        chain.steps.push(step.giving(&schema, (!name.is_empty()).then(|| self.meters.add(name))));
        chain.schema = schema;
    }

    /// Ends the segment in progress.
    pub fn seal(&mut self, chain: &mut Chain) {
        if !chain.steps.is_empty() {
            let segment = Segment::new(self.segments.len() as u32, std::mem::take(&mut chain.steps));
            self.segments.push(segment.clone());
            chain.recipe = stage::parallel(chain.recipe.clone(), segment);
        }
    }
}
