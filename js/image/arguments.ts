/** Checks of the arguments that several image operations share. */

import { type Expr, internals, random } from '../index.js';
import { expression, type Size } from './chain.js';

/** The longest side that an operation may be asked for. */
export const MAX_SIDE = 1 << 20;

/** Where a random choice comes from. */
export interface DrawOptions {
  /**
   * A number for each row that decides the outcome, such as `random.uniform()`. Give an image and its mask the same one,
   * and they are treated alike. By default the operation makes a draw of its own.
   */
  draw?: Expr<'float32' | 'int32', 'scalar'>;
  /** Seeds the operation's own draw. */
  seed?: number;
}

export function drawOf(name: string, { draw, seed }: DrawOptions): Expr {
  if (draw === undefined) return random.integer(0, 2 ** 31 - 1, seed === undefined ? {} : { seed });
  if (seed !== undefined) throw internals.invalid(`${name}: give \`draw\` or \`seed\`, not both; a draw takes its own seed`);
  return expression(`${name}: draw`, draw);
}

export function sizeOf(name: string, size: unknown): Size {
  if (!Array.isArray(size) || size.length !== 2) throw internals.invalid(`${name}: the size must be [height, width], found ${internals.describe(size)}`);
  return [internals.integer(`${name}: the height`, size[0], 1, MAX_SIDE), internals.integer(`${name}: the width`, size[1], 1, MAX_SIDE)];
}

/** `what` says in words which numbers `holds` accepts. */
export function numberOf(name: string, value: unknown, what: string, holds: (value: number) => boolean = () => true): number {
  if (typeof value === 'number' && Number.isFinite(Math.fround(value)) && holds(value)) return value;
  throw internals.invalid(`${name} must be ${what}, found ${internals.describe(value)}`);
}

export const positive = (name: string, value: unknown): number => numberOf(name, value, 'a number above 0', (number) => Math.fround(number) > 0);

export const share = (name: string, value: unknown): number => numberOf(name, value, 'above 0 and at most 1', (number) => number > 0 && number <= 1);

export const flag = (name: string, value: boolean): boolean => internals.oneOf(name, value, [true, false]);
