/** TensorFlow's batching helpers, as pipeline stages. */

import type { Batched } from '../dataset/batching.js';
import { Dataset } from '../dataset/dataset.js';
import { fromQueue } from '../dataset/from-queue.js';
import { invalid } from '../errors.js';
import { checkOptions, describe, integer } from '../options.js';
import { Queue } from '../queue/queue.js';
import type { Fields } from '../tensor/types.js';

/** The options of the function `batch`. */
export interface BatchHelperOptions {
  /** Each element is itself many rows, along its first axis. */
  enqueueMany?: boolean;
  /** Unlike TensorFlow's, the default is true: no rows are dropped unasked. */
  allowSmallerFinalBatch?: boolean;
  /** Pad rows to the longest in their batch. */
  dynamicPad?: boolean;
}

/** The options of `shuffleBatch`. */
export interface ShuffleBatchOptions extends BatchHelperOptions {
  /** Each row is drawn from among at least this many more, until the data runs out. */
  minAfterDequeue: number;
  seed?: number;
}

const OPTIONS = ['enqueueMany', 'allowSmallerFinalBatch', 'dynamicPad'];

/** @internal */
export function datasetOf(operation: string, source: unknown): Dataset {
  if (source instanceof Dataset) return source as Dataset;
  if (source instanceof Queue) return fromQueue(source as Queue);
  throw invalid(`${operation}: expected a dataset or a queue, found ${describe(source)}`);
}

function compose<S extends Fields>(source: Dataset, size: number, options: BatchHelperOptions, mix: (rows: Dataset) => Dataset): Dataset<S> {
  const rows = mix(options.enqueueMany ? source.unbatch() : source), dropRemainder = options.allowSmallerFinalBatch === false;
  return (options.dynamicPad ? rows.paddedBatch(size, { dropRemainder }) : rows.batch(size, { dropRemainder })) as Dataset as Dataset<S>;
}

/** Batches of the elements of a dataset or queue. */
export function batch<S extends Fields>(source: Dataset<S> | Queue<S>, size: number, options: BatchHelperOptions = {}): Dataset<Batched<S>> {
  checkOptions('batch', options, OPTIONS);
  return compose(datasetOf('batch', source), size, options, (rows) => rows);
}

/** Like `batch`, with the rows drawn at random. */
export function shuffleBatch<S extends Fields>(source: Dataset<S> | Queue<S>, size: number, options: ShuffleBatchOptions): Dataset<Batched<S>> {
  checkOptions('shuffleBatch', options, [...OPTIONS, 'minAfterDequeue', 'seed']);
  const buffer = integer('minAfterDequeue', options.minAfterDequeue, 0, 2 ** 30) + integer('shuffleBatch: the size', size, 1, 2 ** 29);
  return compose(datasetOf('shuffleBatch', source), size, options, (rows) => rows.shuffle(buffer, { seed: options.seed }));
}
