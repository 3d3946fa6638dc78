// Between the vectors' JSON (see vectors/README.md) and Millrace's values.

const ARRAYS = {
  float32: Float32Array, float64: Float64Array, int8: Int8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array,
  uint8: Uint8Array, uint16: Uint16Array, bool: Uint8Array,
};

export const bytesOf = (value) => (value instanceof Uint8Array ? value : typeof value === 'string' ? new TextEncoder().encode(value) : Uint8Array.fromBase64(value.b64));

/** The text of some bytes, or `undefined` if they are not UTF-8. */
export function textOf(value) {
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytesOf(value));
  } catch {
    return undefined;
  }
}

/** A string where it can be one. */
export const wordOf = (value) => textOf(value) ?? bytesOf(value);

/** Whether anything in a case's arguments is not UTF-8, so that its strings must all be `bytes`. */
export const isBinary = (value) => (value?.b64 === undefined ? typeof value === 'object' && Object.values(value ?? {}).some(isBinary) : textOf(value) === undefined);

export const dtypeFor = (dtype, binary) => (dtype === 'string' && binary ? 'bytes' : dtype);

export function tensorOf({ dtype, shape, values }, binary = isBinary(values)) {
  if (dtype === 'string') return { dtype: dtypeFor(dtype, binary), shape, data: values.map(binary ? bytesOf : textOf) };
  return { dtype, shape, data: ARRAYS[dtype].from(values, dtype === 'int64' ? BigInt : Number) };
}

export function scalarOf(tensor, binary) {
  const { data: [value] } = tensorOf(tensor, binary);
  return tensor.dtype === 'bool' ? Boolean(value) : value;
}

/** Components get the names c0, c1, ..., from `first`. */
export const named = (components, first = 0) => Object.fromEntries(components.map((component, i) => [`c${first + i}`, component]));

const canonicalBytes = (value) => textOf(value) ?? { hex: bytesOf(value).toHex() };

function canonicalValues(dtype, values) {
  if (dtype === 'string' || dtype === 'bytes') return { dtype: 'string', values: values.map(canonicalBytes) };
  return { dtype, values: Array.from(tensorOf({ dtype, values }).data, (value) => (Object.is(value, -0) ? '-0' : String(value))) };
}

/** One form for a result, whether it came from a vector or from Millrace. */
export function canonical(value) {
  if (value instanceof Uint8Array || value?.b64 !== undefined) return canonicalBytes(value);
  if (Array.isArray(value)) return value.map(canonical);
  if (typeof value !== 'object' || value === null) return value;
  if ('indices' in value && 'shape' in value) {
    const values = value.kind ? canonicalValues(value.dtype, value.values) : canonicalValues(value.values.dtype, value.values.values);
    return { shape: value.shape, indices: Array.from(value.indices).flat(), ...values };
  }
  if ('dtype' in value && 'shape' in value) return { shape: value.shape, ...canonicalValues(value.dtype, value.data ?? value.values) };
  return Object.fromEntries(Object.keys(value).sort().map((key) => [key, canonical(value[key])]));
}

/** An async iterable of `change(element)`. */
export async function* each(dataset, change) {
  for await (const element of dataset) yield change(element);
}

export function sparseOf({ indices, values, shape }, binary) {
  const { dtype, data } = tensorOf(values, binary);
  return { dtype, indices: indices.flat(), values: data, shape };
}
