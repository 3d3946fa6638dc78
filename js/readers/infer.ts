/** Proposes `columns` from the head of a file. */

import { probeCsv } from '../core/generated/millrace.js';
import { invalid } from '../errors.js';
import { type Source, TEXT_OPTIONS, type TextOptions, toInputs } from '../io/source.js';
import { checkOptions, isRecord, MAX_INT32 } from '../options.js';
import type { DType } from '../tensor/types.js';
import type { ColumnOptions, Columns } from './columns.js';
import { type CsvLayout, csvOptionsOf, LAYOUT_OPTIONS } from './csv-options.js';
import { type Head, lookAtHead } from './head.js';
import { named } from './text.js';

const simplest = (column: ColumnOptions): DType | ColumnOptions => (Object.keys(column).length === 1 ? column.dtype : column);

function dtypeOf(values: readonly unknown[], hasGaps: boolean): DType | undefined {
  if (values.every((value) => typeof value === 'string')) return 'string';
  if (values.every((value) => typeof value === 'boolean')) return 'bool';
  if (!values.every((value) => typeof value === 'number')) return undefined;
  if (!values.every(Number.isInteger)) return 'float32';
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  return hasGaps ? (largest > 2 ** 24 ? 'float64' : 'float32') : largest > MAX_INT32 ? 'int64' : 'int32';
}

/** The columns at and below a path, given its value in each record. Values of mixed types have none. */
function jsonColumns(path: string[], all: readonly unknown[]): [string, DType | ColumnOptions][] {
  let values: unknown[] = all.filter((value) => value !== undefined && value !== null);
  if (values.length > 0 && values.every(isRecord)) {
    const keys = new Set(values.flatMap((record) => Object.keys(record)));
    return [...keys].flatMap((key) => jsonColumns([...path, key], all.map((record) => (isRecord(record) ? record[key] : undefined))));
  }
  const hasGaps = values.length < all.length, shape: null[] = [];
  for (; values.length > 0 && values.every(Array.isArray); values = (values as unknown[][]).flat()) shape.push(null);
  const dtype = dtypeOf(values, hasGaps && shape.length === 0);
  if (!dtype) return [];
  const fill = shape.length > 0 ? [] : dtype === 'string' ? '' : dtype === 'bool' ? false : NaN;
  return [[path.join('.'), simplest({ dtype, ...shape.length > 0 && { shape }, ...path.length > 1 && { from: path }, ...hasGaps && { default: fill } })]];
}

/** `undefined` unless the text starts as JSON Lines do. */
function recordsOf({ bytes, isWhole }: Head): unknown[] | undefined {
  const text = new TextDecoder().decode(bytes);
  if (!/^\s*\{/.test(text)) return undefined;
  return text.split(/\r\n?|\n/).slice(0, isWhole ? Infinity : -1).flatMap((line, at) => {
    try {
      return line.trim() ? [JSON.parse(line) as unknown] : [];
    } catch {
      throw invalid('this is not one JSON object', { line: at + 1 });
    }
  });
}

/** Proposes `columns` for a CSV, TSV or JSON Lines file from its first MiB. Numbers with gaps become floats whose default is NaN. */
export async function inferColumns(source: Source, options: TextOptions & CsvLayout = {}): Promise<Columns> {
  checkOptions('inferColumns', options, [...LAYOUT_OPTIONS, ...TEXT_OPTIONS]);
  if ([source].flat()[0] instanceof ReadableStream) throw invalid('inferColumns would use up a stream; give it a URL or a Blob');
  const layout = csvOptionsOf(options);
  return lookAtHead(toInputs(source, 'line', options), options, (head) => {
    const records = recordsOf(head);
    return Object.fromEntries(records ? jsonColumns([], records) : named(probeCsv(head.isWhole, layout), layout.header).map(
      ([name, from, { dtype, hasGaps, nullValues }]) =>
        [name, simplest({ dtype, ...from !== undefined && { from }, ...hasGaps && { default: NaN }, ...nullValues.length > 0 && { nullValues } })]));
  });
}
