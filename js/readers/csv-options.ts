/** The options that settle a CSV dialect. */

import type { CsvOptions as Settled } from '../core/plan.js';
import { invalid } from '../errors.js';
import { describe, integer, oneOf } from '../options.js';

export interface CsvSyntax {
  /** One ASCII character. By default a file's head decides. */
  delimiter?: string;
  /** The default is `"`. With `null`, quotes are ordinary text. */
  quote?: string | null;
  decimal?: '.' | ',';
  /** What separates groups of digits, if anything does. */
  thousands?: string;
  /** Whether spaces around unquoted text are dropped. */
  trim?: boolean;
}

export interface CsvLayout extends CsvSyntax {
  /** Set to `false` if no line names the columns. They then go by position. */
  header?: boolean;
  /** The count of lines above the header. By default the header is searched for. */
  skipLines?: number;
  /** Read a last row that looks like one of totals as data. By default it is an error. */
  keepTotals?: boolean;
}

export const SYNTAX_OPTIONS = ['delimiter', 'quote', 'decimal', 'thousands', 'trim'];
export const LAYOUT_OPTIONS = [...SYNTAX_OPTIONS, 'header', 'skipLines', 'keepTotals'];

function byteOf(name: string, value: unknown): number | null {
  if (value === undefined || value === null) return null;
  if (typeof value === 'string' && value.length === 1 && value < '\x80' && !'\r\n'.includes(value)) return value.charCodeAt(0);
  throw invalid(`${name} must be one ASCII character other than a line break, found ${describe(value)}`);
}

export function csvOptionsOf(options: CsvLayout): Settled {
  const { delimiter, quote = '"', decimal, thousands, trim = true, header = true, skipLines, keepTotals = false } = options;
  return {
    delimiter: byteOf('delimiter', delimiter),
    quote: byteOf('quote', quote),
    decimal: decimal === undefined ? null : oneOf('decimal', decimal, ['.', ',']).charCodeAt(0),
    thousands: byteOf('thousands', thousands),
    header: oneOf('header', header, [true, false]),
    skipLines: skipLines === undefined ? null : integer('skipLines', skipLines, 0),
    keepsTotals: oneOf('keepTotals', keepTotals, [true, false]),
    trim: oneOf('trim', trim, [true, false]),
  };
}
