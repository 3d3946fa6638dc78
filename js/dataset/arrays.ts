/** A dataset of columns that are already in memory. */

import type { AxisLabel, Type } from '../core/plan.js';
import { invalid, MillraceError, placed } from '../errors.js';
import { BLOCK_BYTES, type BlockSource, ignore } from '../io/blocks.js';
import { checkOptions, describe, isRecord } from '../options.js';
import { hashOfValues } from '../run/fingerprint.js';
import { isTypedArray } from '../tensor/dtype.js';
import { declaredFields, inferType, labelsOf } from '../tensor/fields.js';
import { flatten, product } from '../tensor/flatten.js';
import type { DeclaredAs, DTypeOf, FieldSpec, FormOf, TensorInput, Typed, TypedArray, ValueInput } from '../tensor/types.js';
import { type FieldTarget, ParcelWriter } from '../tensor/write.js';
import { fromSource } from './blueprint.js';
import { Dataset } from './dataset.js';

/** All the rows of one field. */
export type ColumnInput = TypedArray | TensorInput | readonly ValueInput[];

type FormOfRows<T> =
  T extends readonly (infer Item)[] ? FormOf<Item>
    : T extends { rowSplits: readonly [unknown] } ? 'varying'
      : T extends { rowSplits: unknown } ? 'ragged'
        : T extends { indices: unknown } ? 'sparse'
          : T extends { shape: readonly [number] } ? 'scalar' : T extends { shape: unknown } ? 'fixed' : 'scalar';

export type Inferred<C, F> = { -readonly [K in keyof C]: K extends keyof F ? DeclaredAs<F[K]> : Typed<DTypeOf<C[K]>, FormOfRows<C[K]>> };

interface Rows {
  length: number;
  slice(start: number, end: number): unknown;
}

const cut = (values: ArrayLike<unknown>, start: number, end: number): unknown =>
  (isTypedArray(values) ? values.subarray(start, end) : (values as unknown[]).slice(start, end));

function rowType(name: string, column: unknown): Type {
  const { dtype, kind, shape } = inferType(name, column);
  if (isRecord(column) && Array.isArray(column.shape)) return { dtype, kind, shape: column.shape.slice(1) as number[] };
  return { dtype, kind: kind === 'ragged' && shape?.length === 2 ? 'dense' : kind, shape: shape?.slice(1) ?? [] };
}

const rowLabels = (name: string, column: unknown): AxisLabel[] | null =>
  (Array.isArray(column) ? labelsOf(name, column[0]) : labelsOf(name, column)?.slice(1) ?? null);

function rowsOfTensor(tensor: TensorInput, field: FieldTarget): Rows {
  const { dtype, dims, index, values } = flatten({ ...tensor, axes: undefined }, field, true), [length = NaN, ...inner] = dims;
  const wrong = (): Error => invalid('the parts of the tensor do not agree in length');
  if ('rowSplits' in tensor) {
    if (index.some((splits, level) => splits[0] !== 0 || splits[splits.length - 1] !== ((dims[level + 1] ?? values.length + 1) - 1))) throw wrong();
    return {
      length: length - 1,
      slice(start, end) {
        const rowSplits = index.map((all) => {
          const splits = Int32Array.from(cut(all, start, end + 1) as ArrayLike<number>);
          [start, end] = [splits[0] ?? 0, splits.at(-1) ?? 0];
          return splits.map((split) => split - start);
        });
        return { dtype, rowSplits, data: cut(values, start, end) };
      },
    };
  }
  if (!('indices' in tensor)) {
    const size = product(inner);
    if (length * size !== values.length) throw wrong();
    return { length, slice: (start, end) => ({ dtype, shape: [end - start, ...inner], data: cut(values, start * size, end * size) }) };
  }
  const indices = Int32Array.from(index[0] ?? []), rank = dims.length, firsts = new Int32Array(length + 1).fill(values.length);
  if (indices.length !== values.length * rank) throw wrong();
  for (let value = 0, next = 0; value < values.length; value++) {
    const row = indices[value * rank] as number;
    if (row < next - 1 || row < 0 || row >= length) throw invalid('indices must be inside the shape, and in order of their rows');
    while (next <= row) firsts[next++] = value;
  }
  return {
    length,
    slice(start, end) {
      const [first = 0, last = 0] = [firsts[start], firsts[end]];
      const moved = indices.subarray(first * rank, last * rank).map((at, i) => (i % rank === 0 ? at - start : at));
      return { dtype, shape: [end - start, ...inner], indices: moved, values: cut(values, first, last) };
    },
  };
}

function rowsOf(column: unknown, field: FieldTarget): Rows {
  if (Array.isArray(column)) return { length: column.length, slice: (start, end) => cut(column, start, end) };
  if (isRecord(column)) return rowsOfTensor(column as TensorInput, field);
  if (!isTypedArray(column)) throw invalid(`expected an array or a tensor of rows, found ${describe(column)}`);
  const { dtype, dims } = flatten(column, field, true);
  return rowsOfTensor({ dtype, shape: dims, data: column }, field);
}

/** Writes pieces of about a block, starting small because the size of a row is not known. */
function piecesOf(fields: readonly FieldTarget[], columns: readonly Rows[], length: number): BlockSource {
  const writer = new ParcelWriter(fields);
  let at = 0, step = 1;
  function write(rows: number): Uint8Array {
    try {
      writer.setColumns(Object.fromEntries(fields.map(({ name }, i) => [name, columns[i]?.slice(at, at + rows)])));
    } catch (error) {
      // Halving finds the bad row, and lets those before it through.
      if (rows > 1) return write(rows >> 1);
      throw error instanceof MillraceError ? placed(error, { record: at }) : error;
    }
    at += rows;
    step = Math.ceil(rows * Math.min(64, BLOCK_BYTES / writer.byteLength));
    return writer.finish();
  }
  return { read: () => Promise.resolve(at < length ? write(Math.min(step, length - at)) : undefined), close: ignore, about: () => ({ size: length }) };
}

/**
 * A row for each index along the first axis of every column. The columns are not copied, so leave them unchanged.
 * Plain numbers are `float32`, unless `fields` says otherwise.
 * @example fromArrays({ image: { dtype: 'uint8', shape: [60000, 28, 28], data }, label: labels })
 */
export function fromArrays<const C extends Record<string, ColumnInput>, const F extends { [K in keyof C]?: FieldSpec } = Record<never, never>>(
  columns: C,
  options?: { fields?: F },
): Dataset<Inferred<C, F>>;
export function fromArrays(columns: unknown, options: { fields?: Record<string, FieldSpec> } = {}): unknown {
  checkOptions('fromArrays', options, ['fields']);
  if (!isRecord(columns)) throw invalid(`fromArrays: expected an object of columns, found ${describe(columns)}`);
  checkOptions('fromArrays: fields', options.fields ?? {}, Object.keys(columns));
  const declared = declaredFields(options.fields ?? {});
  const fields = Object.entries(columns).map(([name, column]): FieldTarget =>
    declared.find((field) => field.name === name) ?? { name, type: rowType(name, column), axes: rowLabels(name, column), inferred: true });
  let length: number | undefined;
  const rows = fields.map((field) => {
    try {
      const own = rowsOf(columns[field.name], field);
      length ??= own.length;
      if (own.length !== length) throw invalid(`expected ${length} rows as in "${fields[0]?.name}", found ${own.length}`);
      return own;
    } catch (error) {
      throw error instanceof MillraceError ? placed(error, { source: 'fromArrays', field: field.name }) : error;
    }
  });
  const open = (): BlockSource => piecesOf(fields, rows, length ?? 0);
  return new Dataset(fromSource({ parcels: fields }, [{ name: 'fromArrays', unit: 'record', open, identity: () => hashOfValues(columns) }]));
}
