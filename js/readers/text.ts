/** Readers of text files. */

import { probeCsv } from '../core/generated/millrace.js';
import type { Proposal } from '../core/plan.js';
import { type Blueprint, eventually, readFiles, readInputs } from '../dataset/blueprint.js';
import { Dataset } from '../dataset/dataset.js';
import { READER_OPTIONS, type ReaderOptions, type Source, TEXT_OPTIONS, type TextOptions, toInputs } from '../io/source.js';
import { checkOptions } from '../options.js';
import type { Typed } from '../tensor/types.js';
import { type Columns, type ColumnsOf, columnSpecs } from './columns.js';
import { type CsvLayout, csvOptionsOf, LAYOUT_OPTIONS } from './csv-options.js';
import { lookAtHead } from './head.js';

/** What every reader of text takes. */
export interface TextReaderOptions extends TextOptions, ReaderOptions {}

/** How to read lines. */
export interface TextLinesOptions<Name extends string = string> extends TextReaderOptions {
  /** The name of the field. The default is `line`. */
  field?: Name;
}

/** How a CSV file is fetched and laid out. */
export interface CsvOptions extends TextReaderOptions, CsvLayout {}

const OPTIONS = [...TEXT_OPTIONS, ...READER_OPTIONS];
/** Enough of a CSV file to find its header. Looking at more would hold up the page. */
const NAMING_LINES = 200;

/** A row for each line, blank ones too, without its line break. LF, CRLF and CR each end a line. */
export function textLines<Name extends string = 'line'>(source: Source, options: TextLinesOptions<Name> = {}): Dataset<Record<NoInfer<Name>, Typed<'string', 'scalar'>>> {
  checkOptions('textLines', options, ['field', ...OPTIONS]);
  return new Dataset(readFiles(source, 'line', options, { lines: { field: options.field ?? 'line' } }));
}

/** Names the columns of a file's head. Those without a name go by position, and so do those that share one. */
export function named(proposals: readonly Proposal[], header: boolean): [name: string, from: number | undefined, proposal: Proposal][] {
  const last = header ? proposals.findLastIndex(({ name }) => name !== '') : Infinity;
  const lastAt = new Map(proposals.map(({ name }, at) => [name, at])), seen = new Set(['']);
  return proposals.slice(0, last + 1).map((proposal, at) => {
    const { name } = proposal, isFirst = !seen.has(name);
    seen.add(name);
    return [isFirst ? name : `${name || 'column'}_${at}`, isFirst && lastAt.get(name) === at ? undefined : at, proposal];
  });
}

/** A row for each record of a CSV or TSV file. Without `columns`, every column of the first file is read as a string. */
export function csv<const C extends Columns>(source: Source, options: CsvOptions & { columns: C }): Dataset<ColumnsOf<C>>;
export function csv(source: Source, options?: CsvOptions): Dataset<Record<string, Typed<'string', 'scalar'>>>;
export function csv(source: Source, options: CsvOptions & { columns?: Columns } = {}): unknown {
  checkOptions('csv', options, ['columns', ...LAYOUT_OPTIONS, ...OPTIONS]);
  const inputs = toInputs(source, 'line', options), layout = csvOptionsOf(options);
  const read = (columns: Columns): Blueprint => readInputs(inputs, options, { parsed: { csv: [columnSpecs(columns, 'csv'), layout] } });
  return new Dataset(options.columns ? read(options.columns) : eventually(async () => {
    const proposals = await lookAtHead(inputs, options, ({ isWhole }) => probeCsv(isWhole, layout), { lines: NAMING_LINES + (layout.skipLines ?? 0) });
    return read(Object.fromEntries(named(proposals, layout.header).map(([name, from]) => [name, { dtype: 'string', ...from !== undefined && { from } }])));
  }));
}

/** A row for each line of a JSON Lines file, with the declared columns. Blank lines are passed over. */
export function jsonLines<const C extends Columns>(source: Source, options: TextReaderOptions & { columns: C }): Dataset<ColumnsOf<C>> {
  checkOptions('jsonLines', options, ['columns', ...OPTIONS]);
  return new Dataset(readFiles(source, 'line', options, { parsed: { json: columnSpecs(options.columns, 'json') } }));
}

type Libsvm = { label: Typed<'float32', 'scalar'>; ids: Typed<'int32', 'varying'>; values: Typed<'float32', 'varying'> };

/** A row for each line such as `1 qid:3 4:0.5 9:1 # comment`. The ids are as written. */
export function libsvm(source: Source, options: TextReaderOptions & { qid: true }): Dataset<Libsvm & { qid: Typed<'int64', 'scalar'> }>;
export function libsvm(source: Source, options?: TextReaderOptions & { qid?: false }): Dataset<Libsvm>;
export function libsvm(source: Source, options: TextReaderOptions & { qid?: boolean } = {}): unknown {
  checkOptions('libsvm', options, ['qid', ...OPTIONS]);
  return new Dataset(readFiles(source, 'line', options, { parsed: { libsvm: { qid: options.qid ?? false } } }));
}
