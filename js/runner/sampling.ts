/** Class balancing. */

import type { Dataset } from '../dataset/dataset.js';
import { invalid } from '../errors.js';
import { apply, type Expr, type Row } from '../expr/expr.js';
import { checkOptions, describe, integer, seedOf } from '../options.js';
import type { Queue } from '../queue/queue.js';
import type { Fields, NumericDType } from '../tensor/types.js';
import { datasetOf } from './batching.js';
import { fieldsOf, fill, FILL_OPTIONS, type FillOptions } from './producers.js';

/**
 * Keeps each row with the probability that an expression gives it.
 * @example rejectionSample(data, (row) => where(row.label.eq(0), 0.1, 1))
 */
export function rejectionSample<S extends Fields>(
  source: Dataset<S> | Queue<S>,
  probability: (row: Row<S>) => Expr<NumericDType, 'scalar'> | number,
  options: { seed?: number } = {},
): Dataset<S> {
  checkOptions('rejectionSample', options, ['seed']);
  const chance = { seed: seedOf(options.seed) };
  return (datasetOf('rejectionSample', source) as Dataset<S>).filterBy(probability, (result) => apply('rejectionSample', { chance }, [result]));
}

/** The options of `stratifiedSample`. */
export interface StratifiedSampleOptions<S extends Fields = Fields> {
  /** The field that holds each row's class, from 0. */
  label: keyof S & string;
  /** The share that each class should have. They sum to 1. */
  target: ArrayLike<number>;
  /** The share that each class has in the data. Without them, they are estimated as the rows go by. */
  shares?: ArrayLike<number>;
  seed?: number;
}

function probabilities(name: string, values: ArrayLike<number>): number[] {
  const list = Array.from(Object(values) as ArrayLike<unknown>);
  if (list.length > 0 && list.every((value) => typeof value === 'number')) return list;
  throw invalid(`stratifiedSample: ${name} must be an array of probabilities, found ${describe(values)}`);
}

/** Drops rows at random so that the classes come out in the `target` proportions, dropping as few as it can. */
export function stratifiedSample<S extends Fields>(source: Dataset<S> | Queue<S>, options: StratifiedSampleOptions<NoInfer<S>>): Dataset<S> {
  checkOptions('stratifiedSample', options, ['label', 'target', 'shares', 'seed']);
  const { label, target, shares, seed } = options;
  const balance = { label: String(label), target: probabilities('target', target), shares: shares ? probabilities('shares', shares) : null, seed: seedOf(seed) };
  return datasetOf('stratifiedSample', source).withStage({ balance });
}

/** The options of `perClassQueues`. */
export interface PerClassQueuesOptions<S extends Fields = Fields> extends FillOptions {
  /** The field that holds each row's class, from 0. */
  label: keyof S & string;
  classes: number;
  dynamicPad?: boolean;
}

/**
 * A queue for each class, with every row of that class. Each has its own pass over the dataset, so that a full
 * queue never holds up another.
 */
export function perClassQueues<S extends Fields>(dataset: Dataset<S>, options: PerClassQueuesOptions<NoInfer<S>>): Queue<S>[] {
  checkOptions('perClassQueues', options, [...FILL_OPTIONS, 'label', 'classes', 'dynamicPad']);
  const { label } = options, length = integer('classes', options.classes, 1, 1000), fields = fieldsOf('perClassQueues', dataset);
  if (typeof dataset.blueprint !== 'function' && dataset.blueprint.inputs.some((input) => input.name === 'fromQueue')) {
    throw invalid('perClassQueues: a queue can be read only once; split its batches with dynamicPartition');
  }
  const classes = Array.from({ length }, (_, own) => stratifiedSample(dataset, { label, target: Array.from({ length }, (_, other) => Number(other === own)) }));
  return classes.map((rows) => fill(fields, [rows], options, 'fifo', options.dynamicPad));
}
