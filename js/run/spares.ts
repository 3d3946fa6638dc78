/**
 * Has a worker allocate large tensors' buffers for the page.
 *
 * Fresh memory costs a page fault for every 4 KiB, ten times what copying into it does. So when the page keeps
 * needing large buffers of one size, a worker makes them and touches their pages ahead of time.
 */

import { newestWorker, newRunId, type PoolWorker } from './pool.js';

export const LARGE_BYTES = 256 << 10;
/** Needs of one size, each within `IDLE_MS` of the last, before a worker is asked. */
const STREAK = 8;
const IDLE_MS = 1000;
/** For each size. At least one buffer is kept whatever its size, and at most this many sizes. */
const AHEAD_BYTES = 12 << 20, MAX_SIZES = 4;

class Supply {
  readonly #bytes: number;
  readonly #id = newRunId();
  readonly #ready: ArrayBuffer[] = [];
  readonly #timer = setInterval(() => this.#expire(), IDLE_MS);
  #worker: PoolWorker | undefined;
  #needs = 0;
  #needsAtLastTick = 0;
  #ordered = 0;

  constructor(bytes: number) {
    this.#bytes = bytes;
  }

  take(): ArrayBuffer | undefined {
    if (++this.#needs === STREAK) this.#hire();
    const buffer = this.#ready.pop(), wanted = Math.ceil(AHEAD_BYTES / this.#bytes);
    for (; this.#worker && this.#ordered + this.#ready.length < wanted; this.#ordered++) this.#worker.post({ type: 'allocate', run: this.#id, bytes: this.#bytes });
    return buffer;
  }

  /** Without a worker, the page allocates for itself. */
  #hire(): void {
    try {
      this.#worker = newestWorker();
    } catch {
      return;
    }
    this.#worker.join(this.#id, {
      receive: (message) => {
        this.#ordered--;
        if (message.type === 'buffer') this.#ready.push(message.buffer);
      },
      fail: () => { this.#worker = undefined; },
    }, []);
  }

  #expire(): void {
    if (this.#needs === this.#needsAtLastTick) {
      clearInterval(this.#timer);
      this.#worker?.leave(this.#id);
      supplies.delete(this.#bytes);
    }
    this.#needsAtLastTick = this.#needs;
  }
}

const supplies = new Map<number, Supply>();

/** A buffer of exactly this size, if one is ready. */
export function takeSpare(bytes: number): ArrayBuffer | undefined {
  if (!supplies.has(bytes) && supplies.size < MAX_SIZES && globalThis.document) supplies.set(bytes, new Supply(bytes));
  return supplies.get(bytes)?.take();
}
