/** The options of the methods that make batches, and the stages that they stand for. */

import type { BatchStyle, Node, Scalar, StagePlan } from '../core/plan.js';
import { invalid } from '../errors.js';
import { checkOptions, describe, integer, isRecord, MAX_INT32 } from '../options.js';
import { toScalar } from '../tensor/scalar.js';
import type { Fields, Form, ScalarOf, Typed } from '../tensor/types.js';
import { type Blueprint, withStage } from './blueprint.js';

/** What every way of batching takes. */
export interface BatchOptions {
  /** Leave out a last batch that is short. */
  dropRemainder?: boolean;
}

export interface PadOptions<S extends Fields> {
  /** What to pad each field with. The default is zero, or the empty string. */
  padValues?: { [K in keyof S]?: ScalarOf<S[K]['dtype']> | undefined };
}

/** How `paddedBatch` pads. */
export interface PaddedBatchOptions<S extends Fields> extends BatchOptions, PadOptions<S> {
  /** The shape to pad each field's rows to, where `null` is the batch's longest. A longer row is an error. */
  padShapes?: { [K in keyof S]?: readonly (number | null)[] };
}

/** How `bucketByLength` groups and pads rows. */
export interface BucketOptions<S extends Fields> extends PaddedBatchOptions<S> {
  /** The rows in a batch: one number, or one for each bucket. Give this, `maxTokens`, or both. */
  batchSize?: number | readonly number[];
  /** The most that a batch's rows times its padded length may come to. */
  maxTokens?: number;
  /** The least length of each bucket but the first. By default each bucket is a quarter longer than the last. */
  boundaries?: readonly number[];
  /** Pad to the greatest length that the bucket takes, so that there are few shapes. A row past the last boundary is an error. */
  padToBoundary?: boolean;
}

/** How `pack` fills its rows. */
export interface PackOptions<S extends Fields> extends PadOptions<S> {
  /** Fill every row, and go on with a sequence in the next. By default sequences stay whole, and a longer one is an error. */
  split?: boolean;
}

/** The fields after batching, where those of the forms `Keep` become ragged. */
export type Batched<S extends Fields, Keep extends Form = never> = {
  [K in keyof S]: Typed<S[K]['dtype'], S[K]['form'] extends 'sparse' ? 'sparse' : S[K]['form'] extends Keep ? 'ragged' : 'varying'>
};

/** The fields after `pack`. */
export type Packed<S extends Fields> = { [K in keyof S | 'segmentIds' | 'positions']: Typed<K extends keyof S ? S[K]['dtype'] : 'int32', 'fixed'> };

const PADDING_OPTIONS = ['dropRemainder', 'padValues', 'padShapes'];

function entries(name: string, byField: unknown = {}): [string, unknown][] {
  if (!isRecord(byField)) throw invalid(`${name} must be an object with field names as keys, found ${describe(byField)}`);
  return Object.entries(byField).filter(([, value]) => value !== undefined);
}

function integers(name: string, list: unknown, min: number): number[] {
  if (!Array.isArray(list)) throw invalid(`${name} must be an array, found ${describe(list)}`);
  return list.map((one) => integer(`${name}: each`, one, min));
}

const padValuesOf = (operation: string, { padValues }: PadOptions<Fields>): [string, Scalar][] =>
  entries(`${operation}: padValues`, padValues).map(([name, value]) => [name, toScalar(`${operation}: padValues.${name}`, value)]);

function padded(operation: string, options: PaddedBatchOptions<Fields>, sizes: number[] = []): BatchStyle {
  const shapes = entries(`${operation}: padShapes`, options.padShapes).map(([name, shape]): [string, (number | null)[]] => {
    if (!Array.isArray(shape)) throw invalid(`${operation}: padShapes.${name} must be an array, found ${describe(shape)}`);
    return [name, shape.map((dim) => (dim === null ? null : integer(`${operation}: a size in padShapes.${name}`, dim, 0)))];
  });
  return { padded: { shapes, values: padValuesOf(operation, options), sizes } };
}

export function batchStage(operation: 'batch' | 'raggedBatch' | 'paddedBatch', size: number, options: PaddedBatchOptions<Fields>): StagePlan {
  checkOptions(operation, options, operation === 'paddedBatch' ? PADDING_OPTIONS : ['dropRemainder']);
  const style = operation === 'paddedBatch' ? padded(operation, options) : operation === 'batch' ? 'stacked' : 'ragged';
  return { batch: { size: integer(`${operation}: the size`, size, 1), dropRemainder: options.dropRemainder ?? false, style } };
}

function usualBoundaries(): number[] {
  const boundaries = [];
  for (let longest = 8; longest <= 2 ** 20; longest += 2 ** Math.floor(Math.log2(longest)) / 4) boundaries.push(longest + 1);
  return boundaries;
}

export function bucketStage(field: string | readonly string[], options: BucketOptions<Fields>): StagePlan {
  const operation = 'bucketByLength', fields = [field].flat();
  checkOptions(operation, options, ['batchSize', 'maxTokens', 'boundaries', 'padToBoundary', ...PADDING_OPTIONS]);
  const { batchSize, maxTokens, padToBoundary: padsToBoundary = false, dropRemainder = false } = options;
  if (fields.length === 0 || fields.some((name) => typeof name !== 'string')) throw invalid(`${operation}: expected the name of a field, found ${describe(field)}`);
  if (batchSize === undefined && maxTokens === undefined) throw invalid(`${operation}: give a batchSize or maxTokens`);
  const boundaries = integers(`${operation}: boundaries`, options.boundaries ?? usualBoundaries(), 1);
  const sizes = integers(`${operation}: batchSize`, typeof batchSize === 'object' ? batchSize : [0, ...boundaries].fill(batchSize ?? MAX_INT32), 1);
  const bucketing = { fields, boundaries, sizes, maxTokens: maxTokens === undefined ? null : integer(`${operation}: maxTokens`, maxTokens, 1), padsToBoundary, dropRemainder };
  return { bucket: [bucketing, padded(operation, options, padsToBoundary ? boundaries.map((boundary) => boundary - 1) : [])] };
}

/** The stage lays the sequences out, and a `map` pads each row. */
export function packStage(length: number, options: PackOptions<Fields>): (rows: Blueprint) => Blueprint {
  checkOptions('pack', options, ['padValues', 'split']);
  const values = new Map(padValuesOf('pack', options)), stage = { pack: { length: integer('pack: the length', length, 1, 2 ** 24), splits: options.split ?? false } };
  return (rows) => {
    const laid = withStage(rows, stage);
    checkOptions('pack: padValues', Object.fromEntries(values), rows.fields.map(({ name }) => name));
    const nodes = laid.fields.flatMap(({ name, type }, at): Node[] => [
      { name: 'pack', op: { field: name }, inputs: [] },
      { name: 'pack', op: { padTo: [[length, ...type.shape?.slice(1) ?? []], values.get(name) ?? null] }, inputs: [2 * at] },
    ]);
    return withStage(laid, { map: { nodes, outputs: laid.fields.map(({ name }, at) => [name, 2 * at + 1]) } });
  };
}
