/** Inputs as a series of blocks. */

import { invalid, MillraceError } from '../errors.js';
import { describe } from '../options.js';
import type { FetchOptions } from './http/options.js';

export interface BlockSource {
  /** The next block, good until the next call, or `undefined` at the end. One call at a time. */
  read(): Promise<Uint8Array | undefined>;
  close(): void;
  /** What is known of the whole input once the first read is through. */
  about?(): About;
}

export interface About {
  /** In bytes, or for rows that are not from a file, in rows. For a URL that is read whole, it is good only for progress. */
  size?: number | undefined;
  /** See `stamp.ts`. */
  stamp?: string | undefined;
  /** The next read would give the end, so another thread need not ask. */
  isSpent?: boolean | undefined;
}

/** Part of a file, as `Extent` in `src/addon/protocol.rs`. A negative `start` is that many bytes at its end. */
export interface Extent {
  start: number;
  end?: number | undefined;
}

export const WHOLE: Extent = { start: 0 };

/** Where an input is, in a form that can go to a worker. */
export type Location =
  /** With `isPiece`, it is one of many small files, of which no stamp is wanted. */
  | { url: string; init: FetchOptions; isPiece?: boolean }
  | { blob: Blob }
  /** In Node only. It is absolute. */
  | { path: string }
  | { handle: FileSystemFileHandle };

/** As `BLOCK_BYTES` in `src/format/mod.rs`. */
export const BLOCK_BYTES = 256 << 10;

export const ignore = (): void => undefined;

export function joined(blocks: readonly Uint8Array[]): Uint8Array {
  const all = new Uint8Array(blocks.reduce((sum, { length }) => sum + length, 0));
  blocks.reduce((at, block) => (all.set(block, at), at + block.length), 0);
  return all;
}

/** A copy of `bytes`, in `spare` if that has room. Fresh memory costs several times what the copy does. */
export function copyInto(spare: ArrayBuffer | undefined, bytes: Uint8Array): Uint8Array<ArrayBuffer> {
  const copy = new Uint8Array(spare && spare.byteLength >= bytes.length ? spare : new ArrayBuffer(bytes.length + (bytes.length >> 3)), 0, bytes.length);
  copy.set(bytes);
  return copy;
}

/** A source that opens on its first read, and reports every failure by rejecting. */
export function lazily(open: () => BlockSource): BlockSource {
  let source: BlockSource | undefined;
  return {
    read: async () => (source ??= open()).read(),
    close: () => source?.close(),
    about: () => source?.about?.() ?? {},
  };
}

/** A source that is still being opened. */
export function later(opening: Promise<BlockSource>): BlockSource {
  let source: BlockSource | undefined;
  return {
    read: async () => (source ??= await opening).read(),
    close: () => void opening.then((opened) => opened.close(), ignore),
    about: () => source?.about?.() ?? {},
  };
}

export function bytesSource(whole: Uint8Array, { start, end }: Extent = WHOLE): BlockSource {
  const bytes = whole.subarray(start, end);
  const { length } = bytes;
  let at = 0;
  return {
    read() {
      if (bytes.length !== length) throw new MillraceError('DATA_LOSS', 'its buffer was transferred or resized while it was being read');
      return Promise.resolve(at < length ? bytes.subarray(at, at += BLOCK_BYTES) : undefined);
    },
    close: ignore,
    about: () => ({ size: whole.length, isSpent: at >= length }),
  };
}

/** Buffers of streams that have ended. Making one for each of many small files would cost more than reading them. */
const spares: ArrayBuffer[] = [];
const MAX_SPARES = 16;

function byobSource(reader: ReadableStreamBYOBReader): BlockSource {
  let buffer: ArrayBuffer | undefined;
  return {
    async read() {
      const { value, done } = await reader.read(new Uint8Array(buffer ?? spares.pop() ?? new ArrayBuffer(BLOCK_BYTES)));
      buffer = done ? undefined : value.buffer;
      if (done && value && spares.length < MAX_SPARES) spares.push(value.buffer);
      return done ? undefined : value;
    },
    close: () => void reader.cancel().catch(ignore),
  };
}

export function streamSource(stream: ReadableStream<unknown>): BlockSource {
  if (stream.locked) throw new MillraceError('FAILED_PRECONDITION', 'the stream already has a reader');
  try {
    // Reading into one buffer halves the cost, but only byte streams allow it.
    return byobSource(stream.getReader({ mode: 'byob' }));
  } catch {
    const reader = stream.getReader();
    let chunk = bytesSource(new Uint8Array(0));
    return {
      async read() {
        for (;;) {
          const block = await chunk.read();
          if (block) return block;
          const { value, done } = await reader.read();
          if (done) return undefined;
          if (!(value instanceof Uint8Array)) throw invalid(`expected a stream of Uint8Array, found ${describe(value)} in it`);
          chunk = bytesSource(value);
        }
      },
      close: () => void reader.cancel().catch(ignore),
    };
  }
}
