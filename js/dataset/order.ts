/** The options of the methods that order or choose rows, and the stages that they stand for. */

import type { StagePlan, Turns } from '../core/plan.js';
import { invalid } from '../errors.js';
import { checkOptions, count, describe, integer, seedOf } from '../options.js';

/** What decides the order that `shuffle` gives. */
export interface ShuffleOptions {
  /** With it, each epoch's order is always the same. */
  seed?: number | undefined;
  /** Set to `false` for one order in every epoch. That needs a seed. */
  reshuffle?: boolean;
}

/** How `interleave` takes turns. */
export interface InterleaveOptions {
  /** How many files or datasets take turns at once. When one ends, the next takes its place. The default is 4 files, or all the datasets. */
  cycleLength?: number;
  /** The rows that each gives in a turn. The default is 1. */
  blockLength?: number;
}

export function shuffleStage(size: number | 'all', options: ShuffleOptions): StagePlan {
  checkOptions('shuffle', options, ['seed', 'reshuffle']);
  const seed = seedOf(options.seed), isFixed = options.reshuffle === false;
  if (isFixed && seed === null) throw invalid('shuffle: one order for every epoch needs a seed');
  return { shuffle: { size: size === 'all' ? null : integer("shuffle: the size, unless it is 'all',", size, 1), seed, isFixed } };
}

export function cycleOf(options: InterleaveOptions, usualLength: number): Turns {
  checkOptions('interleave', options, ['cycleLength', 'blockLength']);
  return { cycle: { open: integer('interleave: cycleLength', options.cycleLength ?? usualLength, 1), block: integer('interleave: blockLength', options.blockLength ?? 1, 1) } };
}

export function weightsOf(name: string, weights: readonly unknown[]): number[] {
  const bad = weights.findIndex((weight) => typeof weight !== 'number' || !(weight >= 0 && weight < Infinity));
  if (bad >= 0) throw invalid(`${name} must be finite and not negative, found ${describe(weights[bad])}`);
  if (!weights.some(Boolean)) throw invalid(`${name} must not all be 0`);
  return [...weights as number[]];
}

/** A stage for each part. One part's range ends on the very number at which the next one's starts. */
export function splitStages(shares: readonly unknown[], options: { seed?: number }): StagePlan[] {
  checkOptions('split', options, ['seed']);
  const seed = count('split: seed', options.seed ?? 0), edges = [0];
  for (const share of weightsOf('split: the shares', shares)) edges.push(share + (edges.at(-1) as number));
  const sum = edges.at(-1) as number;
  if (Math.abs(sum - 1) > 1e-6) throw invalid(`split: the shares must sum to 1, found ${sum}`);
  return shares.map((_, at) => ({ pick: { split: { from: (edges[at] as number) / sum, to: (edges[at + 1] as number) / sum, seed } } }));
}
