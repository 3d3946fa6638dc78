/** `millrace/parquet`: readers of Parquet and Arrow IPC. */

import { Dataset, internals } from '../index.js';
import type { Input, ReaderOptions, Source } from '../io/source.js';
import type { Columns, ColumnsOf } from '../readers/columns.js';
import type { Fields } from '../tensor/types.js';
import { type Format, readColumns } from './add-on.js';
import { columnsOf, type FileColumn, schemaOf } from './schema.js';

export type { FileColumn };

/** How to fetch a file whose columns are to be listed. */
export type SchemaOptions = Pick<ReaderOptions, 'fetch'>;
/** How to fetch Parquet or Arrow files, and in what order. */
export type TableReaderOptions = Pick<ReaderOptions, 'fetch' | 'shuffleFiles'>;

type AnyOptions = TableReaderOptions & { columns?: Columns | readonly string[] | undefined };

const isNames = (columns: unknown): columns is readonly string[] => Array.isArray(columns);

/** Gives an input from which to learn the schema, and leaves `inputs` ready to be read from their start. */
function peek(source: Source, inputs: Input[]): Input {
  const [first]: unknown[] = [source].flat(), input = inputs[0] as Input;
  if (!(first instanceof ReadableStream) || first.locked) return input;
  const [head, whole] = (first as ReadableStream<Uint8Array>).tee().map((stream) => ({ ...internals.toInputs(stream, 'record', {})[0], name: input.name }) as Input);
  inputs[0] = whole as Input;
  return head as Input;
}

function read(format: Format, source: Source, options: AnyOptions): unknown {
  internals.checkOptions(format, options, ['columns', 'fetch', 'shuffleFiles']);
  const { columns } = options, inputs = internals.toInputs(source, 'record', options);
  const declared = (given: Columns): ReturnType<typeof readColumns> => readColumns(format, inputs, options, internals.columnSpecs(given, 'json'));
  if (columns !== undefined && !isNames(columns)) return new Dataset(declared(columns));
  if (columns?.length === 0 || columns?.some((name) => typeof name !== 'string')) throw internals.invalid(`${format}: a list of \`columns\` must hold one or more names`);
  const names = columns?.slice();
  let first: Input | undefined;
  return new Dataset(internals.eventually(async () => {
    first ??= peek(source, inputs);
    return declared(columnsOf(await schemaOf(format, first), names, first.name));
  }));
}

async function describe(format: Format, source: Source, options: SchemaOptions): Promise<FileColumn[]> {
  internals.checkOptions(`${format}Schema`, options, ['fetch']);
  return schemaOf(format, internals.toInputs(source, 'record', options)[0] as Input);
}

/**
 * The rows of Parquet files, of which only the wanted columns are fetched.
 * Given only names, or no `columns`, the types are those of the first file.
 */
export function parquet<const C extends Columns>(source: Source, options: TableReaderOptions & { columns: C }): Dataset<ColumnsOf<C>>;
export function parquet(source: Source, options?: TableReaderOptions & { columns?: readonly string[] }): Dataset<Fields>;
export function parquet(source: Source, options: AnyOptions = {}): unknown {
  return read('parquet', source, options);
}

/**
 * The rows of Arrow IPC files (Feather) or streams.
 * Given only names, or no `columns`, the types are those of the first file.
 */
export function arrow<const C extends Columns>(source: Source, options: TableReaderOptions & { columns: C }): Dataset<ColumnsOf<C>>;
export function arrow(source: Source, options?: TableReaderOptions & { columns?: readonly string[] }): Dataset<Fields>;
export function arrow(source: Source, options: AnyOptions = {}): unknown {
  return read('arrow', source, options);
}

/** The columns of a Parquet file, or of the first of several. */
export const parquetSchema = (source: Source, options: SchemaOptions = {}): Promise<FileColumn[]> => describe('parquet', source, options);

/** The columns of an Arrow IPC file or stream, or of the first of several. It uses up a `ReadableStream`. */
export const arrowSchema = (source: Source, options: SchemaOptions = {}): Promise<FileColumn[]> => describe('arrow', source, options);
