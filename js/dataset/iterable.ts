/** A dataset of the elements that the user's own code yields. */

import { invalid } from '../errors.js';
import { once } from '../io/source.js';
import { checkOptions, describe, isRecord } from '../options.js';
import { hashOfValues } from '../run/fingerprint.js';
import { declaredFields, inferType, labelsOf } from '../tensor/fields.js';
import type { Declared, DTypeOf, FieldSpec, FormOf, Typed, ValueInput } from '../tensor/types.js';
import type { FieldTarget } from '../tensor/write.js';
import { type Blueprint, eventually, fromSource } from './blueprint.js';
import { Dataset } from './dataset.js';
import { type AnyIterator, ElementFeed, iteratorOf } from './feed.js';

type Elements<T> = Iterable<T> | AsyncIterable<T>;

/** Elements, or a function that gives them afresh for each pass. */
export type IterableSource<T> = Elements<T> | (() => Elements<T>);

const SOURCE = 'fromIterable';

const isOneShot = (source: unknown): boolean => source instanceof ReadableStream || 'next' in Object(source);

function opener(source: unknown): () => AnyIterator {
  if (typeof source === 'function') return () => iteratorOf((source as () => unknown)());
  const open = (): AnyIterator => iteratorOf(source);
  // A used-up generator would look like an empty dataset.
  return isOneShot(source) ? once('an iterator cannot start again; pass a function that makes one', open) : open;
}

function feed(source: unknown, fields: readonly FieldTarget[], open: () => AnyIterator): Blueprint {
  const size = Array.isArray(source) ? source.length : undefined;
  const facts = { name: SOURCE, unit: 'record', isOneShot: isOneShot(source), isFleeting: size === undefined, identity: () => hashOfValues(size ? source : null) } as const;
  return fromSource({ parcels: [...fields] }, [{ ...facts, open: () => Object.assign(new ElementFeed(open(), fields), { about: () => ({ size }) }) }]);
}

function inferFields(first: IteratorResult<unknown>): FieldTarget[] {
  if (first.done) throw invalid('there are no elements to learn the fields from; declare `fields`', { source: SOURCE });
  if (!isRecord(first.value)) throw invalid(`expected objects of fields, as in { x: 1 }, found ${describe(first.value)}`, { source: SOURCE });
  return Object.entries(first.value).map(([name, value]) => ({ name, type: inferType(name, value), axes: labelsOf(name, value), inferred: true }));
}

/** Learns the fields from the first element, which the first pass then starts with. */
async function peek(source: unknown, open: () => AnyIterator): Promise<Blueprint> {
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
  return feed(source, inferFields(first), () => {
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
  if (options.fields) return new Dataset(feed(source, declaredFields(options.fields), open));
  if (Array.isArray(source)) return new Dataset(feed(source, inferFields(source.values().next()), open));
  return new Dataset(eventually(() => peek(source, open)));
}
