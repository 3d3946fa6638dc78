/** Finds the files that a pattern matches, much as a shell does. Node has `fs.glob` only from version 22. */

import fs from 'node:fs';
import path from 'node:path';
import { MillraceError } from '../../errors.js';

const WILDCARD = /\*+|\?|\[[!^]?[^\]]+\]|\{[^{}]*,[^{}]*\}/;
const TOKEN = new RegExp(`${WILDCARD.source}|[$()+.[\\\\\\]^{|}]`, 'g');

export const isGlob = (pattern: string): boolean => WILDCARD.test(pattern);

const translate = (pattern: string): string => pattern.replace(TOKEN, (token) => {
  if (token.startsWith('*')) return '.*';
  if (token.length === 1) return token === '?' ? '.' : `\\${token}`;
  const inner = token.slice(1, -1);
  return token.startsWith('[') ? `[${inner.replaceAll('\\', '\\\\').replace(/^!/, '^')}]` : `(?:${inner.split(',').map(translate).join('|')})`;
});

/** A wildcard does not match the dot that hides a file. */
function matcher(pattern: string): RegExp {
  try {
    return new RegExp(`^${pattern.startsWith('.') ? '' : '(?!\\.)'}${translate(pattern.normalize())}$`, 'su');
  } catch {
    throw new MillraceError('INVALID_ARGUMENT', `"${pattern}" is not a valid pattern`);
  }
}

/** A folder that cannot be listed is an error, since its files would otherwise go missing in silence. */
function entriesOf(folder: string): fs.Dirent[] {
  try {
    return fs.readdirSync(folder || '.', { withFileTypes: true });
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return [];
    throw error;
  }
}

/** `at` is empty or ends with a separator. */
function* walk(at: string, [part, ...rest]: readonly string[]): Generator<string> {
  if (part === undefined) return;
  if (part === '**') {
    yield* walk(at, rest.length > 0 ? rest : ['*']);
    // It does not enter links, which may form a loop.
    for (const entry of entriesOf(at)) if (entry.isDirectory() && !entry.name.startsWith('.')) yield* walk(`${at}${entry.name}/`, [part, ...rest]);
    return;
  }
  // A folder that is really called `[id]` means itself.
  const pattern = isGlob(part) && !fs.existsSync(at + part) ? matcher(part) : undefined;
  const names = pattern ? entriesOf(at).map(({ name }) => name).filter((name) => pattern.test(name.normalize())) : [part];
  for (const name of names) {
    if (rest.length > 0) yield* walk(`${at}${name}/`, rest);
    // A broken link that matches is kept, so that reading it fails.
    else if (fs.existsSync(at + name) ? !fs.statSync(at + name).isDirectory() : pattern) yield at + name;
  }
}

/** The order is that of UTF-16 code units, and so the same on every machine. */
export const glob = (pattern: string): string[] => [...new Set(walk('', pattern.replaceAll(path.sep, '/').split('/')))].sort();
