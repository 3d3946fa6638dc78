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

const DTYPE_OF_ARRAY: Record<string, DType | undefined> = {
  Float32Array: 'float32', Float64Array: 'float64', Int8Array: 'int8', Int16Array: 'int16', Int32Array: 'int32',
  BigInt64Array: 'int64', Uint8Array: 'uint8', Uint8ClampedArray: 'uint8', Uint16Array: 'uint16',
};

/** `undefined` for an array such as `Uint32Array`, which has no dtype. */
export const dtypeOfArray = (array: TypedArray): DType | undefined => DTYPE_OF_ARRAY[array[Symbol.toStringTag]];

/** A whole buffer as each kind of array. Making a view for each copy would cost more than a small copy does. */
export class Views {
  readonly buffer: ArrayBuffer;
  readonly bytes: Uint8Array<ArrayBuffer>;
  readonly words: Int32Array<ArrayBuffer>;
  /** By dtype code. */
  readonly arrays: readonly TypedArray[];

  constructor(buffer: ArrayBuffer) {
    this.buffer = buffer;
    this.bytes = new Uint8Array(buffer);
    this.words = new Int32Array(buffer);
    this.arrays = ARRAYS.map((type) => new type(buffer, 0, buffer.byteLength / type.BYTES_PER_ELEMENT));
  }
}
