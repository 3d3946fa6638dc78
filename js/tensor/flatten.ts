/** Brings whatever a user gives for a field to flat values and a shape. Rust then checks that against the field. */

import { textEncoder } from '../core/instance.js';
import type { AxisLabel, Kind, Type } from '../core/plan.js';
import { invalid } from '../errors.js';
import { describe, integer, isRecord, oneOf } from '../options.js';
import { checkLabels, toLabels } from './axes.js';
import { ARRAYS, DTYPES, dtypeOfArray, isTypedArray } from './dtype.js';
import type { DType, TensorInput, TypedArray } from './types.js';

/** The parts of `src/wire/tensor.rs`. */
export interface Flat {
  kind: Kind;
  dtype: DType;
  dims: readonly number[];
  index: readonly ArrayLike<number>[];
  values: TypedArray | readonly string[] | readonly Uint8Array[];
}

export interface Target {
  type: Type;
  axes?: AxisLabel[] | null;
  /** Nobody chose the dtype, so a plain integer must not be rounded to fit it. */
  inferred?: boolean;
}

const NO_INDEX: Flat['index'] = [];
const MAX_RANK = 32;

export const kindOf = (tensor: TensorInput): Kind => ('rowSplits' in tensor ? 'ragged' : 'indices' in tensor ? 'sparse' : 'dense');

export const product = (sizes: readonly (number | null)[]): number => sizes.reduce<number>((total, size) => total * (size ?? NaN), 1);

function convert(items: ArrayLike<unknown>, dtype: DType, inferred = false): Flat['values'] {
  const wrong = (item: unknown): Error => invalid(`expected a value of dtype ${dtype}, found ${describe(item)}`);
  const type = ARRAYS[DTYPES.indexOf(dtype)];
  if (!type) {
    if (dtype === 'string' && Array.isArray(items) && items.findIndex((item) => typeof item !== 'string') < 0) return items as string[];
    return Array.from(items, (item) => {
      if (typeof item === 'string') return dtype === 'string' ? item : textEncoder().encode(item);
      if (dtype === 'bytes' && item instanceof Uint8Array) return item;
      throw wrong(item);
    }) as string[] | Uint8Array[];
  }
  const out = new type(items.length);
  for (let i = 0; i < items.length; i++) {
    const item = items[i];
    const value = dtype === 'int64' && Number.isSafeInteger(item) ? BigInt(item as number) : item;
    if (typeof value !== (dtype === 'int64' ? 'bigint' : dtype === 'bool' ? 'boolean' : 'number')) throw wrong(item);
    out[i] = value as never;
    if (out[i] === value || dtype === 'bool') continue;
    if (!dtype.startsWith('float')) throw wrong(item);
    if (inferred && Number.isInteger(value)) throw invalid(`float32 would round ${describe(item)}; declare a dtype in \`fields\``);
  }
  return out;
}

function arrayDType(array: TypedArray, wanted: DType): DType {
  const dtype = dtypeOfArray(array);
  if (!dtype) throw invalid(`${describe(array)} has no dtype; expected ${wanted}`);
  return dtype === 'uint8' && wanted === 'bool' ? wanted : dtype;
}

/** The `data` or `values` of a tensor. */
function tensorValues(values: unknown, dtype: DType): Flat['values'] {
  if (Array.isArray(values)) return convert(values, dtype);
  if (isTypedArray(values) && arrayDType(values, dtype) === dtype) return values;
  throw invalid(`a tensor of dtype ${dtype} cannot have ${describe(values)} as its values`);
}

function indexArray(name: string, numbers: unknown): ArrayLike<number> {
  if (numbers instanceof Int32Array) return numbers;
  if (Array.isArray(numbers) || isTypedArray(numbers)) return Array.from(numbers as ArrayLike<unknown>, (item) => integer(`each of ${name}`, item, 0));
  throw invalid(`${name} must be an array of integers, found ${describe(numbers)}`);
}

function flattenTensor(tensor: TensorInput): Flat {
  const dtype = oneOf("a tensor's dtype", tensor.dtype, DTYPES), kind = kindOf(tensor);
  if ('rowSplits' in tensor) {
    const index = Array.from(tensor.rowSplits, (splits) => indexArray('rowSplits', splits));
    return { kind, dtype, dims: index.map((splits) => splits.length), index, values: tensorValues(tensor.data, dtype) };
  }
  const dims = Array.from(indexArray('shape', tensor.shape));
  if ('indices' in tensor) return { kind, dtype, dims, index: [indexArray('indices', tensor.indices)], values: tensorValues(tensor.values, dtype) };
  return { kind, dtype, dims, index: NO_INDEX, values: tensorValues(tensor.data, dtype) };
}

/** Nested arrays, one level at a time. */
function flattenArrays(array: readonly unknown[], { type, inferred }: Target, rank: number | undefined): Flat {
  const isList = (item: unknown): item is ArrayLike<unknown> => Array.isArray(item) || (isTypedArray(item) && type.dtype !== 'bytes');
  const dims = [array.length], index: number[][] = [];
  let items = array;
  while (dims.length <= MAX_RANK && (items.length > 0 ? items.every(isList) : dims.length < (rank ?? 0))) {
    const lists = items as ArrayLike<unknown>[], splits = [0], next: unknown[] = [];
    for (const list of lists) {
      for (let i = 0; i < list.length; i++) next.push(list[i]);
      splits.push(next.length);
    }
    const size = lists[0]?.length ?? type.shape?.at(dims.length - (rank ?? 0)) ?? 0;
    if (type.kind !== 'ragged' && lists.some((list) => list.length !== size)) {
      throw invalid("the nested arrays differ in length; declare the field with `kind: 'ragged'`");
    }
    dims.push(size);
    index.push(splits);
    items = next;
  }
  const values = convert(items, type.dtype, inferred);
  if (type.kind !== 'ragged') return { kind: 'dense', dtype: type.dtype, dims, index: NO_INDEX, values };
  return { kind: 'ragged', dtype: type.dtype, dims: index.map((splits) => splits.length), index, values };
}

/** With `stacked`, the value holds many rows along its first axis. */
export function flatten(value: unknown, target: Target, stacked: boolean): Flat {
  const { dtype, shape } = target.type;
  let flat: Flat;
  if (isTypedArray(value) && dtype !== 'bytes') {
    // A flat array takes the field's shape where that is unambiguous.
    const size = shape ? product(shape) : NaN, rows = value.length / size;
    const dims = shape && (stacked ? Number.isInteger(rows) : value.length === size) ? [...stacked ? [rows] : [], ...shape as number[]] : [value.length];
    flat = { kind: 'dense', dtype: arrayDType(value, dtype), dims, index: NO_INDEX, values: value };
  } else if (Array.isArray(value)) {
    flat = flattenArrays(value, target, shape ? shape.length + Number(stacked) : undefined);
  } else if (isRecord(value) && 'dtype' in value) {
    flat = flattenTensor(value as TensorInput);
    const { axes } = value as TensorInput;
    if (axes) checkLabels(toLabels(axes, flat.kind === 'ragged' ? axes.map(() => null) : flat.dims), target.axes, stacked);
  } else {
    flat = { kind: 'dense', dtype, dims: [], index: NO_INDEX, values: convert([value], dtype, target.inferred) };
  }
  if (flat.dims.length > MAX_RANK) throw invalid(`a tensor may have at most ${MAX_RANK} axes`);
  return flat;
}
