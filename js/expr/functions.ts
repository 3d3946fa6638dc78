/** Expressions that are not a method of one operand. */

import type { Distribution } from '../core/plan.js';
import { invalid } from '../errors.js';
import { checkOptions, describe, integer, oneOf, seedOf } from '../options.js';
import { DTYPES, isTypedArray } from '../tensor/dtype.js';
import { toScalar } from '../tensor/scalar.js';
import type { DType, Form, ScalarOf, TypedArray } from '../tensor/types.js';
import { axisOf, type AxisOptions } from './arguments.js';
import { apply, type Broadcast, type Expr, type Operand } from './expr.js';

type Nested<T> = readonly (T | Nested<T>)[];

/** The same value for every row: `constant(1, 'int32')`, or `constant([[1, 2], [3, 4]], 'float32')`. */
export function constant<D extends DType>(value: ScalarOf<D>, dtype: D): Expr<D, 'scalar'>;
export function constant<D extends DType>(value: Nested<ScalarOf<D>> | TypedArray, dtype: D): Expr<D, 'fixed'>;
export function constant(value: unknown, dtype: DType): Expr {
  oneOf('constant: the dtype', dtype, DTYPES);
  const isList = (item: unknown): item is unknown[] => Array.isArray(item) || (isTypedArray(item) && dtype !== 'bytes'), shape: number[] = [];
  let values = [value];
  for (let [first] = values; isList(first); [first] = values) {
    const { length } = first;
    if (!values.every((list) => isList(list) && list.length === length)) throw invalid('constant: the lists of one axis must be equally long');
    shape.push(length);
    values = values.flatMap((list) => [...list as unknown[]]);
  }
  const scalars = values.map((one) => toScalar('constant: the value', one)), [only] = scalars;
  return apply('constant', only && shape.length === 0 ? { constant: [only, dtype] } : { tensor: [scalars, shape, dtype] }, []);
}

function listOf(operation: string, parts: unknown): unknown[] {
  if (Array.isArray(parts) && parts.length > 0) return parts;
  throw invalid(`${operation}: expected an array of expressions, found ${describe(parts)}`);
}

/** Joins lists end to end along an axis, by default the first. */
export const concat = <D extends DType, F extends Form>(parts: readonly Expr<D, F>[], options: AxisOptions = {}): Expr<D, F> =>
  apply('concat', { concat: { axis: axisOf('concat', options, 0) } }, listOf('concat', parts));

/** Joins values along a new axis, by default the first: `stack([row.x, row.y])` has the shape `[2]`. */
export const stack = <D extends DType, F extends Form>(
  parts: readonly (Expr<D, F> | ScalarOf<NoInfer<D>>)[], options: AxisOptions = {}): Expr<D, F extends 'scalar' | 'fixed' ? 'fixed' : 'varying' | 'ragged'> =>
  apply('stack', { stack: { axis: axisOf('stack', options, 0) } }, listOf('stack', parts));

/** The shape and seed of a random draw. */
export interface RandomOptions<Shape extends readonly number[]> {
  /** The default is one number. */
  shape?: Shape;
  /** With it, each epoch's numbers are always the same. */
  seed?: number;
}

type Drawn<D extends DType, Shape> = Expr<D, Shape extends readonly [] ? 'scalar' : 'fixed'>;

function draw<D extends DType, Shape extends readonly number[]>(name: string, distribution: Distribution, options: RandomOptions<Shape>): Drawn<D, Shape> {
  checkOptions(name, options, ['shape', 'seed']);
  if (!Object.values(distribution).flat().every(Number.isFinite)) throw invalid(`${name}: its first two arguments must be finite numbers`);
  const shape = (options.shape ?? []).map((size) => integer(`${name}: a size`, size, 0));
  return apply(name, { random: { distribution, shape, seed: seedOf(options.seed) } }, []);
}

/** New numbers for each row and each epoch, whatever the count of workers. `max` itself is never drawn. */
export const random = {
  uniform: <const Shape extends readonly number[] = []>(min = 0, max = 1, options: RandomOptions<Shape> = {}): Drawn<'float32', NoInfer<Shape>> =>
    draw('random.uniform', { uniform: [min, max] }, options),
  integer: <const Shape extends readonly number[] = []>(min: number, max: number, options: RandomOptions<Shape> = {}): Drawn<'int32', NoInfer<Shape>> =>
    draw('random.integer', { integer: [min, max] }, options),
  normal: <const Shape extends readonly number[] = []>(mean = 0, deviation = 1, options: RandomOptions<Shape> = {}): Drawn<'float32', NoInfer<Shape>> =>
    draw('random.normal', { normal: [mean, deviation] }, options),
};

/**
 * `condition ? then : otherwise`. With one condition for each row, each branch is computed only for the rows
 * that take it, so it cannot fail on the others. A condition with axes chooses elementwise.
 */
export function where<C extends Form, D extends DType, B extends Form>(
  condition: Expr<'bool', C>, then: ScalarOf<DType>, otherwise: Expr<D, B>): Expr<D, Broadcast<C, B>>;
export function where<C extends Form, D extends DType, A extends Form, B extends Form = 'scalar'>(
  condition: Expr<'bool', C>, then: Expr<D, A>, otherwise: Operand<NoInfer<D>, B>): Expr<D, Broadcast<C, Broadcast<A, NoInfer<B>>>>;
export function where<C extends Form>(condition: Expr<'bool', C>, then: number, otherwise: number): Expr<'float32', C>;
export function where<C extends Form>(condition: Expr<'bool', C>, then: string, otherwise: string): Expr<'string', C>;
export function where(condition: unknown, then: unknown, otherwise: unknown): Expr {
  return apply('where', 'where', [condition, then, otherwise]);
}

/** Counts the rows that reach this `map` or `filter` in one pass, from 0. */
export const rowIndex = (): Expr<'int32', 'scalar'> => apply('rowIndex', 'rowIndex', []);
