/** Declared columns, alike for CSV, JSON and tf.Example. */

import type { ColumnSpec } from '../core/plan.js';
import { invalid } from '../errors.js';
import { checkOptions, describe, integer, isRecord } from '../options.js';
import { isTypedArray } from '../tensor/dtype.js';
import { declaredFields } from '../tensor/fields.js';
import { toScalar } from '../tensor/scalar.js';
import type { DeclaredAs, Dim, DType, FieldSpec, Typed, ValueInput } from '../tensor/types.js';

/** One column: its type, where it is in the file, and what stands for a missing value. */
export interface ColumnOptions {
  dtype: DType;
  /** For lists in JSON and tf.Example. `null` is a size that varies; if an inner one does, the field is ragged. */
  shape?: readonly Dim[];
  /** What stands for a missing value. Without it, one is an error. */
  default?: ValueInput;
  /**
   * Its name in the file, if that differs. In CSV it may be a position from 0, and in JSON a path: `'a.b'` or `['a', 'b']`.
   * In a tar shard it is an extension, or a list of them with the preferred first.
   */
  from?: string | number | readonly string[];
  /** Texts that count as missing, such as `'NA'`. */
  nullValues?: readonly string[];
}

/** The columns to read, by the names that their fields get. */
export type Columns = Record<string, DType | ColumnOptions>;

type ColumnAs<T> = T extends { dtype: infer D extends DType; shape: readonly [Dim, ...infer Inner] }
  ? (null extends Inner[number] ? Typed<D, 'ragged'> : DeclaredAs<T>) : DeclaredAs<T>;

export type ColumnsOf<C> = { -readonly [K in keyof C]: ColumnAs<C[K]> };

/** The features to read from each tf.Example. */
export interface ExampleOptions<F extends Columns = Columns, Q extends Columns = Columns> {
  /** An Example's features, or a SequenceExample's context. */
  features?: F;
  /** A SequenceExample's feature lists. Each shape starts with the steps, as in `[null]`. */
  sequences?: Q;
}

/** In lower case and without a leading dot. As in the webdataset library, `;` separates alternatives. */
export function extensionsOf(what: string, given: unknown, field?: string): string[] {
  const all: unknown[] = [given].flat();
  if (all.length === 0 || !all.every((one) => typeof one === 'string')) throw invalid(`${what} must be an extension or a list of them, found ${describe(given)}`, { field });
  return all.flatMap((one) => one.split(';')).map((one) => one.trim().replace(/^\./, '').replace(/[A-Z]/g, (letter) => letter.toLowerCase()));
}

type Syntax = 'csv' | 'json' | 'example' | 'sequence' | 'tar';

function pathOf(name: string, from: unknown, syntax: Syntax): string[] {
  if (syntax === 'tar') return extensionsOf('`from`', from ?? name, name);
  if (from === undefined || (typeof from === 'number' && syntax === 'csv')) return [name];
  if (typeof from === 'string') return syntax === 'json' ? from.split('.') : [from];
  if (syntax === 'json' && Array.isArray(from)) return from.map(String);
  throw invalid(`\`from\` must be a name, found ${describe(from)}`, { field: name });
}

const valuesOf = (value: unknown, dtype: DType): unknown[] =>
  (Array.isArray(value) ? value.flat(Infinity) : isTypedArray(value) && dtype !== 'bytes' ? [...value] : [value]);

export function columnSpecs(columns: Columns, syntax: Syntax): ColumnSpec[] {
  if (!isRecord(columns)) throw invalid(`expected columns, as in { age: 'float32' }, found ${describe(columns)}`);
  return Object.entries(columns).flatMap(([name, given]) => {
    const column: ColumnOptions = typeof given === 'string' ? { dtype: given } : given;
    checkOptions(`column "${name}"`, column, ['dtype', 'shape', 'default', 'from', 'nullValues']);
    const { dtype, shape = syntax === 'sequence' ? [null] : [], from, nullValues = [] } = column;
    if (!Array.isArray(nullValues) || nullValues.some((one) => typeof one !== 'string')) throw invalid('nullValues must be an array of strings', { field: name });
    const spec: FieldSpec = { dtype, shape, kind: Array.isArray(shape) && shape.includes(null, 1) ? 'ragged' : 'dense' };
    return declaredFields({ [name]: spec }).map((field): ColumnSpec => ({
      field,
      from: pathOf(name, from, syntax),
      index: typeof from === 'number' ? integer(`\`from\` of "${name}"`, from, 0, 2 ** 20) : null,
      default: column.default === undefined ? null : valuesOf(column.default, dtype).map((one) => toScalar(`the default of "${name}"`, one)),
      nullValues: nullValues as string[],
      sequence: syntax === 'sequence',
    }));
  });
}

export const exampleSpecs = ({ features = {}, sequences = {} }: ExampleOptions): ColumnSpec[] =>
  [...columnSpecs(features, 'example'), ...columnSpecs(sequences, 'sequence')];
