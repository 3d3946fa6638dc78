/** The types of fields, from a declaration or from a first value. */

import type { AxisLabel, Field, Type } from '../core/plan.js';
import { invalid, MillraceError, placed } from '../errors.js';
import { checkOptions, describe, integer, isRecord, oneOf } from '../options.js';
import { toLabels } from './axes.js';
import { DTYPES, dtypeOfArray, isTypedArray, KINDS } from './dtype.js';
import { kindOf } from './flatten.js';
import type { DenseTensor, DType, FieldSpec, TensorInput } from './types.js';

function declaredType(name: string, spec: FieldSpec): Type {
  const full = typeof spec === 'string' ? { dtype: spec } : spec;
  checkOptions(`field "${name}"`, full, ['dtype', 'shape', 'kind', 'axes']);
  const { dtype, kind = 'dense', shape = kind === 'dense' ? [] : kind === 'ragged' ? [null, null] : [null] } = full;
  if (shape !== null && !Array.isArray(shape)) throw invalid(`shape must be an array, found ${describe(shape)}`, { field: name });
  return {
    dtype: oneOf(`the dtype of "${name}"`, dtype, DTYPES),
    kind: oneOf(`the kind of "${name}"`, kind, KINDS),
    shape: shape?.map((size) => (size === null ? null : integer(`a size in the shape of "${name}"`, size, 0))) ?? null,
  };
}

export function declaredFields(specs: Record<string, FieldSpec>): Field[] {
  if (!isRecord(specs)) throw invalid(`fields must be an object, found ${describe(specs)}`);
  return Object.entries(specs).map(([name, spec]) => {
    const type = declaredType(name, spec);
    return { name, type, axes: typeof spec !== 'string' && spec.axes ? inField(name, () => toLabels(spec.axes ?? [], type.shape)) : null };
  });
}

export function inField<T>(field: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw error instanceof MillraceError ? placed(error, { field }) : error;
  }
}

/** The labels that a value carries, if it is a tensor with any. */
export function labelsOf(field: string, value: unknown): AxisLabel[] | null {
  const { axes, shape } = (isRecord(value) ? value : {}) as Partial<DenseTensor>;
  return axes ? inField(field, () => toLabels(axes, shape ?? axes.map(() => null))) : null;
}

const PLAIN: Record<string, DType | undefined> = { number: 'float32', bigint: 'int64', boolean: 'bool', string: 'string' };

/** The type of values like this one. Every size may vary, as one value cannot show that it does not. */
export function inferType(field: string, value: unknown): Type {
  const varying = (dtype: DType, rank: number, kind: Type['kind'] = 'dense'): Type => ({ dtype, kind, shape: Array<null>(rank).fill(null) });
  const dtype = PLAIN[typeof value] ?? (isTypedArray(value) ? dtypeOfArray(value) : undefined);
  if (dtype) return varying(dtype, isTypedArray(value) ? 1 : 0);
  if (Array.isArray(value) && value.length > 0) {
    const item = inferType(field, value.find((item) => !Array.isArray(item) || item.length > 0) ?? value[0]);
    return { ...item, shape: [null, ...item.shape ?? []] };
  }
  if (isRecord(value) && DTYPES.includes(value.dtype as DType)) {
    const tensor = value as TensorInput;
    return varying(tensor.dtype, 'rowSplits' in tensor ? tensor.rowSplits.length + 1 : tensor.shape.length, kindOf(tensor));
  }
  throw invalid(`the dtype of ${Array.isArray(value) ? 'an empty array' : describe(value)} is not clear; declare it in \`fields\``, { field });
}
