/** This thread's instance of the Rust core, and the tray through which bytes cross (`src/bindings/tray.rs`). */

import { fromReport, type InputName, isReport, MillraceError } from '../errors.js';
import { Views } from '../tensor/dtype.js';
import { fingerprint, initSync, recordPanics, takePanic, trayAddress, trayLength, trayResize } from './generated/millrace.js';

let memory: WebAssembly.Memory | undefined;
let views = new Views(new ArrayBuffer(0));

export function instantiate(module: WebAssembly.Module): void {
  memory = initSync({ module }).memory;
  recordPanics();
}

/** The core's memory. A view of it is good until the next call into the core, which may grow it. */
export function heap(): Views {
  if (views.bytes.length === 0 && memory) views = new Views(memory.buffer);
  return views;
}

export const tray = {
  address: trayAddress,
  length: trayLength,
  /** Sets its length, keeps that many of its first bytes, and gives its address. */
  resize: trayResize,
  put(content: Uint8Array): void {
    const at = trayResize(content.length, 0);
    heap().bytes.set(content, at);
  },
  /** A copy that can be transferred. */
  copy(): Uint8Array<ArrayBuffer> {
    const at = trayAddress();
    return new Uint8Array(heap().bytes.subarray(at, at + trayLength()));
  },
};

const HASHED_BYTES = 1 << 20;

let encoder: TextEncoder | undefined;

/** Making one costs more than encoding a short text. */
export const textEncoder = (): TextEncoder => encoder ??= new TextEncoder();

/** 64 bits that stand for some content. Users store them, so they must stay the same across releases. */
export function hashOf(content: string | Uint8Array): string {
  const bytes = typeof content === 'string' ? textEncoder().encode(content) : content, hashes = [];
  for (let at = 0; at === 0 || at < bytes.length; at += HASHED_BYTES) {
    tray.put(bytes.subarray(at, at + HASHED_BYTES));
    hashes.push(fingerprint().toString(36));
  }
  return hashes.length > 1 ? hashOf(hashes.join()) : hashes.join();
}

/** Turns what the core throws, an error's report or a trap, into a MillraceError. Anything else passes through. */
export function explain(thrown: unknown, inputs?: readonly InputName[]): unknown {
  if (isReport(thrown)) return fromReport(thrown, inputs);
  if (!(thrown instanceof WebAssembly.RuntimeError)) return thrown;
  const cause = takePanic() ?? thrown.message;
  return new MillraceError('INTERNAL', `the WebAssembly core trapped (${cause}); it ran out of memory or has a bug`, { cause: thrown });
}

export function guarded<T>(call: () => T, inputs?: readonly InputName[]): T {
  try {
    return call();
  } catch (thrown) {
    throw explain(thrown, inputs);
  }
}
