/** Turns the arguments of expression methods into what a plan holds. */

import type { SplitBy, Splitting } from '../core/plan.js';
import { invalid } from '../errors.js';
import { checkOptions, describe, integer, MAX_INT32, oneOf } from '../options.js';
import type { Dim } from '../tensor/types.js';

/** With none of `separator`, `anyOf` and `into`, strings split at runs of ASCII whitespace. */
export interface SplitOptions {
  /** Split at this whole string. */
  separator?: string;
  /** Split at each of these characters. */
  anyOf?: string;
  into?: 'characters' | 'bytes';
  /** Leave out empty pieces. The default is true, except with `separator`. */
  skipEmpty?: boolean;
  /** After this many splits, the rest of the string is the last piece. */
  maxSplit?: number;
}

/** Which axis of a row to work along. */
export interface AxisOptions {
  /** An axis of one row, where -1 is the last. */
  axis?: number;
}

export function text(what: string, value: unknown): string {
  if (typeof value === 'string') return value;
  throw invalid(`${what} must be a string, found ${describe(value)}`);
}

export const signed = (what: string, value: unknown): number => integer(what, value, -MAX_INT32);

export function splittingOf(how: string | SplitOptions = {}): Splitting {
  const options = typeof how === 'string' ? { separator: how } : how;
  checkOptions('split', options, ['separator', 'anyOf', 'into', 'skipEmpty', 'maxSplit']);
  const { separator, anyOf, into, skipEmpty = separator === undefined, maxSplit } = options, ways: SplitBy[] = [];
  if (separator !== undefined) ways.push(separator === '' ? 'characters' : { separator: text('split: separator', separator) });
  if (anyOf !== undefined) ways.push({ anyOf: text('split: anyOf', anyOf) });
  if (into !== undefined) ways.push(oneOf('split: into', into, ['characters', 'bytes']));
  if (ways.length > 1) throw invalid('split: give only one of separator, anyOf and into');
  return { by: ways[0] ?? 'whitespace', skipEmpty, maxSplit: maxSplit === undefined || maxSplit === -1 ? null : integer('split: maxSplit', maxSplit, 0) };
}

export function axisOf<T>(operation: string, options: AxisOptions, otherwise: T): number | T {
  checkOptions(operation, options, ['axis']);
  return options.axis === undefined ? otherwise : signed(`${operation}: axis`, options.axis);
}

/** -1 is another way to write `null`. */
export function dimsOf(operation: string, shape: unknown): Dim[] {
  if (!Array.isArray(shape)) throw invalid(`${operation}: the shape must be an array, found ${describe(shape)}`);
  return shape.map((size) => (size === null || size === -1 ? null : integer(`${operation}: a size`, size, 0)));
}
