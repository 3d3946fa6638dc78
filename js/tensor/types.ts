/** Tensors as users see them, and the types that follow a field through a pipeline. */

import type { DType } from '../core/plan.js';

export type { DType };
export type TextDType = 'string' | 'bytes';
export type NumericDType = Exclude<DType, TextDType | 'bool'>;

/** The array that holds each dtype's values. A `bool` is 0 or 1. */
export interface DataOf {
  float32: Float32Array<ArrayBuffer>;
  float64: Float64Array<ArrayBuffer>;
  int8: Int8Array<ArrayBuffer>;
  int16: Int16Array<ArrayBuffer>;
  int32: Int32Array<ArrayBuffer>;
  int64: BigInt64Array<ArrayBuffer>;
  uint8: Uint8Array<ArrayBuffer>;
  uint16: Uint16Array<ArrayBuffer>;
  bool: Uint8Array<ArrayBuffer>;
  string: string[];
  bytes: Uint8Array<ArrayBuffer>[];
}

/** One value of a dtype, as a program writes it. */
export type ScalarOf<D extends DType> =
  D extends 'string' ? string : D extends 'bytes' ? Uint8Array | string : D extends 'bool' ? boolean : D extends 'int64' ? bigint | number : number;

/** The size of an axis, or `null` where it varies. */
export type Dim = number | null;

/** Names an axis, and perhaps each index along it. */
export interface AxisLabel {
  readonly name: string;
  readonly ticks?: readonly (string | number)[];
}

interface Labelled {
  /** A label for each axis, if the field has them. */
  axes?: readonly AxisLabel[];
}

/** Values in row-major order. A scalar has the shape `[]`. */
export interface DenseTensor<D extends DType = DType> extends Labelled {
  kind: 'dense';
  dtype: D;
  /** `[]` for a scalar. */
  shape: number[];
  /** Row-major, on its own buffer. */
  data: DataOf[D];
}

/** Nested lists of any lengths, as flat values and where each list starts. */
export interface RaggedTensor<D extends DType = DType> extends Labelled {
  kind: 'ragged';
  dtype: D;
  data: DataOf[D];
  /** One array for each level, outermost first. Row `i` of a level is `splits[i]` up to `splits[i + 1]` of the next. */
  rowSplits: Int32Array<ArrayBuffer>[];
}

/** Only the values that are present, each with its index. */
export interface SparseTensor<D extends DType = DType> extends Labelled {
  kind: 'sparse';
  dtype: D;
  /** `shape.length` numbers for each value, flat. */
  indices: Int32Array<ArrayBuffer>;
  values: DataOf[D];
  shape: number[];
}

/** One field of an element. Its `kind` tells which. */
export type Tensor<D extends DType = DType> = DenseTensor<D> | RaggedTensor<D> | SparseTensor<D>;

/** As much of a field's shape as decides its kind later on. `fixed` and `varying` are dense. */
export type Form = 'scalar' | 'fixed' | 'varying' | 'ragged' | 'sparse';

/** What the compiler knows of a field. */
export interface Typed<D extends DType = DType, F extends Form = Form> {
  dtype: D;
  form: F;
}

/** The dtype and form of each of an element's fields, for the compiler. */
export type Fields = Record<string, Typed>;

interface TensorOfForm<D extends DType> {
  scalar: DenseTensor<D>;
  fixed: DenseTensor<D>;
  varying: DenseTensor<D>;
  ragged: RaggedTensor<D>;
  sparse: SparseTensor<D>;
}

/** One element of a dataset or queue: a tensor for each field. */
export type Element<S extends Fields = Fields> = { [K in keyof S]: TensorOfForm<S[K]['dtype']>[S[K]['form']] };

export type TypedArray =
  Float32Array | Float64Array | Int8Array | Int16Array | Int32Array | BigInt64Array | Uint8Array | Uint8ClampedArray | Uint16Array;

type Plain = number | bigint | boolean | string;
type Values = TypedArray | readonly (Plain | Uint8Array)[];

/** A tensor on the way in, where `kind` may be left out. */
export type TensorInput = { axes?: readonly (string | AxisLabel)[] } & (
  | { kind?: 'dense'; dtype: DType; shape: readonly number[]; data: Values }
  | { kind?: 'ragged'; dtype: DType; data: Values; rowSplits: readonly ArrayLike<number>[] }
  | { kind?: 'sparse'; dtype: DType; indices: ArrayLike<number>; values: Values; shape: readonly number[] });

/** What may be given for a field: a tensor, a typed array, a scalar, or nested arrays of those. */
export type ValueInput = Plain | TypedArray | TensorInput | readonly ValueInput[];

/** Declares a field. A bare dtype is a scalar; `null` in a shape is a size that varies. */
export type FieldSpec = DType | { dtype: DType; shape?: readonly Dim[] | null; kind?: 'dense' | 'ragged' | 'sparse'; axes?: readonly (string | AxisLabel)[] };

type FormOfSpec<T> =
  T extends { kind: infer K extends 'ragged' | 'sparse' } ? K
    : T extends { shape: readonly [] } ? 'scalar'
      : T extends { shape: readonly number[] } ? 'fixed'
        : T extends { shape: unknown } ? 'varying' : 'scalar';

export type DeclaredAs<T> = Typed<T extends { dtype: infer D extends DType } ? D : T extends DType ? T : never, FormOfSpec<T>>;

export type Declared<T extends Record<string, FieldSpec>> = { -readonly [K in keyof T]: DeclaredAs<T[K]> };

type DTypeOfArray<T> = { [D in NumericDType]: T extends { [Symbol.toStringTag]: DataOf[D][typeof Symbol.toStringTag] } ? D : never }[NumericDType];

/** The dtype that a value gets when no field is declared. */
export type DTypeOf<T, Depth extends unknown[] = []> =
  T extends number ? 'float32' : T extends bigint ? 'int64' : T extends boolean ? 'bool' : T extends string ? 'string'
    : T extends { dtype: infer D extends DType } ? D
      : T extends Uint8ClampedArray ? 'uint8'
        : T extends readonly (infer Item)[] ? (Depth['length'] extends 8 ? DType : DTypeOf<Item, [...Depth, unknown]>) : DTypeOfArray<T>;

/** The form of one element's value. */
export type FormOf<T> = T extends Plain ? 'scalar' : T extends { rowSplits: unknown } ? 'ragged' : T extends { indices: unknown } ? 'sparse' : 'varying';
