/** Expressions run at once on the calling thread. */

import { Transform } from '../core/generated/millrace.js';
import { withCore } from '../core/module.js';
import { mapResults } from '../dataset/dataset.js';
import { invalid } from '../errors.js';
import { checkOptions, describe, isRecord } from '../options.js';
import { declaredFields, inferType } from '../tensor/fields.js';
import { ElementReader } from '../tensor/read.js';
import type { Declared, Element, Fields, FieldSpec, SparseTensor, ValueInput } from '../tensor/types.js';
import { type FieldTarget, ParcelWriter } from '../tensor/write.js';
import type { SplitOptions } from './arguments.js';
import { type Expr, type FieldsOf, type Row, SYMBOLS } from './expr.js';
import { trace } from './trace.js';

type Run = (element: Record<string, ValueInput>) => Element;

function compile(callback: (row: never) => unknown, takes: readonly FieldTarget[]): Run {
  const { program, assets } = trace('transform', takes, SYMBOLS, callback, (result) => mapResults('transform', result));
  const core = withCore(() => new Transform(program, takes));
  const writer = new ParcelWriter(takes, true), reader = new ElementReader(core.gives());
  // Holding the assets keeps them alive.
  return Object.assign((element: unknown) => withCore(() => {
    writer.addElement(element);
    writer.end();
    core.run();
    return reader.readTray();
  }), { assets });
}

/**
 * Makes a function that applies a `map` callback to one element, at once. Without `fields`, the first element decides their types.
 * @example const encode = transform((row) => ({ ids: row.text.split().lookup(table) }), { fields: { text: 'string' } });
 */
export function transform<const F extends Record<string, FieldSpec>, R extends Record<string, Expr>>(
  callback: (row: Row<Declared<F>>) => R, options: { fields: F }): (element: Record<keyof F, ValueInput>) => Element<FieldsOf<R>>;
export function transform<S extends Fields, R extends Record<string, Expr>>(
  callback: (row: Row<S>) => R): (element: Record<keyof S, ValueInput>) => Element<FieldsOf<R>>;
export function transform(callback: (row: never) => unknown, options: { fields?: Record<string, FieldSpec> } = {}): Run {
  checkOptions('transform', options, ['fields']);
  if (options.fields) return compile(callback, declaredFields(options.fields));
  let run: Run | undefined;
  return (element) => {
    if (run) return run(element);
    if (!isRecord(element)) throw invalid(`transform: expected an object of values, as in { text: 'a b' }, found ${describe(element)}`);
    run = compile(callback, Object.entries(element).map(([name, value]) => ({ name, type: inferType(name, value), inferred: true })));
    return run(element);
  };
}

/** Splits each string. The result has a row for each, as wide as the longest. */
export function stringSplit(strings: readonly string[], how: SplitOptions & { into: 'bytes' }): SparseTensor<'bytes'>;
export function stringSplit(strings: readonly string[], how?: string | SplitOptions): SparseTensor<'string'>;
export function stringSplit(strings: readonly string[], how?: string | SplitOptions): SparseTensor {
  const fields = { strings: { dtype: 'string', shape: [null] } } as const;
  return transform((row) => ({ pieces: row.strings.split(how).toSparse() }), { fields })({ strings }).pieces;
}
