/** Expressions: work that is recorded here and run by the core, a column at a time. */

import type { Comparison, Op } from '../core/plan.js';
import { invalid } from '../errors.js';
import { describe, oneOf } from '../options.js';
import { LookupTable } from '../table.js';
import { DTYPES } from '../tensor/dtype.js';
import { toScalar } from '../tensor/scalar.js';
import type { DType, Fields, Form, ScalarOf, TextDType, Typed } from '../tensor/types.js';
import { PLAIN_JS_HINT, record, type Step, type Symbols } from './trace.js';

/** What a `map` or `filter` callback gets. */
export type Row<S extends Fields> = { readonly [K in keyof S]: Expr<S[K]['dtype'], S[K]['form']> };

export type FieldsOf<R extends Record<string, Expr>> = { -readonly [K in keyof R]: Typed<R[K]['typed']['dtype'], R[K]['typed']['form']> };

/** An expression, or a constant that takes the other operand's dtype. */
export type Operand<D extends DType, F extends Form = 'scalar'> = Expr<D, F> | ScalarOf<D>;

/** The form of an elementwise result. */
export type Broadcast<A extends Form, B extends Form> =
  A extends 'scalar' ? B : B extends 'scalar' ? A : 'ragged' extends A | B ? 'ragged' : 'fixed' extends A & B ? 'fixed' : 'varying';

type List = 'fixed' | 'varying' | 'ragged';

export function apply<D extends DType, F extends Form>(name: string, op: Op, operands: readonly unknown[], table?: LookupTable): Expr<D, F> {
  const inputs = operands.map((operand): Step =>
    (operand instanceof Expr ? operand.step : { name, op: { constant: [toScalar(`${name}: an operand that is not an expression`, operand), null] }, inputs: [] }));
  return new Expr(record({ name, op, inputs, table }));
}

/** A value for each row, of dtype `D`. It has no contents in JavaScript: its methods describe what to compute. */
export class Expr<D extends DType = DType, F extends Form = Form> {
  /** Only for the compiler. */
  declare readonly typed: Typed<D, F>;
  /** @internal */
  readonly step: Step;

  /** @internal */
  constructor(step: Step) {
    this.step = step;
  }

  /** @internal */
  [Symbol.toPrimitive](): never {
    throw invalid(`${this.step.name} gives an expression, which has no value in JavaScript. ${PLAIN_JS_HINT}`);
  }

  /** Splits at runs of ASCII whitespace: `' a  b '` gives `['a', 'b']`. */
  split(this: Expr<TextDType, F>): Expr<D, F extends 'scalar' ? 'varying' : 'ragged'> {
    return apply('split', 'split', [this]);
  }

  /** Replaces each word with its id. A word put in by `prepend` or `append` must be in the table. */
  lookup(this: Expr<TextDType, F>, table: LookupTable): Expr<'int32', F> {
    if (!(table instanceof LookupTable)) throw invalid(`lookup: expected a LookupTable, found ${describe(table)}`);
    return apply('lookup', { lookup: table.handle }, [this], table);
  }

  /** Puts a constant before each innermost list: `['a']` gives `['<s>', 'a']`. */
  prepend(this: Expr<D, List>, value: ScalarOf<D>): Expr<D, F> {
    return apply('prepend', { prepend: toScalar('prepend: the value', value) }, [this]);
  }

  /** Puts a constant after each innermost list: `['a']` gives `['a', '</s>']`. */
  append(this: Expr<D, List>, value: ScalarOf<D>): Expr<D, F> {
    return apply('append', { append: toScalar('append: the value', value) }, [this]);
  }

  /** The count of values: `['a', 'b']` gives 2. */
  size(): Expr<'int32', 'scalar'> {
    return apply('size', 'size', [this]);
  }

  /** Converts between numeric dtypes, or `string` and `bytes`. Floats round toward zero; a value that does not fit is an error. */
  cast<To extends DType>(dtype: To): Expr<To, F> {
    return apply('cast', { cast: oneOf('cast: the dtype', dtype, DTYPES) }, [this]);
  }

  #compare<G extends Form>(comparison: Comparison, other: unknown): Expr<'bool', Broadcast<F, G>> {
    return apply(comparison, { compare: comparison }, [this, other]);
  }

  /** Elementwise `===`. */
  eq<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<'bool', Broadcast<F, G>> {
    return this.#compare('eq', other);
  }

  /** Elementwise `!==`. */
  ne<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<'bool', Broadcast<F, G>> {
    return this.#compare('ne', other);
  }

  /** Elementwise `<`. Strings compare by code point. */
  lt<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<'bool', Broadcast<F, G>> {
    return this.#compare('lt', other);
  }

  /** Elementwise `<=`. */
  le<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<'bool', Broadcast<F, G>> {
    return this.#compare('le', other);
  }

  /** Elementwise `>`. */
  gt<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<'bool', Broadcast<F, G>> {
    return this.#compare('gt', other);
  }

  /** Elementwise `>=`. */
  ge<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<'bool', Broadcast<F, G>> {
    return this.#compare('ge', other);
  }

  /** Elementwise `&&`. Both sides are always computed. */
  and<G extends Form = 'scalar'>(this: Expr<'bool', F>, other: Operand<'bool', G>): Expr<'bool', Broadcast<F, G>> {
    return apply('and', 'and', [this, other]);
  }

  /** Elementwise `||`. Both sides are always computed. */
  or<G extends Form = 'scalar'>(this: Expr<'bool', F>, other: Operand<'bool', G>): Expr<'bool', Broadcast<F, G>> {
    return apply('or', 'or', [this, other]);
  }

  /** Elementwise `!`. */
  not(this: Expr<'bool', F>): Expr<'bool', F> {
    return apply('not', 'not', [this]);
  }
}

export const SYMBOLS: Symbols = {
  wrap: (step) => new Expr(step),
  unwrap: (value) => (value instanceof Expr ? value.step : undefined),
};
