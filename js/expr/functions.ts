/** Expressions that are not a method of one operand. */

import { toScalar } from '../tensor/scalar.js';
import type { DType, Form, ScalarOf } from '../tensor/types.js';
import { apply, type Broadcast, type Expr, type Operand } from './expr.js';

/** The same value for every row: `constant(1, 'int32')`. */
export function constant<D extends DType>(value: ScalarOf<D>, dtype: D): Expr<D, 'scalar'> {
  return apply('constant', { constant: [toScalar('constant: the value', value), dtype] }, []);
}

/**
 * `condition ? then : otherwise`. With one condition for each row, each branch is computed only for the rows
 * that take it, so it cannot fail on the others. A condition with axes chooses elementwise.
 */
export function where<C extends Form, D extends DType, A extends Form, B extends Form = 'scalar'>(
  condition: Expr<'bool', C>, then: Expr<D, A>, otherwise: Operand<NoInfer<D>, B>): Expr<D, Broadcast<C, Broadcast<A, B>>>;
export function where<C extends Form, D extends DType, B extends Form>(
  condition: Expr<'bool', C>, then: ScalarOf<NoInfer<D>>, otherwise: Expr<D, B>): Expr<D, Broadcast<C, B>>;
export function where<C extends Form>(condition: Expr<'bool', C>, then: number, otherwise: number): Expr<'float32', C>;
export function where<C extends Form>(condition: Expr<'bool', C>, then: string, otherwise: string): Expr<'string', C>;
export function where(condition: unknown, then: unknown, otherwise: unknown): Expr {
  return apply('where', 'where', [condition, then, otherwise]);
}

/** Counts the rows that reach this `map` or `filter` in one pass, from 0. */
export const rowIndex = (): Expr<'int32', 'scalar'> => apply('rowIndex', 'rowIndex', []);
