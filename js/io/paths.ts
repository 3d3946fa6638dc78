/** Opens the paths that `readFile` finds in the data. */

import { invalid, MillraceError } from '../errors.js';
import { describe } from '../options.js';
import { type Files, platform } from '../platform/platform.js';
import { type BlockSource, later, type Location, WHOLE } from './blocks.js';
import { type FetchOptions, patienceOf } from './http/options.js';
import { openLocation } from './open.js';

/** Where paths lead, in a form that can go to a worker. `base` ends with a slash. */
export type PathBase =
  | { base: string; init: FetchOptions; allowsOutside: boolean }
  | { directory: string; allowsOutside: boolean }
  | { folder: FileSystemDirectoryHandle }
  | { files: Map<string, Blob> };

const outside = (hint: string): MillraceError => new MillraceError('PERMISSION_DENIED', `the path leads outside the base${hint}`);
const ALLOW = '; to allow that, pass `allowOutside: true`';
const STRANGER: RequestInit = { credentials: 'omit', referrerPolicy: 'no-referrer' };
const missing = (): MillraceError => new MillraceError('NOT_FOUND', 'the folder has no such file');

/** The names in a relative path. Either slash separates them, since lists are often written on Windows. */
function namesIn(path: string): string[] | undefined {
  const names: string[] = [];
  if (/^([/\\]|[a-z][a-z\d+.-]*:)/i.test(path)) return undefined;
  for (const name of path.split(/[/\\]/)) {
    if (name === '..' && names.pop() === undefined) return undefined;
    if (!['', '.', '..'].includes(name)) names.push(name);
  }
  return names;
}

/** A path is a file's name, in which `#`, `?` and `%` are ordinary characters. Only a full URL is taken as written. */
function locateUrl(path: string, { base, init, allowsOutside }: Extract<PathBase, { base: string }>): Location {
  const root = new URL(base), isUrl = /^https?:\/\//i.test(path);
  if (isUrl && !URL.canParse(path)) throw invalid('this is not a valid URL');
  const url = new URL(isUrl ? path : path.split(/[/\\]/).map(encodeURIComponent).join('/').replace(/^\/+/, '/'), root);
  // A server may take an escaped slash for a slash, and dots beside it for a step up.
  const isInside = url.origin === root.origin && url.pathname.startsWith(root.pathname) && !/%2f|%5c/i.test(url.pathname.slice(root.pathname.length));
  if (!isInside && !allowsOutside) throw outside(ALLOW);
  if (isInside && !isUrl) url.search = root.search;
  return { url: url.href, init: isInside ? init : { ...STRANGER, ...patienceOf(init) }, isPiece: true };
}

function locateInDirectory(written: string, { directory, allowsOutside }: Extract<PathBase, { directory: string }>): Location {
  const isUrl = /^https?:\/\//i.test(written), { path, isInside } = (platform.files as Files).resolve(directory, written);
  if ((isUrl || !isInside) && !allowsOutside) throw outside(ALLOW);
  if (isUrl && !URL.canParse(written)) throw invalid('this is not a valid URL');
  return isUrl ? { url: written, init: STRANGER, isPiece: true } : { path };
}

async function locateInFolder(folder: FileSystemDirectoryHandle, names: readonly string[]): Promise<Location> {
  for (const name of names.slice(0, -1)) folder = await folder.getDirectoryHandle(name);
  return { handle: await folder.getFileHandle(names.at(-1) ?? '') };
}

function open(path: string, base: PathBase): BlockSource {
  if (path === '') throw invalid('the path is empty');
  if ('base' in base) return openLocation(locateUrl(path, base), WHOLE);
  if ('directory' in base) return openLocation(locateInDirectory(path, base), WHOLE);
  const names = namesIn(path);
  if (!names) throw outside(' folder');
  if ('folder' in base) return later(locateInFolder(base.folder, names).then((location) => openLocation(location, WHOLE), () => { throw missing(); }));
  const blob = base.files.get(names.join('/').normalize());
  if (!blob) throw missing();
  return openLocation({ blob }, WHOLE);
}

/** An error names the path, without any query. */
export function openPath(written: Uint8Array, base: PathBase): BlockSource {
  const path = new TextDecoder().decode(written).trim();
  let source: BlockSource | undefined;
  return {
    async read() {
      try {
        return await (source ??= open(path, base)).read();
      } catch (error) {
        const shown = /^https?:/i.test(path) ? path.replace(/[?#].*/s, '').replace(/\/\/[^/]*@/, '//') : path;
        throw error instanceof MillraceError ? new MillraceError(error.code, `${shown.length > 200 || !shown ? describe(shown) : shown}: ${error.detail}`) : error;
      }
    },
    close: () => source?.close(),
    about: () => ({ size: source?.about?.().size }),
  };
}
