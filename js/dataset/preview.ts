/** Elements as plain values that a console shows well. */

import type { Element, Tensor } from '../tensor/types.js';

const SHOWN = 8;

function show(value: unknown): string {
  if (value instanceof Uint8Array) return `<${value.length} bytes>`;
  return typeof value === 'string' ? JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value) : String(typeof value === 'number' ? Number(value.toPrecision(7)) : value);
}

/** A scalar is itself. Anything else is its dtype, its shape and its first values. */
function brief(tensor: Tensor): unknown {
  const values: ArrayLike<unknown> = tensor.kind === 'sparse' ? tensor.values : tensor.data;
  if (tensor.kind === 'dense' && tensor.shape.length === 0) {
    if (tensor.dtype === 'float32') return Number(show(values[0]));
    return tensor.dtype === 'bool' ? Boolean(values[0]) : tensor.dtype === 'bytes' ? show(values[0]) : values[0];
  }
  const shape = tensor.kind === 'ragged' ? [(tensor.rowSplits[0]?.length ?? 1) - 1, ...tensor.rowSplits.map(() => 'null')] : tensor.shape;
  const first = Array.from({ length: Math.min(SHOWN, values.length) }, (_, at) => (tensor.dtype.includes('int') ? String(values[at]) : show(values[at])));
  return `${tensor.kind === 'dense' ? '' : `${tensor.kind} `}${tensor.dtype} [${shape.join(', ')}]: ${first.join(', ')}${values.length > SHOWN ? ', …' : ''}`;
}

export const briefly = (element: Element): Record<string, unknown> => Object.fromEntries(Object.entries(element).map(([name, tensor]) => [name, brief(tensor)]));
