import { randomSeed } from '../core/generated/millrace.js';
import { withCore } from '../core/module.js';
import type { BatchStyle, Scalar, StagePlan } from '../core/plan.js';
import { invalid } from '../errors.js';
import { type Expr, type FieldsOf, type Row, SYMBOLS } from '../expr/expr.js';
import { trace } from '../expr/trace.js';
import { checkOptions, count, describe, integer, isRecord, seedOf } from '../options.js';
import { type Begin, DatasetIterator, type IterateOptions } from '../run/iterator.js';
import { MAX_WORKERS } from '../run/pool.js';
import type { WorkerFunction } from '../runner/user-worker.js';
import { declaredFields } from '../tensor/fields.js';
import { toScalar } from '../tensor/scalar.js';
import type { Declared, Element, Fields, FieldSpec, Form, ScalarOf, Typed, ValueInput } from '../tensor/types.js';
import { type Blueprint, derive, type Eventual, withStage } from './blueprint.js';
import { withMapJs } from './map-js.js';

export interface BatchOptions {
  /** Leave out a last batch that is short. */
  dropRemainder?: boolean;
}

export interface PaddedBatchOptions<S extends Fields> extends BatchOptions {
  /** What to pad each field with. The default is zero, or the empty string. */
  padValues?: { [K in keyof S]?: ScalarOf<S[K]['dtype']> };
  /** The shape to pad each field's rows to, where `null` is the batch's longest. A longer row is an error. */
  padShapes?: { [K in keyof S]?: readonly (number | null)[] };
}

/** The fields after batching, where those of the forms `Keep` become ragged. */
export type Batched<S extends Fields, Keep extends Form = never> = {
  [K in keyof S]: Typed<S[K]['dtype'], S[K]['form'] extends 'sparse' ? 'sparse' : S[K]['form'] extends Keep ? 'ragged' : 'varying'>
};

/** The compiler does not know the rank, so a dense row may be a scalar or a list, and a ragged one dense. */
type Unbatched<F extends Form> = F extends 'sparse' ? F : F extends 'ragged' ? 'varying' | 'ragged' : 'scalar' | 'varying';

type Changer<In, Names extends PropertyKey> = (element: In) => Record<Names, ValueInput> | Promise<Record<Names, ValueInput>>;

/** The entries of a `map` callback's result. */
export function mapResults(operation: string, result: unknown): [string, unknown][] {
  if (!isRecord(result) || SYMBOLS.unwrap(result)) {
    const found = SYMBOLS.unwrap(result) ? 'one expression' : describe(result);
    throw invalid(`${operation}: the callback must return an object of expressions, as in ({ name: row.x }), found ${found}`);
  }
  return Object.entries(result);
}

/** A description of a stream of elements. It is immutable: each method gives a new dataset, and each can be iterated again. */
export class Dataset<S extends Fields = Fields> implements AsyncIterable<Element<S>> {
  /** @internal */
  readonly blueprint: Eventual;
  #nextEpoch = 0;
  #seed: number | undefined;

  /** @internal */
  constructor(blueprint: Eventual) {
    this.blueprint = blueprint;
  }

  #derive<T extends Fields>(build: (blueprint: Blueprint) => Blueprint): Dataset<T> {
    return new Dataset(derive([this.blueprint], ([blueprint]) => build(blueprint as Blueprint)));
  }

  /** @internal */
  withStage<T extends Fields = S>(stage: StagePlan): Dataset<T> {
    return this.#derive((blueprint) => withStage(blueprint, stage));
  }

  /**
   * Computes new fields. The callback runs once, on symbolic fields, and the workers run what it describes.
   * @example dataset.map((row) => ({ ...row, words: row.line.split() }))
   */
  map<R extends Record<string, Expr>>(callback: (row: Row<S>) => R): Dataset<FieldsOf<R>> {
    return this.#derive((blueprint) => {
      const { program, tables } = trace('map', blueprint.fields, SYMBOLS, callback, (result) => mapResults('map', result));
      return withStage(blueprint, { map: program }, tables);
    });
  }

  /**
   * Keeps the rows for which an expression is true.
   * @example dataset.filter((row) => row.words.size().le(50))
   */
  filter(callback: (row: Row<S>) => Expr<'bool', 'scalar'>): Dataset<S> {
    return this.filterBy(callback, (result) => result);
  }

  /** @internal `decide` makes the condition from what the user's callback returns. */
  filterBy(callback: (row: Row<S>) => unknown, decide: (result: unknown) => unknown): Dataset<S> {
    return this.#derive((blueprint) => {
      const { program, tables } = trace('filter', blueprint.fields, SYMBOLS, callback, (result) => [['', decide(result)]]);
      return withStage(blueprint, { filter: program }, tables);
    });
  }

  /**
   * Runs plain JavaScript on each element: a function on the calling thread, or one that your own workers `serve`.
   * `fields` declares what it returns; by default, the same fields as it gets.
   * @example dataset.mapJs(({ line }) => ({ day: new Date(line.data[0]).getDay() }), { fields: { day: 'int32' } })
   */
  mapJs<const F extends Record<string, FieldSpec>>(
    change: Changer<Element<S>, NoInfer<keyof F>> | WorkerFunction, options: { fields: F; batched?: false }): Dataset<Declared<F>>;
  mapJs(change: Changer<Element<S>, keyof S> | WorkerFunction, options?: { batched?: false }): Dataset<S>;
  /** With `batched`, the function gets some rows at once, as `raggedBatch` gives them, and returns as many. `fields` describes one row. */
  mapJs<const F extends Record<string, FieldSpec>>(
    change: Changer<Element<Batched<S, 'varying' | 'ragged'>>, NoInfer<keyof F>> | WorkerFunction, options: { fields: F; batched: true }): Dataset<Declared<F>>;
  mapJs(change: Changer<Element<Batched<S, 'varying' | 'ragged'>>, keyof S> | WorkerFunction, options: { batched: true }): Dataset<S>;
  mapJs(change: unknown, options: { fields?: Record<string, FieldSpec>; batched?: boolean } = {}): unknown {
    checkOptions('mapJs', options, ['fields', 'batched']);
    const fields = options.fields && declaredFields(options.fields);
    return this.#derive((blueprint) => withMapJs(blueprint, change, fields, options.batched ?? false));
  }

  /** Adds a field that says where each row came from: `train.txt:12`, with lines counted from 1 and records from 0. */
  withKeys<Name extends string = 'key'>(field: Name = 'key' as Name): Dataset<{ [K in keyof S | Name]: K extends keyof S ? S[K] : Typed<'string', 'scalar'> }> {
    return this.#derive((blueprint) => withStage(blueprint, { keys: { field, inputs: blueprint.inputs.map(({ name, unit }) => [name, Number(unit === 'line')]) } }));
  }

  /** Shuffles through a buffer of `size` rows. The order is new each epoch; with a `seed`, each epoch's is always the same. */
  shuffle(size: number, options: { seed?: number | undefined } = {}): Dataset<S> {
    checkOptions('shuffle', options, ['seed']);
    return this.withStage({ shuffle: { size: integer('shuffle: the size', size, 1), seed: seedOf(options.seed) } });
  }

  #batch<T extends Fields>(operation: string, size: number, options: BatchOptions, style: BatchStyle): Dataset<T> {
    checkOptions(operation, options, ['dropRemainder']);
    return this.withStage({ batch: { size: integer(`${operation}: the size`, size, 1), dropRemainder: options.dropRemainder ?? false, style } });
  }

  /** Stacks each `size` rows along a new first axis. Rows of different shapes are an error. */
  batch(size: number, options: BatchOptions = {}): Dataset<Batched<S>> {
    return this.#batch('batch', size, options, 'stacked');
  }

  /** Like `batch`, but pads each row to the longest in its batch. */
  paddedBatch(size: number, options: PaddedBatchOptions<S> = {}): Dataset<Batched<S>> {
    checkOptions('paddedBatch', options, ['dropRemainder', 'padValues', 'padShapes']);
    const { padValues = {}, padShapes = {}, ...rest } = options;
    const entries = (name: string, byField: unknown): [string, unknown][] => {
      if (!isRecord(byField)) throw invalid(`paddedBatch: ${name} must be an object with field names as keys, found ${describe(byField)}`);
      return Object.entries(byField).filter(([, value]) => value !== undefined);
    };
    const values = entries('padValues', padValues).map(([name, value]): [string, Scalar] => [name, toScalar(`paddedBatch: padValues.${name}`, value)]);
    const shapes = entries('padShapes', padShapes).map(([name, shape]): [string, (number | null)[]] => {
      if (!Array.isArray(shape)) throw invalid(`paddedBatch: padShapes.${name} must be an array, found ${describe(shape)}`);
      return [name, shape.map((dim) => (dim === null ? null : integer(`paddedBatch: a size in padShapes.${name}`, dim, 0)))];
    });
    return this.#batch('paddedBatch', size, rest, { padded: { shapes, values } });
  }

  /** Like `batch`, but fields whose rows vary in size become ragged tensors. */
  raggedBatch(size: number, options: BatchOptions = {}): Dataset<Batched<S, 'varying' | 'ragged'>> {
    return this.#batch('raggedBatch', size, options, 'ragged');
  }

  /** Splits each element along its first axis, into one element for each index. */
  unbatch(): Dataset<{ [K in keyof S]: Typed<S[K]['dtype'], Unbatched<S[K]['form']>> }> {
    return this.withStage('unbatch');
  }

  /** Runs the dataset `times` times, or for ever, with a new random order each time. */
  repeat(times = Infinity): Dataset<S> {
    return this.withStage({ repeat: times === Infinity || times === -1 ? null : count('repeat: the count', times) });
  }

  /** Stops after `rows` elements. `Infinity` and -1 take them all. */
  take(rows: number): Dataset<S> {
    return this.withStage({ take: rows === Infinity || rows === -1 ? Number.MAX_SAFE_INTEGER : count('take: the count', rows) });
  }

  /** Keeps at least this many elements ready. Every pipeline already runs 4 MiB ahead. */
  prefetch(elements: number): Dataset<S> {
    return this.withStage({ prefetch: integer('prefetch: the count', elements, 0) });
  }

  /** Starts a pass with options. A plain `for await` over the dataset uses the defaults. */
  iterate(options: IterateOptions = {}): DatasetIterator<S> {
    checkOptions('iterate', options, ['workers', 'signal', 'epoch', 'reuseBuffers']);
    if (options.workers !== undefined) integer('workers', options.workers, 1, MAX_WORKERS);
    if (options.epoch !== undefined) count('epoch', options.epoch);
    const own = { ...options };
    return new DatasetIterator(() => this.begin(own.epoch), own);
  }

  /** @internal Starts a pass, which takes the next epoch unless it has its own. */
  begin(epoch?: number): ReturnType<Begin> {
    return { blueprint: this.resolve(), seed: this.#seed ??= withCore(randomSeed), epoch: epoch ?? this.#nextEpoch++ };
  }

  /** @internal */
  resolve(): Blueprint | Promise<Blueprint> {
    return typeof this.blueprint === 'function' ? this.blueprint() : this.blueprint;
  }

  [Symbol.asyncIterator](): DatasetIterator<S> {
    return this.iterate();
  }
}
