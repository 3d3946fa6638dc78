/** What the replies so far have shown of one version of a file. All the extents of a run share it. */

import { MillraceError } from '../../errors.js';
import type { UrlLocation } from './options.js';
import { glance, type Reply } from './reply.js';

export interface Validators {
  etag: string | undefined;
  modified: string | undefined;
  /** A Content-Length that is likely to be the size. */
  length: number | undefined;
}

/**
 * A request for a range gets the file as it is. Any other may get a compressed copy, with validators of its own,
 * and across origins nothing shows that it did.
 */
type Form = 'identity' | 'negotiated';

/** Servers seldom compress these. */
const BINARY = /^(application|binary)\/(x-|vnd\.apache\.)?(octet-stream|gzip|zstd|zip|tar|parquet)/;

export const validatorsOf = ({ headers, length, encoding, ask }: Reply): Validators => ({
  // Servers that compress as they send mark the ETag in these ways.
  etag: headers.get('etag')?.replace(/^W\/|"/g, '').replace(/[-;:]+(gzip|br|zstd|deflate|df)$/, ''),
  modified: headers.get('last-modified') ?? undefined,
  length: !ask.range && encoding !== 'some' && BINARY.test(headers.get('content-type') ?? '') ? length : undefined,
});

function differ(a: Validators, b: Validators): boolean {
  const key = (['etag', 'modified', 'length'] as const).find((one) => a[one] !== undefined && b[one] !== undefined);
  return key !== undefined && a[key] !== b[key];
}

const formOf = ({ encoding, ask }: Reply): Form => (encoding === 'none' || (encoding === 'unknown' && ask.range) ? 'identity' : 'negotiated');

/** A run has its own copy of each location. */
const files = new WeakMap<UrlLocation, RemoteFile>();

export class RemoteFile {
  /** Set only when it is certain. */
  size: number | undefined;
  /** `undefined` until a range has been tried. */
  takesRanges: boolean | undefined;
  readonly validators: Partial<Record<Form, Validators>> = {};
  /** Bytes that were read before. Where there are no validators, they tell whether the file is still the same. */
  sample: { at: number; bytes: Uint8Array } | undefined;

  constructor(readonly location: UrlLocation) {
    const { headers, integrity } = location.init;
    if (integrity || (!location.isPiece && new Headers(headers).has('range'))) this.takesRanges = false;
  }

  /** A file that is only ever read whole may differ from one epoch to the next, as a server's random sample does. */
  static for(location: UrlLocation, isWhole: boolean): RemoteFile {
    const file = files.get(location) ?? new RemoteFile(location);
    if (!isWhole) files.set(location, file);
    return file;
  }

  get hasValidators(): boolean {
    return Object.values(this.validators).some(({ etag, modified }) => etag ?? modified);
  }

  /** The error to throw. A later run starts afresh. */
  changed(): MillraceError {
    if (files.get(this.location) === this) files.delete(this.location);
    return new MillraceError('DATA_LOSS', 'the file changed on the server while it was being read');
  }

  noteSize(size: number | undefined): void {
    if (size !== undefined && (this.size ??= size) !== size) throw this.changed();
  }

  /** Throws if `reply` is of another version. Returns false if that takes `reconcile` to tell. */
  admits(reply: Reply): boolean {
    const form = formOf(reply), found = validatorsOf(reply), { identity, negotiated } = this.validators, same = this.validators[form];
    const known = same ?? identity ?? negotiated;
    if (known && differ(known, found)) {
      if (same) throw this.changed();
      return false;
    }
    this.validators[form] ??= found;
    return true;
  }

  /** Asks for the other form again. If that is as it was, the two only have different validators. */
  async reconcile(reply: Reply): Promise<void> {
    const form = formOf(reply), before = this.validators[form === 'identity' ? 'negotiated' : 'identity'];
    const again = await glance(this.location, form === 'identity' ? undefined : [0, Infinity]);
    if (!again || !before || differ(before, validatorsOf(again))) throw this.changed();
    this.validators[form] ??= validatorsOf(reply);
  }
}
