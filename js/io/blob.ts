/** Reads blobs and the user's files. */

import { messageOf, MillraceError } from '../errors.js';
import { bytesOf, sampleOf, SMALL_BYTES, stampOfSample } from './blob-stamp.js';
import { type BlockSource, bytesSource, type Extent, ignore, later, streamSource } from './blocks.js';
import { IS_FIREFOX, IS_NODE } from './engine.js';

const SLICE_BYTES = 1 << 20;

/** Explains why a file could not be read. */
export function unreadable(cause: unknown): never {
  if (cause instanceof MillraceError) throw cause;
  const name = cause instanceof DOMException ? cause.name : '';
  const code = name === 'NotFoundError' ? 'NOT_FOUND' : name === 'NotAllowedError' ? 'PERMISSION_DENIED' : 'DATA_LOSS';
  throw new MillraceError(code, `the file cannot be read; it may have changed or moved since it was chosen (${messageOf(cause)})`);
}

/** One slice is read while the one before it is used. */
function slicesOf(blob: Blob): BlockSource {
  let at = 0, current = bytesSource(new Uint8Array(0));
  function fetchNext(): Promise<Uint8Array> | undefined {
    const bytes = at < blob.size ? bytesOf(blob.slice(at, at += SLICE_BYTES)) : undefined;
    bytes?.catch(ignore);
    return bytes;
  }
  let next = fetchNext();
  return {
    async read() {
      const block = await current.read();
      if (block || !next) return block;
      current = bytesSource(await next);
      next = fetchNext();
      return current.read();
    },
    close: ignore,
  };
}

/** A stream of a blob of many parts, as from `new Blob(lines)`, has a block for each in Node, and each read passes them all in Firefox. */
export const blobSource = (blob: Blob): BlockSource => (IS_FIREFOX || IS_NODE ? slicesOf(blob) : streamSource(blob.stream()));

/** Reads a `Blob`, or the file that a handle gives. An extent at its start or its end has a stamp. */
export function fileSource(file: Blob | Promise<Blob>, { start, end }: Extent): BlockSource {
  let size = 0, sample: Uint8Array | undefined;
  const source = later(Promise.resolve(file).then(async (blob) => {
    ({ size } = blob);
    if (start <= 0) sample = await sampleOf(blob);
    return sample && size <= SMALL_BYTES ? bytesSource(sample, { start, end }) : blobSource(blob.slice(start, end));
  }));
  return {
    ...source,
    // Those who want only the size do not pay for the hash.
    about: () => ({ size, isSpent: source.about?.().isSpent, get stamp() { return sample && stampOfSample(size, sample); } }),
    read: () => source.read().catch(unreadable),
  };
}
