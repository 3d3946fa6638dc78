import type { Dataset } from './dataset/dataset.js';
import { summarize } from './dataset/summary.js';
import { MillraceError } from './errors.js';
import { checkOptions } from './options.js';
import { openSaved, type Saved } from './saved.js';
import type { Fields, Typed } from './tensor/types.js';

/** What `Moments.toJSON` gives. */
export interface SavedMoments extends Saved<'Moments'> {
  count: number;
  mean: number[];
  variance: number[];
}

/** The mean and population variance of a field: for each index along its last axis if that has a fixed size, or else one of each. */
export class Moments {
  readonly count: number;
  readonly mean: readonly number[];
  readonly variance: readonly number[];

  private constructor(count: number, mean: Iterable<number>, variance: Iterable<number>) {
    this.count = count;
    this.mean = [...mean];
    this.variance = [...variance];
  }

  /** Reads the dataset once. */
  static async fromDataset<S extends Fields>(dataset: Dataset<S>, field: keyof S & string, options: { signal?: AbortSignal } = {}): Promise<Moments> {
    checkOptions('Moments.fromDataset', options, ['signal']);
    const { count, mean, variance } = await summarize<Record<'count' | 'mean' | 'variance', Typed<'float64', 'varying'>>>(dataset, field, 'moments', options.signal);
    return new Moments(count.data[0] as number, mean.data, variance.data);
  }

  /** Opens what `toJSON` or `JSON.stringify` gave. */
  static fromJSON(json: SavedMoments | string): Moments {
    const { count, mean, variance } = openSaved('Moments', json);
    const areNumbers = (list: unknown): list is number[] => Array.isArray(list) && list.length > 0 && list.every(Number.isFinite);
    if (typeof count !== 'number' || !areNumbers(mean) || !areNumbers(variance) || mean.length !== variance.length || variance.some((one) => one < 0)) {
      throw new MillraceError('DATA_LOSS', 'the saved Moments are damaged');
    }
    return new Moments(count, mean, variance);
  }

  /** For `JSON.stringify`, and later `Moments.fromJSON`. */
  toJSON(): SavedMoments {
    return { millrace: 'Moments', version: 1, count: this.count, mean: [...this.mean], variance: [...this.variance] };
  }
}
