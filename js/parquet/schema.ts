/** A file's schema, and the columns that follow from it. */

import { internals, MillraceError } from '../index.js';
import type { Input } from '../io/source.js';
import type { ColumnOptions, Columns } from '../readers/columns.js';
import type { DenseTensor, Dim, DType } from '../tensor/types.js';
import { type Format, readSchema } from './add-on.js';

/** A column of plain values, however deep in structs and lists it lies. */
export interface FileColumn {
  /** Its path, joined by dots. */
  name: string;
  from: string[];
  /** The type of its values in the file, such as `'uint32'` or `'timestamp(ms)'`. */
  type: string;
  /** The dtype that holds them, if one does. */
  dtype: DType | null;
  /** An axis for each list on the way to the values. */
  shape: Dim[];
  /** Whether the schema allows nulls. There may be none. */
  nullable: boolean;
  /** If it has no dtype, what can be done. */
  note?: string;
}

export async function schemaOf(format: Format, input: Input): Promise<FileColumn[]> {
  let columns: Omit<FileColumn, 'name'>[] = [];
  await internals.readHere(readSchema(format, input), ({ schema }) => {
    columns = JSON.parse((schema as DenseTensor<'string'>).data[0] as string) as typeof columns;
    return false;
  });
  return columns.map((column) => ({ name: column.from.join('.'), ...column }));
}

const listed = (columns: readonly FileColumn[]): string => columns.slice(0, 40).map(({ name }) => JSON.stringify(name)).join(', ') + (columns.length > 40 ? ', …' : '');

/** A struct's name stands for all its members. */
function named(schema: readonly FileColumn[], name: string, source: string): FileColumn[] {
  const exact = schema.filter((column) => column.name === name);
  const found = exact.length > 0 ? exact : schema.filter(({ from }) => from.some((_, depth) => from.slice(0, depth + 1).join('.') === name));
  if (found.length === 0) throw internals.invalid(`the file has no such column; it has ${listed(schema)}`, { source, field: name });
  const odd = found.find(({ note }) => note);
  if (odd) throw new MillraceError('UNIMPLEMENTED', odd.note as string, { source, field: odd.name });
  return found;
}

/** The columns called `names`, or else all that have a dtype. */
export function columnsOf(schema: readonly FileColumn[], names: readonly string[] | undefined, source: string): Columns {
  const chosen = names ? new Set(names.flatMap((name) => named(schema, name, source))) : schema;
  const columns = new Map<string, ColumnOptions>();
  for (const { name, from, dtype, shape } of chosen) {
    if (!dtype) continue;
    if (columns.has(name)) throw internals.invalid('the file has two columns of this name; declare `columns`', { source, field: name });
    // pandas writes NaN as null. An empty list would hide that a list was missing.
    columns.set(name, { dtype, shape, from, ...dtype.startsWith('float') && !shape.includes(null) && { default: NaN } });
  }
  if (columns.size === 0) throw internals.invalid(`no column has a dtype; the file has ${listed(schema) || 'none'}`, { source });
  return Object.fromEntries(columns);
}
