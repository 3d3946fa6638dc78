/** Expressions: work that is recorded here and run by the core, a column at a time. */

import type { Asset } from '../asset.js';
import type { Binary, Comparison, Encoding, Op, Reduction, TextOp, Unary } from '../core/plan.js';
import { invalid } from '../errors.js';
import { Moments } from '../moments.js';
import { checkOptions, describe, integer, oneOf } from '../options.js';
import { LookupTable } from '../table.js';
import { DTYPES } from '../tensor/dtype.js';
import { toScalar } from '../tensor/scalar.js';
import type { Dim, DType, Fields, Form, NumericDType, ScalarOf, TextDType, Typed } from '../tensor/types.js';
import { axisOf, type AxisOptions, dimsOf, signed, type SplitOptions, splittingOf, text } from './arguments.js';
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

/** The forms with one more axis, whose size varies or is fixed. */
type Listed<F extends Form> = F extends 'scalar' ? 'varying' : 'ragged';
type Widened<F extends Form> = F extends 'scalar' ? 'fixed' : F;

/** The form with one axis less. The compiler does not know the rank, and takes a dense tensor for a list. */
type Narrowed<F extends Form> = F extends 'ragged' ? 'varying' : 'scalar';

type Shaped<Shape> = Shape extends readonly [] ? 'scalar' : Shape extends readonly number[] ? 'fixed' : 'varying';

/** Without an axis, a reduction covers the whole row. */
type Reduced<F extends Form, Options> = Options extends { axis: number } ? Narrowed<F> : 'scalar';

const fill = (operation: string, value: unknown): ReturnType<typeof toScalar> | null => (value === undefined ? null : toScalar(`${operation}: the value`, value));

function tableOf(operation: string, table: unknown): LookupTable {
  if (table instanceof LookupTable) return table;
  throw invalid(`${operation}: expected a LookupTable, found ${describe(table)}`);
}

export function apply<D extends DType, F extends Form>(name: string, op: Op, operands: readonly unknown[], asset?: Asset): Expr<D, F> {
  const inputs = operands.map((operand): Step =>
    (operand instanceof Expr ? operand.step : { name, op: { constant: [toScalar(`${name}: an operand that is not an expression`, operand), null] }, inputs: [] }));
  return new Expr(record({ name, op, inputs, asset }));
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

  #text<To extends DType, G extends Form>(name: string, op: TextOp): Expr<To, G> {
    return apply(name, { text: op }, [this]);
  }

  /** Splits each string. By default `' a  b '` gives `['a', 'b']`; with the separator `','`, `'a,,b'` gives `['a', '', 'b']`. */
  split(this: Expr<TextDType, F>, how: SplitOptions & { into: 'bytes' }): Expr<'bytes', Listed<F>>;
  split(this: Expr<TextDType, F>, how?: string | SplitOptions): Expr<D, Listed<F>>;
  split(how?: string | SplitOptions): Expr {
    return this.#text('split', { split: splittingOf(how) });
  }

  /** Part of each string, counted in characters, or in bytes for `bytes`. A negative `start` counts from the end. */
  substr(this: Expr<TextDType, F>, start: number, length?: number): Expr<D, F> {
    return this.#text('substr', { substr: [signed('substr: start', start), length === undefined ? null : integer('substr: length', length, 0)] });
  }

  /** In lower case. With `ascii`, only A to Z change. */
  lower(this: Expr<TextDType, F>, options: { ascii?: boolean } = {}): Expr<D, F> {
    checkOptions('lower', options, ['ascii']);
    return this.#text('lower', { case: { upper: false, ascii: options.ascii ?? false } });
  }

  /** In upper case. With `ascii`, only A to Z change. */
  upper(this: Expr<TextDType, F>, options: { ascii?: boolean } = {}): Expr<D, F> {
    checkOptions('upper', options, ['ascii']);
    return this.#text('upper', { case: { upper: true, ascii: options.ascii ?? false } });
  }

  /** Without ASCII whitespace at either end. */
  strip(this: Expr<TextDType, F>): Expr<D, F> {
    return this.#text('strip', 'strip');
  }

  /** The count of characters, or of bytes for `bytes`. */
  length(this: Expr<TextDType, F>): Expr<'int32', F> {
    return this.#text('length', 'length');
  }

  /** Whether each string has this text in it. */
  contains(this: Expr<TextDType, F>, part: string): Expr<'bool', F> {
    return this.#text('contains', { contains: text('contains: the argument', part) });
  }

  /** Whether each string starts with this text. */
  startsWith(this: Expr<TextDType, F>, part: string): Expr<'bool', F> {
    return this.#text('startsWith', { startsWith: text('startsWith: the argument', part) });
  }

  /** Whether each string ends with this text. */
  endsWith(this: Expr<TextDType, F>, part: string): Expr<'bool', F> {
    return this.#text('endsWith', { endsWith: text('endsWith: the argument', part) });
  }

  /** Replaces every `part`, which is plain text and not a pattern. */
  replace(this: Expr<TextDType, F>, part: string, by: string): Expr<D, F> {
    return this.#text('replace', { replace: [text('replace: what to find', part), text('replace: the replacement', by)] });
  }

  /** Parses each string. One that is not a number of the dtype is an error, unless there is a `default`. */
  toNumber<To extends NumericDType = 'float32'>(this: Expr<TextDType, F>, dtype: To = 'float32' as To, options: { default?: ScalarOf<To> } = {}): Expr<NoInfer<To>, F> {
    checkOptions('toNumber', options, ['default']);
    return this.#text('toNumber', { toNumber: [oneOf('toNumber: the dtype', dtype, DTYPES), fill('toNumber', options.default)] });
  }

  /** Takes the standard and the web-safe alphabet, with or without padding. */
  decodeBase64(this: Expr<TextDType, F>): Expr<'bytes', F> {
    return this.#text('decodeBase64', 'decodeBase64');
  }

  /** Like `cast('string')`, but what is not UTF-8 becomes `replacement`. */
  decodeUtf8(this: Expr<TextDType, F>, replacement = '\ufffd'): Expr<'string', F> {
    return this.#text('decodeUtf8', { decodeUtf8: text('decodeUtf8: the replacement', replacement) });
  }

  /** Reads bytes as little-endian numbers. */
  decodeRaw<To extends NumericDType>(this: Expr<TextDType, F>, dtype: To): Expr<NoInfer<To>, Listed<F>> {
    return this.#text('decodeRaw', { decodeRaw: oneOf('decodeRaw: the dtype', dtype, DTYPES) });
  }

  /** The same buckets as TensorFlow's `to_hash_bucket_fast`. */
  hashBucket<To extends 'int32' | 'int64' = 'int32'>(this: Expr<TextDType, F>, buckets: number | bigint, dtype: To = 'int32' as To): Expr<NoInfer<To>, F> {
    return apply('hashBucket', { hashBucket: [toScalar('hashBucket: the count', buckets), oneOf('hashBucket: the dtype', dtype, ['int32', 'int64'])] }, [this]);
  }

  /** Joins the strings of each innermost list. */
  join(this: Expr<TextDType, F>, separator = ''): Expr<D, Narrowed<F>> {
    return apply('join', { reduce: [{ join: text('join: the separator', separator) }, -1] }, [this]);
  }

  /** Replaces each word with its id. A word put in by `prepend` or `append` must be in the table. */
  lookup(this: Expr<TextDType, F>, table: LookupTable): Expr<'int32', F> {
    return apply('lookup', { lookup: tableOf('lookup', table).handle }, [this], table);
  }

  /** Replaces each id with its word, or with `default`, which is `'UNK'` unless given. */
  toWords(this: Expr<NumericDType, F>, table: LookupTable, options: { default?: string } = {}): Expr<'string', F> {
    checkOptions('toWords', options, ['default']);
    return apply('toWords', { words: [tableOf('toWords', table).handle, text('toWords: default', options.default ?? 'UNK')] }, [this], table);
  }

  /** Puts a constant before each innermost list: `['a']` gives `['<s>', 'a']`. */
  prepend(this: Expr<D, List>, value: ScalarOf<D>): Expr<D, F> {
    return apply('prepend', { prepend: toScalar('prepend: the value', value) }, [this]);
  }

  /** Puts a constant after each innermost list: `['a']` gives `['a', '</s>']`. */
  append(this: Expr<D, List>, value: ScalarOf<D>): Expr<D, F> {
    return apply('append', { append: toScalar('append: the value', value) }, [this]);
  }

  /** The item at an index, which counts from the end if it is negative. One that is not there is an error. */
  at(index: number, options: AxisOptions = {}): Expr<D, Narrowed<F>> {
    return apply('at', { at: { index: signed('at: the index', index), axis: axisOf('at', options, 0) } }, [this]);
  }

  /** As an array's `slice`, along the first axis unless another is given. */
  slice(start: number, end?: number, options: AxisOptions = {}): Expr<D, F> {
    const slice = { start: signed('slice: start', start), end: end === undefined ? null : signed('slice: end', end), axis: axisOf('slice', options, 0) };
    return apply('slice', { slice }, [this]);
  }

  /** Along the first axis unless another is given. */
  reverse(options: AxisOptions = {}): Expr<D, F> {
    return apply('reverse', { reverse: { axis: axisOf('reverse', options, 0) } }, [this]);
  }

  /** Keeps the items for which `keep` is true: `words.mask(words.ne('the'))`. */
  mask(keep: Expr<'bool'>): Expr<D, F extends 'fixed' ? 'varying' : F> {
    return apply('mask', 'mask', [this, keep]);
  }

  /** Pads or cuts each axis to its size in `shape`. `null` pads to the row's longest list. */
  padTo<const Shape extends readonly Dim[]>(shape: Shape, value?: ScalarOf<D>): Expr<D, Shaped<Shape>> {
    return apply('padTo', { padTo: [dimsOf('padTo', shape), fill('padTo', value)] }, [this]);
  }

  /** One size may be `null` or -1, for whatever is left. A sparse tensor stays sparse. */
  reshape<const Shape extends readonly Dim[]>(shape: Shape): Expr<D, F extends 'sparse' ? F : -1 extends Shape[number] ? 'varying' : Shaped<Shape>> {
    return apply('reshape', { reshape: dimsOf('reshape', shape) }, [this]);
  }

  /** Axis `i` of the result is axis `order[i]`. By default the axes are reversed. */
  transpose(order?: readonly number[]): Expr<D, F> {
    return apply('transpose', { transpose: order?.map((axis) => integer('transpose: an axis', axis, 0)) ?? null }, [this]);
  }

  /** Fills the gaps of a ragged or sparse tensor, by default with zero or the empty string. */
  toDense(value?: ScalarOf<D>): Expr<D, 'varying'> {
    return apply('toDense', { toDense: fill('toDense', value) }, [this]);
  }

  /** Every value becomes an entry, zeros too. */
  toSparse(): Expr<D, 'sparse'> {
    return apply('toSparse', 'toSparse', [this]);
  }

  #reduce<To extends DType, G extends Form>(reduction: Reduction & string, options: AxisOptions = {}): Expr<To, G> {
    return apply(reduction, { reduce: [reduction, axisOf(reduction, options, null)] }, [this]);
  }

  /** The count of values: `['a', 'b']` gives 2. Like the other reductions, it covers the whole row, or with `{ axis: -1 }` each innermost list. */
  size<O extends AxisOptions = object>(options?: O): Expr<'int32', Reduced<F, NoInfer<O>>> {
    return this.#reduce('size', options);
  }

  /** Whether some value is true. */
  any<O extends AxisOptions = object>(options?: O): Expr<'bool', Reduced<F, NoInfer<O>>> {
    return this.#reduce('any', options);
  }

  /** Whether every value is true. */
  all<O extends AxisOptions = object>(options?: O): Expr<'bool', Reduced<F, NoInfer<O>>> {
    return this.#reduce('all', options);
  }

  /** The sum, which is 0 for an empty list. */
  sum<O extends AxisOptions = object>(options?: O): Expr<D extends 'bool' ? 'int32' : D, Reduced<F, NoInfer<O>>> {
    return this.#reduce('sum', options);
  }

  /** The mean. An empty list is an error. */
  mean<O extends AxisOptions = object>(options?: O): Expr<D extends 'float64' ? D : 'float32', Reduced<F, NoInfer<O>>> {
    return this.#reduce('mean', options);
  }

  /** The least value. An empty list is an error. */
  min<O extends AxisOptions = object>(options?: O): Expr<D, Reduced<F, NoInfer<O>>> {
    return this.#reduce('min', options);
  }

  /** The greatest value. An empty list is an error. */
  max<O extends AxisOptions = object>(options?: O): Expr<D, Reduced<F, NoInfer<O>>> {
    return this.#reduce('max', options);
  }

  #encode<To extends DType, G extends Form>(name: string, encoding: Encoding, depth: number, options: { dtype?: To }, dtype: DType): Expr<To, G> {
    checkOptions(name, options, ['dtype']);
    return apply(name, { encode: [encoding, integer(`${name}: the length`, depth, 0), oneOf(`${name}: dtype`, options.dtype ?? dtype, DTYPES)] }, [this]);
  }

  /** A vector of `length` for each index, with 1 at that index. */
  oneHot<To extends NumericDType | 'bool' = 'float32'>(length: number, options: { dtype?: To } = {}): Expr<NoInfer<To>, Widened<F>> {
    return this.#encode('oneHot', 'oneHot', length, options, 'float32');
  }

  /** A vector of `length` for each innermost list of indices, with 1 at each. */
  multiHot<To extends NumericDType | 'bool' = 'float32'>(length: number, options: { dtype?: To } = {}): Expr<NoInfer<To>, F extends 'ragged' ? 'varying' : 'fixed'> {
    return this.#encode('multiHot', 'multiHot', length, options, 'float32');
  }

  /** A vector of `length` for each count, whose first that many values are true. */
  sequenceMask<To extends NumericDType | 'bool' = 'bool'>(length: number, options: { dtype?: To } = {}): Expr<NoInfer<To>, Widened<F>> {
    return this.#encode('sequenceMask', 'mask', length, options, 'bool');
  }

  #binary<G extends Form>(op: Binary, other: unknown): Expr<D, Broadcast<F, G>> {
    return apply(op, { binary: op }, [this, other]);
  }

  /** Elementwise, like all arithmetic. Both sides have one dtype, and an integer that overflows it is an error. */
  add<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<D, Broadcast<F, NoInfer<G>>> {
    return this.#binary('add', other);
  }

  /** Subtracts. */
  sub<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<D, Broadcast<F, NoInfer<G>>> {
    return this.#binary('sub', other);
  }

  /** Multiplies. */
  mul<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<D, Broadcast<F, NoInfer<G>>> {
    return this.#binary('mul', other);
  }

  /** Divides. Integers give `float32`. */
  div<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<D, Broadcast<F, NoInfer<G>>> {
    return this.#binary('div', other);
  }

  /** Divides, and rounds down. */
  floorDiv<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<D, Broadcast<F, NoInfer<G>>> {
    return this.#binary('floorDiv', other);
  }

  /** The remainder, with the sign of the divisor. */
  mod<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<D, Broadcast<F, NoInfer<G>>> {
    return this.#binary('mod', other);
  }

  /** Raises to a power. */
  pow<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<D, Broadcast<F, NoInfer<G>>> {
    return this.#binary('pow', other);
  }

  /** The lesser of each pair. */
  minimum<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<D, Broadcast<F, NoInfer<G>>> {
    return this.#binary('minimum', other);
  }

  /** The greater of each pair. */
  maximum<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<D, Broadcast<F, NoInfer<G>>> {
    return this.#binary('maximum', other);
  }

  #unary(op: Unary): Expr<D, F> {
    return apply(op, { unary: op }, [this]);
  }

  /** Changes the sign. */
  neg(): Expr<D, F> {
    return this.#unary('neg');
  }

  /** Each value without its sign. */
  abs(): Expr<D, F> {
    return this.#unary('abs');
  }

  /** Rounds down. */
  floor(): Expr<D, F> {
    return this.#unary('floor');
  }

  /** Rounds up. */
  ceil(): Expr<D, F> {
    return this.#unary('ceil');
  }

  /** Rounds to the nearest integer, and a half to the even one. */
  round(): Expr<D, F> {
    return this.#unary('round');
  }

  /** The square root. */
  sqrt(): Expr<D, F> {
    return this.#unary('sqrt');
  }

  /** e to the power of each value. */
  exp(): Expr<D, F> {
    return this.#unary('exp');
  }

  /** The natural logarithm. */
  log(): Expr<D, F> {
    return this.#unary('log');
  }

  /** Subtracts the mean and divides by the standard deviation, or by 1 where that is 0. */
  normalize(this: Expr<NumericDType, F>, moments: Moments): Expr<'float32', F> {
    if (!(moments instanceof Moments)) throw invalid(`normalize: expected Moments, found ${describe(moments)}`);
    const operand = (values: readonly number[]): Expr<'float64'> =>
      apply('normalize', { tensor: [values.map((number) => ({ number })), values.length === 1 ? [] : [values.length], 'float64'] }, []);
    const deviation = operand(moments.variance.map((variance) => Math.sqrt(variance) || 1));
    return this.cast('float64').sub<Form>(operand(moments.mean)).div<Form>(deviation).cast('float32') as unknown as Expr<'float32', F>;
  }

  /** Converts between numeric dtypes, or `string` and `bytes`. Floats round toward zero; a value that does not fit is an error. */
  cast<To extends DType>(dtype: To): Expr<NoInfer<To>, F> {
    return apply('cast', { cast: oneOf('cast: the dtype', dtype, DTYPES) }, [this]);
  }

  #compare<G extends Form>(comparison: Comparison, other: unknown): Expr<'bool', Broadcast<F, G>> {
    return apply(comparison, { compare: comparison }, [this, other]);
  }

  /** Elementwise `===`. */
  eq<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<'bool', Broadcast<F, NoInfer<G>>> {
    return this.#compare('eq', other);
  }

  /** Elementwise `!==`. */
  ne<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<'bool', Broadcast<F, NoInfer<G>>> {
    return this.#compare('ne', other);
  }

  /** Elementwise `<`. Strings compare by code point. */
  lt<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<'bool', Broadcast<F, NoInfer<G>>> {
    return this.#compare('lt', other);
  }

  /** Elementwise `<=`. */
  le<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<'bool', Broadcast<F, NoInfer<G>>> {
    return this.#compare('le', other);
  }

  /** Elementwise `>`. */
  gt<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<'bool', Broadcast<F, NoInfer<G>>> {
    return this.#compare('gt', other);
  }

  /** Elementwise `>=`. */
  ge<G extends Form = 'scalar'>(other: Operand<D, G>): Expr<'bool', Broadcast<F, NoInfer<G>>> {
    return this.#compare('ge', other);
  }

  /** Elementwise `&&`. Both sides are always computed. */
  and<G extends Form = 'scalar'>(this: Expr<'bool', F>, other: Operand<'bool', G>): Expr<'bool', Broadcast<F, NoInfer<G>>> {
    return apply('and', 'and', [this, other]);
  }

  /** Elementwise `||`. Both sides are always computed. */
  or<G extends Form = 'scalar'>(this: Expr<'bool', F>, other: Operand<'bool', G>): Expr<'bool', Broadcast<F, NoInfer<G>>> {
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
