import { randomSeed } from '../core/generated/millrace.js';
import { withCore } from '../core/module.js';
import type { StagePlan, Turns } from '../core/plan.js';
import { invalid } from '../errors.js';
import { type Expr, type FieldsOf, type Row, SYMBOLS } from '../expr/expr.js';
import { trace } from '../expr/trace.js';
import { checkOptions, count, describe, integer, isRecord } from '../options.js';
import { DatasetIterator, type IterateOptions } from '../run/iterator.js';
import { type Beginning, Pass } from '../run/pass.js';
import { MAX_WORKERS } from '../run/pool.js';
import { openState } from '../run/state.js';
import type { WorkerFunction } from '../runner/user-worker.js';
import { declaredFields } from '../tensor/fields.js';
import type { Declared, Element, Fields, FieldSpec, Form, Typed, ValueInput } from '../tensor/types.js';
import {
  type Batched, type BatchOptions, batchStage, type BucketOptions, bucketStage, type Packed, type PackOptions, packStage, type PaddedBatchOptions,
} from './batching.js';
import { type Blueprint, derive, type Eventual, joined, withStage } from './blueprint.js';
import { type CacheOptions, cacheOptionsOf, withCache } from './cache.js';
import { withMapJs } from './map-js.js';
import { cycleOf, type InterleaveOptions, type ShuffleOptions, shuffleStage, splitStages } from './order.js';
import { briefly } from './preview.js';
import { type ReadFileOptions, readFileStage } from './read-file.js';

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

/** @internal */
export function blueprintsOf(operation: string, datasets: unknown): Eventual[] {
  const wrong = Array.isArray(datasets) ? (datasets as unknown[]).filter((dataset) => !(dataset instanceof Dataset)) : [datasets];
  if (wrong.length > 0) throw invalid(`${operation}: expected datasets, found ${describe(wrong[0])}`);
  return (datasets as Dataset[]).map(({ blueprint }) => blueprint);
}

/** @internal */
export const weave = <S extends Fields>(name: string, datasets: unknown, turns: Turns): Dataset<S> =>
  new Dataset(derive(blueprintsOf(name, datasets), (known) => joined(known, (parts) => ({ weave: { name, parts, turns } }))));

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
      const { program, assets } = trace('map', blueprint.fields, SYMBOLS, callback, (result) => mapResults('map', result));
      return withStage(blueprint, { map: program }, assets);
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
      const { program, assets } = trace('filter', blueprint.fields, SYMBOLS, callback, (result) => [['', decide(result)]]);
      return withStage(blueprint, { filter: program }, assets);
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

  /**
   * Fetches the file whose path is in a field, for several rows at once. The rows keep their order.
   * @example dataset.readFile('image', { base: '/photos/' })
   */
  readFile<Name extends keyof S & string, Into extends string = Name>(
    field: Name, options: ReadFileOptions<S, Into>): Dataset<{ [K in keyof S | NoInfer<Into>]: K extends NoInfer<Into> ? Typed<'bytes', 'scalar'> : S[K & keyof S] }> {
    return this.#derive(readFileStage(field, options));
  }

  /**
   * Shuffles through a buffer of `size` rows. With `'all'`, every order is equally likely, and rows that outgrow
   * the memory budget wait on disk. The order is new each epoch.
   */
  shuffle(size: number | 'all', options: ShuffleOptions = {}): Dataset<S> {
    return this.withStage(shuffleStage(size, options));
  }

  /** Stacks each `size` rows along a new first axis. Rows of different shapes are an error. */
  batch(size: number, options: BatchOptions = {}): Dataset<Batched<S>> {
    return this.withStage(batchStage('batch', size, options));
  }

  /** Like `batch`, but pads each row to the longest in its batch. */
  paddedBatch(size: number, options: PaddedBatchOptions<S> = {}): Dataset<Batched<S>> {
    return this.withStage(batchStage('paddedBatch', size, options));
  }

  /** Like `batch`, but fields whose rows vary in size become ragged tensors. */
  raggedBatch(size: number, options: BatchOptions = {}): Dataset<Batched<S, 'varying' | 'ragged'>> {
    return this.withStage(batchStage('raggedBatch', size, options));
  }

  /**
   * Like `paddedBatch`, but puts rows of like length together. A row's length is that of its longest `field`.
   * @example dataset.bucketByLength('ids', { maxTokens: 4096 })
   */
  bucketByLength(field: (keyof S & string) | readonly (keyof S & string)[], options: BucketOptions<S>): Dataset<Batched<S>> {
    return this.withStage(bucketStage(field, options));
  }

  /**
   * Lays the rows' lists end to end in rows of `length`. `segmentIds` numbers the sequences in each from 1, with 0
   * for padding, and `positions` counts within each.
   */
  pack(length: number, options: PackOptions<S> = {}): Dataset<Packed<S>> {
    return this.#derive(packStage(length, options));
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

  /** Leaves out the first `rows` elements. To hold out rows from a shuffled dataset, use `split`. */
  skip(rows: number): Dataset<S> {
    return this.withStage({ pick: { skip: rows === Infinity || rows === -1 ? Number.MAX_SAFE_INTEGER : count('skip: the count', rows) } });
  }

  /** Keeps one row in every `shards`, starting at `index`. */
  shard(shards: number, index: number): Dataset<S> {
    return this.withStage({ pick: { shard: { count: integer('shard: the count', shards, 1), index: integer('shard: the index', index, 0, shards - 1) } } });
  }

  /**
   * Deals the rows at random into parts that share none, and that are the same in every epoch and on every visit.
   * @example const [train, test] = dataset.split([0.9, 0.1]);
   */
  split<const Shares extends readonly number[] | Record<string, number>>(shares: Shares, options: { seed?: number } = {}): { -readonly [K in keyof Shares]: Dataset<S> } {
    if (!Array.isArray(shares) && !isRecord(shares)) throw invalid(`split: expected shares, as in [0.9, 0.1], found ${describe(shares)}`);
    const parts = splitStages(Object.values(shares), options).map((stage) => this.withStage(stage));
    return (Array.isArray(shares) ? parts : Object.fromEntries(Object.keys(shares).map((name, at) => [name, parts[at]]))) as never;
  }

  /** This dataset's rows, and then those of the others, which must have the same fields. */
  concat(...others: Dataset<S>[]): Dataset<S> {
    return weave('concat', [this, ...others], { cycle: { open: 1, block: Number.MAX_SAFE_INTEGER } });
  }

  /** Reads several of a reader's files at once, and takes rows from each in turn. The stages before it run on each file alone. */
  interleave(options?: InterleaveOptions): Dataset<S>;
  /** Takes rows from this dataset and the others in turn. */
  interleave(others: Dataset<S> | readonly Dataset<S>[], options?: InterleaveOptions): Dataset<S>;
  interleave(first: unknown = {}, options: InterleaveOptions = {}): Dataset<S> {
    if (!Array.isArray(first) && !(first instanceof Dataset)) return this.withStage({ interleave: cycleOf(first as InterleaveOptions, 4) });
    const datasets = [this, first].flat();
    return weave('interleave', datasets, cycleOf(options, datasets.length));
  }

  /**
   * Keeps the rows of the first whole pass, and gives later passes those. With a name, later visits get them too,
   * until the pipeline or its data changes.
   */
  cache(nameOrOptions: string | CacheOptions = {}): Dataset<S> {
    const options = cacheOptionsOf(nameOrOptions);
    return this.#derive((blueprint) => withCache(blueprint, options));
  }

  /** Keeps at least this many elements ready, within the memory budget. Every pipeline already runs 4 MiB ahead. */
  prefetch(elements: number): Dataset<S> {
    return this.withStage({ prefetch: integer('prefetch: the count', elements, 0) });
  }

  /** Starts a pass with options. A plain `for await` over the dataset uses the defaults. */
  iterate(options: IterateOptions = {}): DatasetIterator<S> {
    checkOptions('iterate', options, ['workers', 'signal', 'epoch', 'resumeFrom', 'reuseBuffers', 'onProgress', 'memoryBytes']);
    const { workers, epoch, resumeFrom, onProgress, memoryBytes } = options, state = resumeFrom === null || resumeFrom === undefined ? undefined : openState(resumeFrom);
    if (workers !== undefined) integer('workers', workers, 1, MAX_WORKERS);
    if (epoch !== undefined) count('epoch', epoch);
    if (memoryBytes !== undefined) integer('memoryBytes', memoryBytes, 2 ** 20);
    if (onProgress !== undefined && typeof onProgress !== 'function') throw invalid(`onProgress must be a function, found ${describe(onProgress)}`);
    if (state && (epoch ?? state.epoch) !== state.epoch) throw invalid(`the state was saved in epoch ${state.epoch}, not ${epoch}`);
    if (state) [this.#seed, this.#nextEpoch] = [state.seed, state.epoch + 1];
    return new DatasetIterator(new Pass(() => this.begin(state?.epoch ?? epoch), { ...options }, state));
  }

  /** Every element of one pass. */
  async toArray(options: Omit<IterateOptions, 'reuseBuffers'> = {}): Promise<Element<S>[]> {
    const elements = [];
    for await (const element of this.iterate({ ...options, reuseBuffers: false })) elements.push(element);
    return elements;
  }

  /** One pass as a stream. Cancelling the stream stops the work. */
  toReadableStream(options: Omit<IterateOptions, 'reuseBuffers'> = {}): ReadableStream<Element<S>> {
    const iterator = this.iterate({ ...options, reuseBuffers: false });
    return new ReadableStream({
      pull: (controller) => iterator.next().then(({ done, value }) => (done ? controller.close() : controller.enqueue(value))),
      cancel: () => iterator.close(),
    }, { highWaterMark: 0 });
  }

  /** Shows the first elements in the console as a table, and gives that table. It uses up no epoch. */
  async preview(elements = 5): Promise<Record<keyof S, unknown>[]> {
    const table = (await this.take(elements).toArray()).map(briefly);
    console.table(table);
    return table as Record<keyof S, unknown>[];
  }

  /** @internal Starts a pass, which takes the next epoch unless it has its own. */
  begin(epoch?: number): Beginning {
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
