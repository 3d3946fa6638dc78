/** The readers' parsers as expressions, for records that are already in a field. */

import type { ColumnSpec, Parsing } from '../core/plan.js';
import { checkOptions } from '../options.js';
import { type Columns, type ColumnsOf, columnSpecs, type ExampleOptions, exampleSpecs } from '../readers/columns.js';
import { csvOptionsOf, type CsvSyntax, SYNTAX_OPTIONS } from '../readers/csv-options.js';
import type { TextDType } from '../tensor/types.js';
import { apply, Expr, type Row } from './expr.js';

/** The parts are not recorded as steps that must be used: a column may be declared only to hold its place. */
function parts(name: string, record: unknown, parsing: Parsing, columns: readonly ColumnSpec[]): unknown {
  const inputs = [apply(name, { parse: parsing }, [record]).step];
  return Object.fromEntries(columns.map(({ field }, part) => [field.name, new Expr({ name, op: { part }, inputs })]));
}

/** Parses one CSV record. The columns go by position. Unlike `csv`, it keeps spaces around text unless `trim` is set. */
export function decodeCsv<const C extends Columns>(record: Expr<'string', 'scalar'>, options: CsvSyntax & { columns: C }): Row<ColumnsOf<C>> {
  checkOptions('decodeCsv', options, ['columns', ...SYNTAX_OPTIONS]);
  const columns = columnSpecs(options.columns, 'csv');
  return parts('decodeCsv', record, { csv: [columns, csvOptionsOf({ trim: false, ...options, header: false })] }, columns) as Row<ColumnsOf<C>>;
}

/** Parses one JSON object. */
export function parseJson<const C extends Columns>(record: Expr<'string', 'scalar'>, options: { columns: C }): Row<ColumnsOf<C>> {
  checkOptions('parseJson', options, ['columns']);
  const columns = columnSpecs(options.columns, 'json');
  return parts('parseJson', record, { json: columns }, columns) as Row<ColumnsOf<C>>;
}

/** Parses one tf.Example, or with `sequences` one SequenceExample. */
export function parseExample<const F extends Columns = Record<never, never>, const Q extends Columns = Record<never, never>>(
  record: Expr<TextDType, 'scalar'>, options: ExampleOptions<F, Q>): Row<ColumnsOf<F & Q>> {
  checkOptions('parseExample', options, ['features', 'sequences']);
  const columns = exampleSpecs(options);
  return parts('parseExample', record, { example: columns }, columns) as Row<ColumnsOf<F & Q>>;
}
