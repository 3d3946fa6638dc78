/** Checks of what users pass, so that a slip is an error where it was made. */

import { invalid } from './errors.js';

export function describe(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function') return 'a function';
  if (typeof value !== 'object' || value === null) return String(value);
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  return `${/^[AEIO]/.test(kind) ? 'an' : 'a'} ${kind}`;
}

export const MAX_INT32 = 2 ** 31 - 1;

export function integer(name: string, value: unknown, min: number, max = MAX_INT32): number {
  if (typeof value === 'number' && Number.isInteger(value) && value >= min && value <= max) return value;
  throw invalid(`${name} must be an integer from ${min} to ${max}, found ${describe(value)}`);
}

export const count = (name: string, value: unknown): number => integer(name, value, 0, Number.MAX_SAFE_INTEGER);

export function oneOf<T>(name: string, value: T, allowed: readonly T[]): T {
  if (allowed.includes(value)) return value;
  throw invalid(`${name} must be one of ${allowed.join(', ')}, found ${describe(value)}`);
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  Object.prototype.toString.call(value) === '[object Object]';

/** Refuses an option that `operation` does not have: a misspelt one would otherwise do nothing. */
export function checkOptions(operation: string, options: unknown, known: readonly string[]): void {
  if (!isRecord(options)) throw invalid(`${operation}: expected an object of options, found ${describe(options)}`);
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown !== undefined) throw invalid(`${operation}: there is no option "${unknown}"; the options are ${known.join(', ')}`);
}

export const seedOf = (seed: unknown): number | null => (seed === undefined ? null : count('seed', seed));
