//! Takes rows from several inputs by turns: `interleave`, `concat` and `mix`.

use std::rc::Rc;

use serde::Deserialize;

use super::{Context, Input, Mark, OneFile, Position, Pull, Recipe, Seed, Stage, Supply};
use crate::column::Chunk;
use crate::error::Result;
use crate::random::Key;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum Turns {
    /// As TensorFlow's `interleave`: `open` inputs each give `block` rows in turn, and the next replaces one that ends.
    Cycle { open: u32, block: u64 },
    /// Each row is from an input drawn by weight, among those that have not ended.
    Random { weights: Vec<f64>, seed: Option<u64>, shortest: bool },
}

/// What is woven.
pub enum Strands {
    Datasets(Vec<Recipe>),
    /// One pipeline, run on each of this many files alone.
    Files(Recipe, u32),
}

impl Strands {
    fn count(&self) -> u32 {
        match self {
            Self::Datasets(recipes) => recipes.len() as u32,
            Self::Files(_, count) => *count,
        }
    }

    fn open(&self, strand: u32, context: &Context, from: Position) -> Input {
        match self {
            Self::Datasets(recipes) => Input::new(&recipes[strand as usize], context, from),
            Self::Files(recipe, _) => {
                let file = Some(OneFile { place: strand, pass: context.luck.pass });
                Input::new(recipe, &Context { file, ..context.in_pass(strand.into()) }, from)
            }
        }
    }
}

pub fn weave(strands: Strands, turns: &Turns, seed: Option<Seed>) -> Recipe {
    let (strands, turns) = (Rc::new(strands), Rc::new(turns.clone()));
    Rc::new(move |context, mark| {
        let width = match *turns {
            Turns::Cycle { open, .. } => open.min(strands.count()),
            Turns::Random { .. } => strands.count(),
        };
        let slot = |slot: u32| {
            let strand = if mark.numbers.is_empty() { slot.into() } else { mark.number(3 + slot as usize) };
            let strand = u32::try_from(strand).ok().filter(|&strand| strand < strands.count())?;
            Some((strand, strands.open(strand, context, mark.input(slot as usize))))
        };
        Box::new(Weave {
            slots: (0..width).map(slot).collect(),
            opened: width.max(mark.number(0) as u32),
            turn: mark.number(1),
            taken: mark.number(2),
            key: seed.map(|seed| context.luck.key(seed)).unwrap_or_default(),
            strands: strands.clone(),
            turns: turns.clone(),
            context: context.clone(),
        })
    })
}

struct Weave {
    /// Each with the number of its strand.
    slots: Vec<Option<(u32, Input)>>,
    opened: u32,
    /// The turns so far, and the rows that this one has given.
    turn: u64,
    taken: u64,
    key: Key,
    strands: Rc<Strands>,
    turns: Rc<Turns>,
    context: Context,
}

impl Weave {
    /// The slot whose turn it is, and how many more rows it may give.
    fn current(&mut self) -> Option<(usize, u64)> {
        let (slots, width) = (&self.slots, self.slots.len() as u64);
        match &*self.turns {
            Turns::Cycle { block, .. } => {
                self.turn = (self.turn..self.turn + width).find(|turn| slots[(turn % width) as usize].is_some())?;
                Some(((self.turn % width) as usize, block.saturating_sub(self.taken).max(1)))
            }
            Turns::Random { weights, .. } => {
                let live =
                    || weights.iter().enumerate().filter(|&(slot, &weight)| weight > 0.0 && slots[slot].is_some());
                let mut left = self.key.unit(self.turn) * live().map(|(_, weight)| weight).sum::<f64>();
                let drawn = live().find(|&(_, weight)| {
                    left -= weight;
                    left < 0.0
                });
                Some((drawn.or_else(|| live().next_back())?.0, 1))
            }
        }
    }

    fn next_turn(&mut self) {
        (self.turn, self.taken) = (self.turn + 1, 0);
    }

    fn replace(&mut self, slot: usize) {
        if let Turns::Random { shortest: true, .. } = *self.turns {
            self.slots.fill_with(|| None);
        }
        let next = (self.opened < self.strands.count()).then_some(self.opened);
        self.slots[slot] = next.map(|strand| (strand, self.strands.open(strand, &self.context, Position::default())));
        self.opened += u32::from(next.is_some());
    }

    fn inputs(&self) -> impl Iterator<Item = Option<&Input>> {
        self.slots.iter().map(|slot| slot.as_ref().map(|(_, input)| input))
    }
}

impl Stage for Weave {
    fn pull(&mut self) -> Result<Pull> {
        let mut picks = Vec::new();
        while let Some((slot, most)) = self.current()
            && let Some((_, input)) = &mut self.slots[slot]
        {
            // Pulling would drop the chunk that earlier picks are from.
            match if picks.is_empty() { input.supply() } else { input.at_hand() } {
                Ok(Supply::Rows(rows)) => {
                    let (start, rows) = (input.head().1.start, most.min(rows as u64));
                    picks.push((slot, start..start + rows as usize));
                    input.advance(rows as usize);
                    self.taken += rows;
                    if rows == most {
                        self.next_turn();
                    }
                }
                _ if !picks.is_empty() => break,
                Ok(Supply::End) => {
                    self.replace(slot);
                    self.next_turn();
                }
                Ok(Supply::Pending) => {
                    let others = self.slots.iter_mut().enumerate().filter(|(other, _)| *other != slot);
                    others.flat_map(|(_, other)| other).for_each(|(_, input)| input.poke());
                    return Ok(Pull::Pending);
                }
                Err(error) => return Err(error),
            }
        }
        let inputs: Vec<_> = self.inputs().collect();
        let picks: Vec<_> = picks.into_iter().filter_map(|(slot, rows)| Some((inputs[slot]?.head().0, rows))).collect();
        Ok(match &picks[..] {
            [] => Pull::End,
            [(chunk, rows)] => Pull::Rows(chunk.slice(rows.clone())),
            _ => Pull::Rows(Chunk::gather(&picks)),
        })
    }

    fn mark(&self) -> Option<Mark> {
        let mut numbers = vec![self.opened.into(), self.turn, self.taken];
        numbers.extend(self.slots.iter().map(|slot| slot.as_ref().map_or(u64::MAX, |(strand, _)| (*strand).into())));
        Some(Mark {
            numbers,
            inputs: self.inputs().map(|input| input.map(Input::position).unwrap_or_default()).collect(),
        })
    }

    fn progress(&self) -> Option<f64> {
        let shares = || self.inputs().flatten().filter_map(Input::progress);
        if let Turns::Random { shortest: true, .. } = *self.turns {
            return shares().reduce(f64::max);
        }
        let finished = f64::from(self.opened) - self.inputs().flatten().count() as f64;
        Some((finished + shares().reduce(|sum, share| sum + share)?) / f64::from(self.strands.count()))
    }
}
