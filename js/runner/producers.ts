/** TensorFlow's helpers that make a queue and start filling it. */

import type { Field, Order } from '../core/plan.js';
import { type ColumnInput, fromArrays, type Inferred } from '../dataset/arrays.js';
import type { Dataset } from '../dataset/dataset.js';
import { invalid, MillraceError } from '../errors.js';
import { rowIndex } from '../expr/functions.js';
import { expand } from '../io/source.js';
import { checkOptions, describe, integer, isRecord, MAX_INT32 } from '../options.js';
import { randomOrder, specOf } from '../queue/kinds.js';
import { openQueue, Queue } from '../queue/queue.js';
import { MAX_WORKERS } from '../run/pool.js';
import type { DenseTensor, Fields, Typed } from '../tensor/types.js';
import { datasetOf } from './batching.js';
import type { Coordinator } from './coordinator.js';
import { type Producer, QueueRunner, runInto } from './runner.js';

/** The options of a helper that makes a queue and starts filling it. */
export interface FillOptions {
  capacity?: number;
  /** Stops and joins the threads. Without one, they stop when the queue is closed or released. */
  coordinator?: Coordinator;
}

/** The options of `inputProducer` and `stringInputProducer`. */
export interface EpochOptions extends FillOptions {
  /** How many times to go through the data. The default is for ever, as in TensorFlow. */
  epochs?: number;
  shuffle?: boolean;
  seed?: number;
}

export const FILL_OPTIONS = ['capacity', 'coordinator'];
const EPOCH_OPTIONS = [...FILL_OPTIONS, 'epochs', 'shuffle', 'seed'];

type Merge<T> = { [K in keyof T]: T[K] };
type ValueOf<C> = Inferred<{ value: C }, unknown>;

/** @internal */
export function fieldsOf(operation: string, dataset: Pick<Dataset, 'blueprint'>): readonly Field[] {
  if (typeof dataset.blueprint === 'function') throw invalid(`${operation}: the dataset's fields must be known before it runs; declare them`);
  return dataset.blueprint.fields;
}

/** @internal */
export function fill<S extends Fields>(
  fields: readonly Field[], producers: Producer[], { capacity = 32, coordinator }: FillOptions, order: Order = 'fifo', pads = false,
): Queue<S> {
  const queue = new Queue(openQueue(specOf(fields, order, capacity, pads), undefined, false));
  new QueueRunner(queue, producers).start(coordinator);
  return queue as Queue<S>;
}

const epochsOf = ({ epochs = Infinity }: EpochOptions): number => (epochs === Infinity ? epochs : integer('epochs', epochs, 1));

/** A queue of the rows of `values`, in a new order each epoch unless `shuffle` is false. */
export function inputProducer<const C extends ColumnInput>(values: C, options: EpochOptions = {}): Queue<ValueOf<C>> {
  checkOptions('inputProducer', options, EPOCH_OPTIONS);
  const { shuffle = true, seed } = options, rows = fromArrays({ value: values }) as unknown as Dataset;
  return fill(fieldsOf('inputProducer', rows), [(shuffle ? rows.shuffle(MAX_INT32, { seed }) : rows).repeat(epochsOf(options))], options);
}

/** An `inputProducer` of file names, where `train-{000..127}.txt` stands for 128. */
export function stringInputProducer(names: string | readonly string[], options: EpochOptions = {}): Queue<{ value: Typed<'string', 'scalar'> }> {
  const list = [names].flat();
  if (list.length === 0 || list.some((name) => typeof name !== 'string')) throw invalid(`stringInputProducer: expected one or more strings, found ${describe(names)}`);
  return inputProducer(list.flatMap(expand), options);
}

/** The options of `enqueueData`. */
export interface EnqueueDataOptions extends EpochOptions {
  /** With `shuffle`. The default is a quarter of the capacity. */
  minAfterDequeue?: number;
}

type Indexed<S> = Merge<{ index: Typed<'int32', 'scalar'> } & S>;

/** A queue of the rows of an array (as `value`) or of a table of columns, each with its `index`. With `shuffle`, a `RandomShuffleQueue`. */
export function enqueueData<const C extends ColumnInput>(data: C, options?: EnqueueDataOptions): Queue<Indexed<ValueOf<C>>>;
export function enqueueData<const C extends Record<string, ColumnInput>>(data: C, options?: EnqueueDataOptions): Queue<Indexed<Inferred<C, unknown>>>;
export function enqueueData(data: unknown, options: EnqueueDataOptions = {}): unknown {
  checkOptions('enqueueData', options, [...EPOCH_OPTIONS, 'minAfterDequeue']);
  const columns = (isRecord(data) && typeof data.dtype !== 'string' ? data : { value: data }) as Record<string, number[]>;
  if ('index' in columns) throw invalid('enqueueData: it adds this field itself; rename the column', { field: 'index' });
  const { capacity = 1000, shuffle = false, minAfterDequeue = Number.isFinite(capacity) ? capacity >> 2 : 0, seed } = options;
  const rows = fromArrays(columns).map((row) => ({ index: rowIndex(), ...row })).repeat(epochsOf(options));
  return fill(fieldsOf('enqueueData', rows), [rows], { ...options, capacity }, shuffle ? randomOrder(minAfterDequeue, seed) : 'fifo');
}

/** The options of `prefetchQueue`. */
export interface PrefetchQueueOptions extends FillOptions {
  /** How many workers run the dataset. */
  threads?: number;
  /** Pad the batches that `dequeueMany` makes of elements whose sizes vary. */
  dynamicPad?: boolean;
}

/** A queue that background threads keep filled with the elements of a dataset or of another queue, in order. */
export function prefetchQueue<S extends Fields>(source: Dataset<S> | Queue<S>, options: PrefetchQueueOptions = {}): Queue<S> {
  checkOptions('prefetchQueue', options, [...FILL_OPTIONS, 'threads', 'dynamicPad']);
  const dataset = datasetOf('prefetchQueue', source), workers = options.threads === undefined ? undefined : integer('threads', options.threads, 1, MAX_WORKERS);
  const producer: Producer = ({ queue, signal }) => runInto(dataset, queue, signal, workers);
  return fill(fieldsOf('prefetchQueue', dataset), [producer], { capacity: 8, ...options }, 'fifo', options.dynamicPad);
}

/** The options of `parallelRead`. */
export interface ParallelReadOptions extends FillOptions {
  /** How many files are read at once. The default is 4. */
  readers?: number;
  /** Makes the common queue a `RandomShuffleQueue`. */
  minAfterDequeue?: number;
  seed?: number;
  dynamicPad?: boolean;
}

/**
 * Readers take file names from `names` and fill a common queue with their records, each with a `key` such as `a.txt:12`.
 * @example await parallelRead(stringInputProducer('part-{0..9}.txt', { epochs: 1 }), (name) => textLines(name))
 */
export async function parallelRead<S extends Fields>(
  names: Queue<{ value: Typed<'string', 'scalar'> }>,
  read: (name: string) => Dataset<S>,
  options: ParallelReadOptions = {},
): Promise<Queue<Merge<S & { key: Typed<'string', 'scalar'> }>>> {
  checkOptions('parallelRead', options, [...FILL_OPTIONS, 'readers', 'minAfterDequeue', 'seed', 'dynamicPad']);
  const { readers = 4, minAfterDequeue, seed, dynamicPad, capacity = 256 + (minAfterDequeue ?? 0) } = options;
  const nextFile = async (signal?: AbortSignal): Promise<Dataset> =>
    read((Object.values(await names.dequeue({ signal }))[0] as DenseTensor<'string'>).data[0] as string).withKeys() as unknown as Dataset;
  const waiting = [await nextFile(options.coordinator?.signal).catch((error: unknown) => {
    throw error instanceof MillraceError && error.code === 'OUT_OF_RANGE' ? invalid('parallelRead: there are no file names') : error;
  })];
  const { fields } = await (waiting[0] as Dataset).resolve();
  const reader: Producer = async ({ queue, signal }) => {
    while (!signal.aborted) await runInto(waiting.pop() ?? await nextFile(signal), queue, signal);
  };
  const order = minAfterDequeue === undefined ? 'fifo' : randomOrder(minAfterDequeue, seed);
  return fill(fields, Array<Producer>(integer('readers', readers, 1, 256)).fill(reader), { ...options, capacity }, order, dynamicPad);
}
