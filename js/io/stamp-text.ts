/**
 * The text of a stamp: a version mark and five parts, with dots between them.
 *
 * A part is empty if it is not known. Otherwise it is a letter for its kind, and a hash. Users store stamps, so what
 * goes into a kind of part never changes; give new content a new letter.
 */

import { hashOf } from '../core/instance.js';

const VERSION = '1';
const HASH_LENGTH = 7;
/** A part of this kind makes the text differ, and so a cache's key, but is no proof that the data does. */
export const HINT = 't';

/** Stands for the stamp of what seems to be a live feed, which has none. */
export const LIVE = 'live';

type Part = [kind: string, content: string | Uint8Array] | undefined;

export interface Parts {
  size: number | undefined;
  /** Bytes of the file. */
  content: Part;
  /** What the server calls the file as it is, and as it sends it when it is free to compress. */
  identity?: Part;
  negotiated?: Part;
  /** What only `stampOf` looks at. */
  extra?: Part;
}

/** It overwrites the tray. */
export function stampFrom({ size, content, identity, negotiated, extra }: Parts): string {
  const parts: Part[] = [size === undefined ? undefined : ['s', String(size)], content, identity, negotiated, extra];
  return [VERSION, ...parts.map((part) => (part ? part[0] + hashOf(part[1]).slice(-HASH_LENGTH) : ''))].join('.');
}

/** Compares the parts that both know. Texts of any other form must be equal. */
export function isSameData(a: string, b: string): boolean {
  const [[mark, ...ours], [otherMark, ...theirs]] = [a.split('.'), b.split('.')];
  if (mark !== VERSION || otherMark !== VERSION) return a === b;
  return ours.every((part, i) => part === theirs[i] || part[0] !== theirs[i]?.[0] || part[0] === HINT);
}
