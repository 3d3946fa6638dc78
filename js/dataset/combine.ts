/** Datasets made of several. */

import { invalid } from '../errors.js';
import { checkOptions, isRecord, seedOf } from '../options.js';
import type { Fields } from '../tensor/types.js';
import { derive, zipped } from './blueprint.js';
import { blueprintsOf, Dataset, weave } from './dataset.js';
import { weightsOf } from './order.js';

/** When `zip` ends. */
export interface ZipOptions {
  /** Stop at the end of the shortest. By default, unequal lengths are an error. */
  shortest?: boolean;
}

type Merged<T> = T extends readonly [{ iterate(): unknown } & Dataset<infer S>, ...infer Rest] ? S & Merged<Rest> : unknown;
type Zipped<T> = { [K in keyof Merged<T>]: Merged<T>[K] } extends infer S extends Fields ? S : never;

/** Joins datasets row by row. Each element has the fields of them all. */
export function zip<T extends readonly { iterate(): unknown }[]>(...datasets: T): Dataset<Zipped<T>>;
export function zip<T extends readonly { iterate(): unknown }[]>(...datasetsThenOptions: [...T, ZipOptions]): Dataset<Zipped<T>>;
export function zip(...args: unknown[]): Dataset {
  const last = args.at(-1), options: ZipOptions = isRecord(last) && !(last instanceof Dataset) ? args.pop() as ZipOptions : {};
  checkOptions('zip', options, ['shortest']);
  return new Dataset(derive(blueprintsOf('zip', args), (known) => zipped(known, options.shortest ?? false)));
}

/** How `mix` draws, and when it ends. */
export interface MixOptions {
  /** How often to draw from each, in proportion. The default is equally. */
  weights?: readonly number[];
  seed?: number;
  /** Stop when one that is drawn has ended. By default the others go on, so every row comes once. */
  shortest?: boolean;
}

/**
 * Takes each row from one of the datasets, drawn at random. They must have the same fields.
 * @example mix([books.repeat(), web.repeat()], { weights: [1, 3] })
 */
export function mix<S extends Fields>(datasets: readonly Dataset<S>[], options: MixOptions = {}): Dataset<S> {
  checkOptions('mix', options, ['weights', 'seed', 'shortest']);
  const { length } = blueprintsOf('mix', datasets), { weights = datasets.map(() => 1), shortest = false } = options;
  if (length === 0 || weights.length !== length) throw invalid(`mix: expected at least one dataset and a weight for each, found ${length} and ${weights.length}`);
  return weave('mix', datasets, { random: { weights: weightsOf('mix: the weights', weights), seed: seedOf(options.seed), shortest } });
}
