import type { Scalar } from '../core/plan.js';
import { invalid } from '../errors.js';
import { describe } from '../options.js';

/** A constant of the user's, as a plan holds it. */
export function toScalar(what: string, value: unknown): Scalar {
  if (typeof value === 'number') return { number: value };
  if (typeof value === 'string') return { string: value };
  if (typeof value === 'boolean') return { boolean: value };
  if (typeof value === 'bigint' && BigInt.asIntN(64, value) === value) return { bigint: value };
  if (value instanceof Uint8Array) return { bytes: [...value] };
  throw invalid(`${what} must be one number, string or boolean, found ${describe(value)}`);
}
