/** The stage that fetches the files that a field names. */

import { invalid } from '../errors.js';
import { type Expr, type Row, SYMBOLS } from '../expr/expr.js';
import { trace } from '../expr/trace.js';
import type { PathBase } from '../io/paths.js';
import { type Input, locate, nameOf, type SourceOptions } from '../io/source.js';
import { checkOptions, describe, integer } from '../options.js';
import { platform } from '../platform/platform.js';
import type { Fields } from '../tensor/types.js';
import { type Blueprint, withStage } from './blueprint.js';

/** What `showDirectoryPicker()` gives, or the files of an `<input webkitdirectory>`. */
export type Folder = FileSystemDirectoryHandle | FileList | readonly File[];

/** Where `readFile` finds its files, and for which rows. */
export interface ReadFileOptions<S extends Fields = Fields, Into extends string = string> extends Pick<SourceOptions, 'fetch'> {
  /** What the paths are relative to: the URL of a folder, or a folder that the user picked. */
  base: string | URL | Folder;
  /** The field for the bytes. By default they replace the path. */
  into?: Into;
  /** Which rows hold a path. Any other row gets its own text as its bytes. */
  where?: (row: Row<S>) => Expr<'bool', 'scalar'>;
  /** Follow paths and URLs that lead outside the base. Such requests carry no `fetch` options and no cookies. */
  allowOutside?: boolean;
  /** How many files to fetch at once. The default is 16. */
  concurrency?: number;
}

/** A picked file's path within the folder that was picked. */
export const pathOf = (file: File): string => (file.webkitRelativePath ? file.webkitRelativePath.replace(/^[^/]*\//, '') : file.name).normalize();

function baseOf({ base, allowOutside = false, ...options }: Omit<ReadFileOptions, 'where'>): [PathBase, name: string] {
  if (typeof base === 'string' || base instanceof URL) {
    const directory = platform.files?.folder(String(base));
    if (directory !== undefined) return [{ directory, allowsOutside: allowOutside }, directory];
    const { url, init } = locate(String(base), options), folder = new URL(url);
    folder.pathname = folder.pathname.replace(/\/?$/, '/');
    return [{ base: folder.href, init, allowsOutside: allowOutside }, nameOf(String(base))];
  }
  if (!platform.canPostBlobs) throw invalid(`readFile: in Node, \`base\` must be a directory's path or a URL, found ${describe(base)}`);
  if (typeof base === 'object' && base !== null && 'getFileHandle' in base) return [{ folder: base }, base.name];
  const files = typeof base === 'object' && base !== null && 'length' in base ? Array.from(base) : undefined;
  if (!files?.every((file) => file instanceof File)) throw invalid(`readFile: \`base\` must be a URL, a folder handle or a list of files, found ${describe(base)}`);
  return [{ files: new Map(files.map((file) => [pathOf(file), file])) }, `${files.length} files`];
}

export function readFileStage(field: string, options: ReadFileOptions<never>): (rows: Blueprint) => Blueprint {
  checkOptions('readFile', options, ['base', 'into', 'where', 'allowOutside', 'concurrency', 'fetch']);
  const { into = field, where } = options, concurrency = integer('readFile: concurrency', options.concurrency ?? 16, 1, 256), [paths, name] = baseOf(options);
  const input: Input = { name: 'readFile', unit: 'record', identity: () => name, service: () => Promise.resolve({ paths }) };
  return (rows) => {
    const { program = null, assets = [] } = where ? trace('readFile', rows.fields, SYMBOLS, where, (result) => [['', result]]) : {};
    return withStage({ ...rows, inputs: [...rows.inputs, input] }, { fetch: { field, into, condition: program, concurrency } }, assets);
  };
}
