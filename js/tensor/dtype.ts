/** The dtypes and kinds, in the order of their codes in parcels (`src/column/types.rs`). */

import type { Kind } from '../core/plan.js';
import type { DType, TypedArray } from './types.js';

export const DTYPES: readonly DType[] = ['float32', 'float64', 'int8', 'int16', 'int32', 'int64', 'uint8', 'uint16', 'bool', 'string', 'bytes'];
export const KINDS: readonly Kind[] = ['dense', 'ragged', 'sparse'];

export interface ArrayClass {
  readonly BYTES_PER_ELEMENT: number;
  new (length: number): TypedArray;
  new (values: TypedArray): TypedArray;
  new (buffer: ArrayBuffer, byteOffset: number, length: number): TypedArray;
}

/** By dtype code. Text has none. */
export const ARRAYS = [Float32Array, Float64Array, Int8Array, Int16Array, Int32Array, BigInt64Array, Uint8Array, Uint16Array, Uint8Array] as readonly ArrayClass[];

export const isTypedArray = (value: unknown): value is TypedArray => ArrayBuffer.isView(value) && 'length' in value;

/** `undefined` for an array such as `Uint32Array`, which has no dtype. */
export function dtypeOfArray(array: TypedArray): DType | undefined {
  const name = array[Symbol.toStringTag];
  return name === 'Uint8ClampedArray' ? 'uint8' : DTYPES[ARRAYS.findIndex((type) => (type as unknown as () => void).name === name)];
}
