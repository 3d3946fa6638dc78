/** A dataset in the form that TensorFlow.js's `fitDataset` and `evaluateDataset` take. The caller supplies the library. */

import { Dataset } from './dataset/dataset.js';
import { invalid, MillraceError } from './errors.js';
import { checkOptions, count, describe, isRecord } from './options.js';
import type { DatasetIterator, IterateOptions } from './run/iterator.js';
import type { IteratorState } from './run/state.js';
import type { Element, Fields, Tensor } from './tensor/types.js';

type TfjsValues = Float32Array | Int32Array | Uint8Array | string[];
type TfjsDType = 'float32' | 'int32' | 'bool' | 'string';
type Converted = [values: TfjsValues, shape: number[], dtype: TfjsDType];

/** As much of `@tensorflow/tfjs` as is used. */
export interface Tfjs<T> {
  tensor(values: TfjsValues, shape: number[], dtype: TfjsDType): T;
}

/** One field, a field for each of a model's inputs or outputs in order, or a field for each by name. */
type Choice<Name> = Name | readonly Name[] | Readonly<Record<string, Name>>;
type Chosen<T> = T | T[] | Record<string, T>;

/** Which fields are a model's inputs, and which its targets. */
export interface TfjsOptions<S extends Fields = Fields> extends Omit<IterateOptions, 'reuseBuffers'> {
  /** The model's inputs. */
  xs: Choice<keyof S & string>;
  /** Its targets. */
  ys: Choice<keyof S & string>;
  /** The epoch of the first pass. Later passes count on from it. */
  epoch?: number;
}

/** What `fitDataset` and `evaluateDataset` take. */
export interface TfjsDataset<T> {
  /** NaN, since the count of batches is not known ahead. */
  readonly size: number;
  /** A pass starts, and takes an epoch, only at its first `next()`. Whoever takes a batch disposes of its tensors. */
  iterator(): Promise<{ next(): Promise<IteratorResult<{ xs: Chosen<T>; ys: Chosen<T> }, null>> }>;
  /** The position in the latest pass, for `resumeFrom`. It is `undefined` before the first. */
  state(): IteratorState | undefined;
  /** Stops the passes that TensorFlow.js left unfinished, as it does with `batchesPerEpoch` or `stopTraining`. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

function mapChoice<From, To>(choice: Chosen<From> | Choice<From>, change: (item: From) => To): Chosen<To> {
  if (Array.isArray(choice)) return choice.map(change);
  if (isRecord(choice)) return Object.fromEntries(Object.entries(choice as Record<string, From>).map(([name, item]) => [name, change(item)]));
  return change(choice as From);
}

function narrowed(field: string, values: BigInt64Array): Int32Array {
  return Int32Array.from(values, (value) => {
    if (BigInt.asIntN(32, value) === value) return Number(value);
    throw new MillraceError('OUT_OF_RANGE', `toTfjs: TensorFlow.js has no int64, and ${value} does not fit an int32. To round it, use cast('float32')`, { field });
  });
}

function convert(field: string, tensor: Tensor): Converted {
  const refused = (why: string): MillraceError => invalid(`toTfjs: ${why}`, { field });
  if (tensor.kind !== 'dense') throw refused(`TensorFlow.js has no ${tensor.kind} tensors. Use ${tensor.kind === 'ragged' ? 'paddedBatch' : 'toDense'}`);
  if (tensor.shape.length === 0) throw refused('expected a batch, found a scalar. Use batch');
  // A loss would broadcast [n] targets against [n, 1] outputs to [n, n], and train on nonsense.
  const { dtype, data } = tensor, shape = tensor.shape.length === 1 ? [...tensor.shape, 1] : tensor.shape;
  switch (dtype) {
    case 'float64': throw refused("TensorFlow.js has no float64. To round the values, use cast('float32')");
    case 'bytes': throw refused('TensorFlow.js has no dtype for bytes. Decode them first');
    case 'int64': return [narrowed(field, data as BigInt64Array), shape, 'int32'];
    case 'float32': case 'int32': case 'bool': case 'string': return [data as TfjsValues, shape, dtype];
    default: return [new Int32Array(data as ArrayLike<number>), shape, 'int32'];
  }
}

/**
 * Adapts a dataset of batches for TensorFlow.js. Each epoch of training is a new pass, in a new order.
 * @example await model.fitDataset(toTfjs(tf, batches, { xs: 'pixels', ys: 'label' }), { epochs: 5 });
 */
export function toTfjs<T, S extends Fields>(tf: Tfjs<T>, dataset: Dataset<S>, options: TfjsOptions<NoInfer<S>>): TfjsDataset<T> {
  if (typeof tf?.tensor !== 'function') throw invalid(`toTfjs: expected the TensorFlow.js module first, found ${describe(tf)}`);
  if (!(dataset instanceof Dataset)) throw invalid(`toTfjs: expected a dataset, found ${describe(dataset)}`);
  checkOptions('toTfjs', options, ['xs', 'ys', 'workers', 'signal', 'epoch', 'resumeFrom', 'onProgress', 'memoryBytes']);
  const { xs, ys, epoch, resumeFrom, ...running } = options;
  for (const [name, choice] of Object.entries({ xs, ys })) {
    mapChoice<unknown, void>(choice, (field) => {
      if (typeof field !== 'string') throw invalid(`toTfjs: ${name} must name fields, found ${describe(field)}`);
    });
  }
  if (epoch !== undefined) count('epoch', epoch);

  // Held weakly, so that a pass which is left unfinished stops once it is collected.
  const unfinished = new Set<WeakRef<DatasetIterator<S>>>();
  let latest: DatasetIterator<S> | undefined, passes = 0;

  function toTensors(element: Element): { xs: Chosen<T>; ys: Chosen<T> } {
    // Every field is converted before any tensor is made, so that a failure leaves none behind.
    const converted = new Map<string, Converted>();
    for (const choice of [xs, ys]) {
      mapChoice<string, unknown>(choice, (field) => {
        if (!Object.hasOwn(element, field)) throw invalid(`toTfjs: there is no such field; the fields are ${Object.keys(element).join(', ')}`, { field });
        return converted.set(field, convert(field, element[field] as Tensor));
      });
    }
    const make = (field: string): T => tf.tensor(...converted.get(field) as Converted);
    return { xs: mapChoice<string, T>(xs, make), ys: mapChoice<string, T>(ys, make) };
  }

  function start(): DatasetIterator<S> {
    latest = dataset.iterate({ ...running, ...epoch !== undefined && { epoch: epoch + passes }, resumeFrom: passes === 0 ? resumeFrom : undefined });
    passes++;
    for (const held of unfinished) if (!held.deref()) unfinished.delete(held);
    unfinished.add(new WeakRef(latest));
    return latest;
  }

  const iterator: TfjsDataset<T>['iterator'] = () => {
    let pass: DatasetIterator<S> | undefined, failure: { error: unknown } | undefined;
    return Promise.resolve({
      async next() {
        if (failure) throw failure.error;
        try {
          const { done, value } = await (pass ??= start()).next();
          return done ? { done, value: null } : { done: false, value: toTensors(value) };
        } catch (error) {
          failure = { error };
          await pass?.close();
          throw error;
        }
      },
    });
  };

  async function close(): Promise<void> {
    await Promise.all(Array.from(unfinished, async (held) => held.deref()?.close()));
  }

  const disposal = { [Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose')]: close };
  return { size: NaN, iterator, state: () => latest?.state(), close, ...disposal };
}
