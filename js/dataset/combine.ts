/** Datasets made of several. */

import { invalid } from '../errors.js';
import { checkOptions, describe, isRecord } from '../options.js';
import type { Fields } from '../tensor/types.js';
import { derive, zipped } from './blueprint.js';
import { Dataset } from './dataset.js';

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
  const parts = args.map((dataset) => {
    if (dataset instanceof Dataset) return dataset.blueprint;
    throw invalid(`zip: expected datasets, found ${describe(dataset)}`);
  });
  return new Dataset(derive(parts, (known) => zipped(known, options.shortest ?? false)));
}
