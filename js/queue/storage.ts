/** Buffers for queues. Shared ones are reused, because Chromium is slow to free them and allows about a thousand. */

import { platform } from '../platform/platform.js';

/** As `MAX_BYTES` in `src/queue/memory.rs`. */
const MAX_BYTES = 2 ** 30;
const HEADER_BYTES = 256;
/** More than the passes that may be awake at once. */
const MAX_SPARE = 16, MAX_SPARE_BYTES = 32 << 20;

const spare: SharedArrayBuffer[] = [];

export const localStorageBuffer = (): ArrayBuffer => new ArrayBuffer(HEADER_BYTES);

/** `undefined` where threads cannot share a growable buffer and wait on it. Queues then use ports. */
export function takeShared(bytes: number): SharedArrayBuffer | undefined {
  if (!platform.canShareMemory() || !('waitAsync' in Atomics) || !('grow' in SharedArrayBuffer.prototype)) return undefined;
  try {
    const storage = spare.pop() ?? new SharedArrayBuffer(bytes, { maxByteLength: MAX_BYTES });
    if (storage.byteLength < bytes) storage.grow(bytes);
    return storage;
  } catch {
    // The platform has refused to reserve the address space.
    return undefined;
  }
}

/** No thread may touch `storage` after this. Its next queue overwrites the header, and so all that counts. */
export function giveBack(storage: SharedArrayBuffer): void {
  if (spare.length < MAX_SPARE && storage.byteLength <= MAX_SPARE_BYTES) spare.push(storage);
}
