/** A picked folder whose subfolders are the classes of the files in them. */

import { fromArrays } from '../dataset/arrays.js';
import type { Dataset } from '../dataset/dataset.js';
import { type Folder, pathOf } from '../dataset/read-file.js';
import { invalid, messageOf, MillraceError } from '../errors.js';
import { stack } from '../expr/functions.js';
import { checkOptions, describe, oneOf } from '../options.js';
import type { Typed } from '../tensor/types.js';
import { extensionsOf } from './columns.js';

type Listed = { path: Typed<'string', 'scalar'>; label: Typed<'int32', 'scalar'> };

/** Which files of a folder count. */
export interface LabeledFolderOptions {
  /** Keep only files with one of these extensions, in any letter case. */
  extensions?: readonly string[];
  /** The classes in the order of their numbers, such as another folder's. A subfolder that is not among them is an error. */
  classes?: readonly string[];
}

/** How to read a labeled folder's files. */
export interface FolderReadOptions {
  /** Which files to read: a part of `listing`. The default is all of it. */
  rows?: Dataset<Listed>;
  /** The default is true: a new order in each epoch. Only the paths are shuffled, so it takes little memory. */
  shuffle?: boolean;
  seed?: number;
}

/** A folder of files, with a class for each subfolder. */
export interface LabeledFolder {
  /** The name of each label. */
  readonly classes: readonly string[];
  /** How many files each class has. */
  readonly counts: readonly number[];
  /** Every file's path and label, sorted. It reads no file, so `split` or `filter` this. */
  readonly listing: Dataset<Listed>;
  read(options?: FolderReadOptions): Dataset<Listed & { bytes: Typed<'bytes', 'scalar'> }>;
}

/** Hidden files, and what operating systems and network drives leave in folders. */
const LITTER = /(^|\/)(\.|(thumbs\.db|ehthumbs\.db|desktop\.ini|icon\r|__macosx|@eadir|\$recycle\.bin|system volume information)(\/|$))/i;

async function pathsUnder(directory: FileSystemDirectoryHandle, prefix: string): Promise<string[]> {
  const paths: string[] = [], subfolders: FileSystemDirectoryHandle[] = [];
  for await (const entry of directory.values()) {
    if (LITTER.test(entry.name)) continue;
    if (entry.kind === 'directory') subfolders.push(entry);
    else paths.push(prefix + entry.name);
  }
  return [paths, ...await Promise.all(subfolders.map((subfolder) => pathsUnder(subfolder, `${prefix}${subfolder.name}/`)))].flat();
}

async function list(folder: Folder): Promise<[paths: string[], base: Folder]> {
  if (typeof folder === 'object' && folder !== null && 'getFileHandle' in folder) {
    return [await pathsUnder(folder, '').catch((cause: unknown) => {
      const code = cause instanceof DOMException && cause.name === 'NotFoundError' ? 'NOT_FOUND' : 'PERMISSION_DENIED';
      throw new MillraceError(code, `the folder cannot be listed (${messageOf(cause)})`, { source: folder.name, cause });
    }), folder];
  }
  // An input empties its list when it is reset, so this is a copy.
  const files = typeof folder === 'object' && folder !== null && 'length' in folder ? Array.from(folder) : undefined;
  if (!files?.every((file) => file instanceof File)) throw invalid(`labeledFolder: expected a folder handle or a list of files, found ${describe(folder)}`);
  return [files.map(pathOf).filter((path) => !LITTER.test(path)), files];
}

/**
 * Lists a folder in which each subfolder is a class. The classes are numbered in the order of their names.
 * @example const photos = await labeledFolder(await showDirectoryPicker(), { extensions: ['jpg', 'png'] });
 */
export async function labeledFolder(folder: Folder, options: LabeledFolderOptions = {}): Promise<LabeledFolder> {
  checkOptions('labeledFolder', options, ['extensions', 'classes']);
  const endings = options.extensions === undefined ? [''] : extensionsOf('labeledFolder: extensions', options.extensions).map((one) => `.${one}`);
  const given: unknown = options.classes;
  if (given !== undefined && !(Array.isArray(given) && given.every((name) => typeof name === 'string') && new Set(given).size === given.length)) {
    throw invalid(`labeledFolder: classes must be a list of different names, found ${describe(given)}`);
  }
  const [all, base] = await list(folder);
  const paths = all.filter((path) => path.includes('/') && endings.some((ending) => path.toLowerCase().endsWith(ending))).sort();
  if (paths.length === 0) {
    throw new MillraceError('NOT_FOUND', `labeledFolder: no subfolder has a file${options.extensions ? ' with these extensions' : ''}; pick the folder that holds one for each class`);
  }
  const names = paths.map((path) => path.slice(0, path.indexOf('/')).normalize()), classes = [...options.classes ?? [...new Set(names)].sort()];
  const numbers = new Map(classes.map((name, label) => [name.normalize(), label])), counts = classes.map(() => 0);
  const label = Int32Array.from(names, (name) => {
    const number = numbers.get(name);
    if (number === undefined) throw invalid(`labeledFolder: the subfolder ${describe(name)} is not among the \`classes\``);
    counts[number] = (counts[number] ?? 0) + 1;
    return number;
  });
  const listing: Dataset<Listed> = fromArrays({ path: paths, label });
  function read(how: FolderReadOptions = {}): ReturnType<LabeledFolder['read']> {
    checkOptions('read', how, ['rows', 'shuffle', 'seed']);
    const { rows = listing, shuffle = true, seed } = how, ordered = oneOf('read: shuffle', shuffle, [true, false]) ? rows.shuffle('all', { seed }) : rows;
    // Without the dot, a class such as "type: a" would pass for a URL, and a leading space would be trimmed.
    return ordered.map((row) => ({ ...row, bytes: stack(['./', row.path]).join() })).readFile<'bytes', 'bytes'>('bytes', { base });
  }
  return { classes, counts, listing, read };
}
