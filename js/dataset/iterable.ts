/** A dataset of the elements that the user's own code yields. */

import { invalid, MillraceError, placed } from '../errors.js';
import { BLOCK_BYTES, type BlockSource, ignore } from '../io/blocks.js';
import { once } from '../io/source.js';
import { checkOptions, describe, isRecord } from '../options.js';
import { nextTask } from '../pause.js';
import { declaredFields, inferType } from '../tensor/fields.js';
import type { Declared, DTypeOf, FieldSpec, FormOf, Typed, ValueInput } from '../tensor/types.js';
import { type FieldTarget, ParcelWriter } from '../tensor/write.js';
import { type Blueprint, eventually, fromSource } from './blueprint.js';
import { Dataset } from './dataset.js';

type Elements<T> = Iterable<T> | AsyncIterable<T>;
type AnyIterator = Iterator<unknown> | AsyncIterator<unknown>;

/** Elements, or a function that gives them afresh for each pass. */
export type IterableSource<T> = Elements<T> | (() => Elements<T>);

const SOURCE = 'fromIterable';
/** The longest that the user's iterator runs without a break. */
const SLICE_MS = 4;

/** Gathers elements into parcels. It never holds one back to wait for more, so a live feed has no delay. */
export class ElementFeed implements BlockSource {
  readonly #iterator: AnyIterator;
  readonly #writer: ParcelWriter;
  #records = 0;
  #ended: { failed: boolean; error?: unknown } | undefined;
  #filling: Promise<void> | undefined;
  #onFirst: (() => void) | undefined;

  constructor(iterator: AnyIterator, fields: readonly FieldTarget[]) {
    this.#iterator = iterator;
    this.#writer = new ParcelWriter(fields);
  }

  async read(): Promise<Uint8Array | undefined> {
    while (this.#writer.rows === 0 && !this.#ended) {
      const first = new Promise<void>((resolve) => { this.#onFirst = resolve; });
      this.#filling ??= this.#fill().finally(() => { this.#filling = undefined; });
      await Promise.race([this.#filling, first.then(nextTask)]);
    }
    // The copy is needed because filling may go on.
    if (this.#writer.rows > 0) return this.#writer.finish().slice();
    if (this.#ended?.failed) throw this.#ended.error;
    return undefined;
  }

  async #fill(): Promise<void> {
    const deadline = performance.now() + SLICE_MS;
    try {
      do {
        const next = this.#iterator.next(), result = 'then' in next ? await next : next;
        if (result.done) this.#ended ??= { failed: false };
        if (this.#ended) return;
        this.#add(result.value);
        if (this.#writer.rows === 1) this.#onFirst?.();
      } while (this.#writer.byteLength < BLOCK_BYTES && performance.now() < deadline);
    } catch (error) {
      this.close();
      this.#ended = { failed: true, error };
    }
  }

  #add(element: unknown): void {
    try {
      this.#writer.addElement(element);
      this.#records++;
    } catch (error) {
      throw error instanceof MillraceError ? placed(error, { record: this.#records }) : error;
    }
  }

  close(): void {
    if (this.#ended) return;
    this.#ended = { failed: false };
    (async () => this.#iterator.return?.())().catch(ignore);
  }
}

function iteratorOf(elements: unknown): AnyIterator {
  const iterable = Object(elements) as Partial<Iterable<unknown> & AsyncIterable<unknown>>;
  const iterator = iterable[Symbol.asyncIterator]?.() ?? iterable[Symbol.iterator]?.();
  if (!iterator) throw invalid(`expected an iterable, or a function that gives one, found ${describe(elements)}`, { source: SOURCE });
  return iterator;
}

function opener(source: unknown): () => AnyIterator {
  if (typeof source === 'function') return () => iteratorOf((source as () => unknown)());
  const open = (): AnyIterator => iteratorOf(source);
  // A used-up generator would look like an empty dataset.
  const isOneShot = source instanceof ReadableStream || 'next' in Object(source);
  return isOneShot ? once('an iterator cannot start again; pass a function that makes one', open) : open;
}

function feed(fields: readonly FieldTarget[], open: () => AnyIterator): Blueprint {
  return fromSource({ parcels: [...fields] }, [{ name: SOURCE, unit: 'record', open: () => new ElementFeed(open(), fields) }]);
}

function inferFields(first: IteratorResult<unknown>): FieldTarget[] {
  if (first.done) throw invalid('there are no elements to learn the fields from; declare `fields`', { source: SOURCE });
  if (!isRecord(first.value)) throw invalid(`expected objects of fields, as in { x: 1 }, found ${describe(first.value)}`, { source: SOURCE });
  return Object.entries(first.value).map(([name, value]) => ({ name, type: inferType(name, value), inferred: true }));
}

/** Learns the fields from the first element, which the first pass then starts with. */
async function peek(open: () => AnyIterator): Promise<Blueprint> {
  const iterator = open(), first = await iterator.next();
  let held: IteratorResult<unknown> | undefined = first, isTaken = false;
  const resumed = {
    next() {
      const result = held ?? iterator.next();
      held = undefined;
      return result;
    },
    return: () => iterator.return?.(),
  } as AnyIterator;
  return feed(inferFields(first), () => {
    if (isTaken) return open();
    isTaken = true;
    return resumed;
  });
}

/**
 * A row for each object that an iterable or async iterable gives. It is read on the calling thread.
 * Without `fields`, they are those of the first element, and plain numbers are `float32`.
 * @example fromIterable(function* () { yield { text: 'a b', label: 1 }; })
 */
export function fromIterable<const F extends Record<string, FieldSpec>>(
  source: IterableSource<Record<NoInfer<keyof F>, ValueInput>>, options: { fields: F }): Dataset<Declared<F>>;
export function fromIterable<T extends Record<keyof T, ValueInput>>(
  source: IterableSource<T>): Dataset<{ -readonly [K in keyof T]: Typed<DTypeOf<T[K]>, FormOf<T[K]>> }>;
export function fromIterable(source: unknown, options: { fields?: Record<string, FieldSpec> } = {}): unknown {
  checkOptions(SOURCE, options, ['fields']);
  const open = opener(source);
  if (options.fields) return new Dataset(feed(declaredFields(options.fields), open));
  if (Array.isArray(source)) return new Dataset(feed(inferFields(source.values().next()), open));
  return new Dataset(eventually(() => peek(open)));
}
