//! Adds each kind of stage to a chain.

use super::chain::{Chain, Variety};
use super::check::{Checker, next_seed};
use super::{BatchStyle, Schema, StagePlan};
use crate::engine::{Assembly, Meter};
use crate::error::Result;
use crate::expr::{Op, Program, Scope};
use crate::random::Seed;
use crate::stage::{self, Pick, Recipe, Step, Strands};
use crate::{ensure, error};

impl Checker<'_> {
    pub(super) fn stage(&mut self, chain: &mut Chain, stage: &StagePlan) -> Result<()> {
        if !matches!(stage, StagePlan::Map(_) | StagePlan::Keys { .. } | StagePlan::Prefetch(_)) {
            self.remove_holes(chain);
        }
        chain.assembly.take_if(|_| !matches!(stage, StagePlan::Prefetch(_)));
        let looks_at_values =
            matches!(stage, StagePlan::Filter(_) | StagePlan::Unbatch | StagePlan::Bucket(..) | StagePlan::Pack { .. });
        if looks_at_values && chain.variety >= Variety::Values {
            chain.reorders(!chain.has_unseeded_values);
        }
        match stage {
            StagePlan::Map(program) => {
                let added = Step::map(program, self.scope(chain, program, false))?;
                self.push(chain, "map", added);
            }
            StagePlan::Filter(program) => {
                let step = Step::filter(program, self.scope(chain, program, true))?;
                self.push(chain, "filter", (step, chain.schema.clone()));
            }
            StagePlan::Unbatch => self.push(chain, "unbatch", Step::unbatch(&chain.schema)?),
            StagePlan::Conform(fields) => self.push(chain, "", Step::conform(&chain.schema, fields)?),
            StagePlan::Keys { field, inputs } => {
                self.push(chain, "withKeys", Step::keys(&chain.schema, field, inputs, chain.first_input)?)
            }
            &StagePlan::Pick(pick) => self.pick(chain, pick)?,
            StagePlan::Balance(plan) => {
                let seed = self.reordering(chain, plan.seed);
                let recipe = stage::balance(self.sealed(chain), plan, &chain.schema, seed);
                self.end_with(
                    chain,
                    "balance",
                    (recipe.map_err(|error| error.in_field(&plan.label))?, chain.schema.clone()),
                );
            }
            StagePlan::Summarize(field, summary) => {
                let summarized = stage::summarize(self.sealed(chain), &chain.schema, field, *summary);
                self.end_with(chain, "summary", summarized.map_err(|error| error.in_field(field))?);
            }
            StagePlan::Call(plan) => {
                let called = stage::call(self.sealed(chain), &chain.schema, plan, self.claim_inputs(1)?.start)?;
                self.end_with(chain, "mapJs", called);
            }
            StagePlan::Fetch(plan) => {
                let (rows, input, none) = (self.sealed(chain), self.claim_inputs(1)?.start, Program::default());
                let fetched =
                    stage::fetch(rows, plan, self.scope(chain, plan.condition.as_ref().unwrap_or(&none), false), input);
                self.end_with(chain, "readFile", fetched.map_err(|error| error.during("readFile"))?);
            }
            &StagePlan::Pack { length, splits } => {
                let packed = stage::pack(self.sealed(chain), &chain.schema, length, splits);
                self.end_with(chain, "pack", packed.map_err(|error| error.during("pack"))?);
            }
            &StagePlan::Shuffle { size, seed, is_fixed } => {
                let variety = chain.variety;
                let seed = Seed { is_fixed, ..self.reordering(chain, seed) };
                chain.variety = if is_fixed { variety } else { chain.variety };
                self.rearrange(chain, "shuffle", &|input| match size {
                    Some(size) => stage::shuffle(input, size as usize, seed),
                    None => stage::permute(input, seed),
                });
            }
            StagePlan::Batch { size, drop_remainder, style } => {
                let (rows, fields, size) = (self.sealed(chain), chain.schema.fields.clone(), *size as usize);
                let meter =
                    self.batch(chain, "batch", stage::group(rows.clone(), size, *drop_remainder), style, size as u32)?;
                let assembly = Assembly::new(&fields, &chain.schema.fields, size, *drop_remainder);
                chain.assembly = assembly.map(|assembly| (assembly, stage::metered(rows, meter, size)));
            }
            StagePlan::Bucket(plan, style) => {
                let groups = stage::bucket(self.sealed(chain), &chain.schema, plan)
                    .map_err(|error| error.during("bucketByLength"))?;
                self.batch(chain, "bucketByLength", groups, style, plan.sizes[0])?;
            }
            StagePlan::Interleave(turns) => {
                let hint = "give it other datasets, or put it on the files of one reader, before any split, skip, shard or cache";
                let count = chain.files.take().ok_or_else(|| error!(InvalidArgument, "interleave: {hint}"))?;
                self.rearrange(chain, "interleave", &|input| stage::weave(Strands::Files(input, count), turns, None));
            }
            StagePlan::Cache => {
                let hint = "put `cache` before shuffling and before random expressions";
                ensure!(
                    chain.variety == Variety::Nothing,
                    "cache: every epoch would repeat the first one's random draws; {hint}"
                );
                let (first_input, file) = (chain.first_input, self.claim_inputs(1)?.start);
                chain.files = None;
                self.rearrange(chain, "cache", &|input| stage::cache(input, first_input, file));
            }
            StagePlan::Repeat(count) => {
                chain.repeats |= count.is_none_or(|count| count > 1);
                self.rearrange(chain, "repeat", &|input| stage::repeat(input, *count));
            }
            StagePlan::Take(count) => self.rearrange(chain, "take", &|input| stage::take(input, *count)),
            StagePlan::Prefetch(count) => chain.prefetch = chain.prefetch.max(*count),
        }
        Ok(())
    }

    /// Gets a chain ready for a program, which `chooses` rows or else computes values.
    fn scope<'s>(&'s mut self, chain: &'s mut Chain, program: &Program, chooses: bool) -> Scope<'s> {
        if program.is_positional() {
            self.seal(chain);
        }
        for node in &program.nodes {
            match node.op {
                Op::Random { seed, .. } | Op::Chance { seed } if chooses => chain.reorders(seed.is_some()),
                Op::Random { seed, .. } | Op::Chance { seed } => {
                    chain.variety = chain.variety.max(Variety::Values);
                    chain.has_unseeded_values |= seed.is_none();
                }
                _ => {}
            }
        }
        let (Self { tables, meters, draws: in_plan, .. }, Chain { schema, draws: in_chain, .. }) = (self, chain);
        Scope { input: schema, tables: *tables, meters, seeds: Box::new(|given| next_seed(given, in_chain, in_plan)) }
    }

    fn reordering(&mut self, chain: &mut Chain, seed: Option<u64>) -> Seed {
        chain.reorders(seed.is_some());
        next_seed(seed, &mut chain.draws, &mut self.draws)
    }

    fn pick(&mut self, chain: &mut Chain, pick: Pick) -> Result<()> {
        let (name, refused, why) = match pick {
            Pick::Skip(_) => (
                "skip",
                Variety::Order,
                "each epoch would leave out other rows, so held-out rows would be trained on; use `split`, before shuffling",
            ),
            Pick::Split { .. } => (
                "split",
                Variety::Order,
                "the parts would trade rows from epoch to epoch; split first, and shuffle the parts",
            ),
            Pick::Shard { .. } => (
                "shard",
                Variety::UnseededOrder,
                "the shards would overlap; shard first, or give every shard the same seed",
            ),
        };
        ensure!(chain.variety < refused, "{name}: the order before it is random, so {why}");
        ensure!(
            name != "split" || !chain.repeats,
            "split: a repeated row could land in several parts; split first, and repeat the parts"
        );
        // On each file alone, it would keep other rows.
        chain.files = None;
        self.seal(chain);
        self.push(chain, name, (Step::pick(pick), chain.schema.clone()));
        Ok(())
    }

    fn batch(&mut self, chain: &mut Chain, name: &str, groups: Recipe, style: &BatchStyle, size: u32) -> Result<Meter> {
        let meter = self.meters.add(name);
        (chain.recipe, chain.prefetch) = (stage::metered(groups, meter.clone(), 1), chain.prefetch.div_ceil(size));
        self.push(chain, "", Step::collate(style, &chain.schema)?);
        Ok(meter)
    }

    fn sealed(&mut self, chain: &mut Chain) -> Recipe {
        self.seal(chain);
        chain.recipe.clone()
    }

    fn end_with(&mut self, chain: &mut Chain, name: &str, (recipe, schema): (Recipe, Schema)) {
        (chain.recipe, chain.schema) = (self.metered(name, recipe), schema);
    }

    /// Adds a stage that moves whole rows without looking into them, so padding can wait until after it.
    fn rearrange(&mut self, chain: &mut Chain, name: &str, add: &dyn Fn(Recipe) -> Recipe) {
        let collation = chain.take_collation();
        let recipe = add(self.sealed(chain));
        chain.recipe = self.metered(name, recipe);
        chain.steps.extend(collation);
    }
}
