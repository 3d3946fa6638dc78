/** Paths, globs and `file:` URLs as sources. */

import { resolveObjectURL } from 'node:buffer';
import fs from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { type ErrorCode, MillraceError } from '../../errors.js';
import type { About, BlockSource, Extent } from '../../io/blocks.js';
import type { Files } from '../platform.js';
import { glob, isGlob } from './glob.js';

/** As `BLOCK_BYTES` in `src/format/mod.rs`. */
const BLOCK_BYTES = 256 << 10;

const CAUSES: Record<string, [ErrorCode, string]> = {
  ENOENT: ['NOT_FOUND', 'there is no such file'],
  ENOTDIR: ['NOT_FOUND', 'there is no such file'],
  EACCES: ['PERMISSION_DENIED', 'this process may not read it'],
  EPERM: ['PERMISSION_DENIED', 'this process may not read it'],
  EISDIR: ['INVALID_ARGUMENT', 'this is a folder; name its files with a glob, as in "folder/*.txt"'],
  EMFILE: ['RESOURCE_EXHAUSTED', 'this process has too many files open'],
  ENAMETOOLONG: ['INVALID_ARGUMENT', 'this is too long for a path; to read text itself, put it in a Blob'],
  ERR_INVALID_ARG_VALUE: ['INVALID_ARGUMENT', 'this is not a valid path'],
};

function explain(thrown: unknown, source?: string): MillraceError {
  if (thrown instanceof MillraceError) return thrown;
  const { code = '', message, path: where } = thrown as NodeJS.ErrnoException;
  const [kind, detail] = CAUSES[code] ?? ['UNAVAILABLE', `it cannot be read (${message})`];
  return new MillraceError(kind, code === 'ENOENT' && where ? `${detail} (looked for ${where})` : detail, { source: source && (where ?? source) });
}

const stampOf = ({ size, mtimeMs }: fs.Stats): string => `${size} ${mtimeMs}`;

/**
 * A cache's file as it was when it was found, for `files.open` alone to read. What `fs.openAsBlob` gives would
 * keep its descriptor open after a read that stops early.
 */
export class StoredFile extends Blob {
  constructor(readonly path: string, readonly stats: fs.Stats) {
    super([]);
    Object.defineProperty(this, 'size', { value: stats.size });
  }
}

class PathSource implements BlockSource {
  readonly #opened: Promise<FileHandle>;
  readonly #extent: Extent;
  readonly #stats: fs.Stats | undefined;
  /** Neither part is known for a pipe, which has no positions either. */
  #about: About = {};
  #buffer: Uint8Array | undefined;
  #at = 0;
  #end = Infinity;

  /** With `stats`, the file must still be as they say. */
  constructor(file: string, extent: Extent, stats?: fs.Stats) {
    this.#stats = stats;
    this.#opened = fs.promises.open(file);
    this.#opened.catch(() => undefined);
    this.#extent = extent;
  }

  read(): Promise<Uint8Array | undefined> {
    return this.#opened.then((file) => this.#read(file)).catch((thrown: unknown) => { throw explain(thrown); });
  }

  async #read(file: FileHandle): Promise<Uint8Array | undefined> {
    const buffer = this.#buffer ??= this.#measure(this.#stats ?? await file.stat()), { stamp } = this.#about, length = Math.min(buffer.length, this.#end - this.#at);
    const { bytesRead } = length > 0 ? await file.read(buffer, 0, length, stamp === undefined ? null : this.#at) : { bytesRead: 0 };
    this.#at += bytesRead;
    // Checking every block keeps a reader that stops early, or pauses, from mixing two versions.
    if (length > 0 && stamp !== undefined && stampOf(fs.fstatSync(file.fd)) !== stamp) throw new MillraceError('DATA_LOSS', 'the file changed while it was being read');
    return bytesRead > 0 ? buffer.subarray(0, bytesRead) : undefined;
  }

  #measure(stats: fs.Stats): Uint8Array {
    const { start, end = Infinity } = this.#extent;
    if (stats.isFile()) {
      this.#about = { size: stats.size, stamp: stampOf(stats) };
      this.#at = start < 0 ? Math.max(0, stats.size + start) : start;
      this.#end = Math.max(this.#at, Math.min(end, stats.size));
    } else if (start !== 0 && !stats.isDirectory()) {
      throw new MillraceError('INVALID_ARGUMENT', 'this format is not read from start to end, so it needs a file rather than a pipe');
    }
    return new Uint8Array(Math.min(BLOCK_BYTES, this.#end - this.#at));
  }

  about(): About {
    return this.#about;
  }

  close(): void {
    this.#opened.then((file) => file.close()).catch(() => undefined);
  }
}

/**
 * Reads a file of at most a block at once, since four trips to Node's thread pool would cost ten times what that does.
 * Any other file, and any trouble, is for `PathSource`.
 */
function smallFile(file: string, { start, end }: Extent): BlockSource | undefined {
  try {
    const stats = fs.statSync(file), about = { size: stats.size, stamp: stampOf(stats) };
    if (!stats.isFile() || stats.size > BLOCK_BYTES) return undefined;
    const blocks = [new Uint8Array(fs.readFileSync(file).subarray(start, end))].filter(({ length }) => length > 0);
    if (stampOf(fs.statSync(file)) !== about.stamp) return undefined;
    return { read: () => Promise.resolve(blocks.pop()), close: () => undefined, about: () => about };
  } catch {
    return undefined;
  }
}

/** `undefined` for a URL to fetch. A Windows drive is no scheme. */
function pathIn(source: string): string | undefined {
  if (!/^file:/i.test(source)) return /^(data:|[a-z][a-z\d+.-]+:\/\/)/i.test(source) ? undefined : source;
  try {
    return fileURLToPath(source);
  } catch (cause) {
    throw new MillraceError('INVALID_ARGUMENT', `this is not the URL of a file here (${(cause as Error).message})`, { source });
  }
}

function matches(pattern: string): string[] {
  if (!isGlob(pattern)) return [pattern];
  try {
    const found = glob(pattern);
    if (found.length > 0) return found;
  } catch (thrown) {
    throw explain(thrown, pattern);
  }
  throw new MillraceError('NOT_FOUND', `no file matches${path.isAbsolute(pattern) ? '' : ` in ${process.cwd()}`}`, { source: pattern });
}

export const files: Files = {
  find(source) {
    // Only the thread that made such a URL can resolve it.
    const blob = source.startsWith('blob:') && resolveObjectURL(source);
    if (blob) return [{ name: source, location: { blob: blob as Blob } }];
    const pattern = pathIn(source);
    return pattern === undefined ? undefined : matches(pattern).map((name) => ({ name, location: { path: path.resolve(name) } }));
  },
  folder(base) {
    const folder = pathIn(base);
    return folder === undefined ? undefined : path.resolve(folder);
  },
  resolve(folder, written) {
    const file = path.resolve(folder, written.replaceAll('\\', '/')), within = path.relative(folder, file);
    return { path: file, isInside: within.split(path.sep)[0] !== '..' && !path.isAbsolute(within) };
  },
  open(location, extent) {
    if ('path' in location) return smallFile(location.path, extent) ?? new PathSource(location.path, extent);
    return 'blob' in location && location.blob instanceof StoredFile ? new PathSource(location.blob.path, extent, location.blob.stats) : undefined;
  },
};
