/** Times one loader, and checks what it gives. */

import { watchFrames } from '../views/frames.js';

export type Loader = (file: Blob, words: string[]) => AsyncIterable<{ ids: Int32Array; era: Int32Array }>;

export interface Result {
  rows: number;
  /** Of every row's label and ids. It ignores the order of the rows, since the two shuffles differ. */
  checksum: number;
  ms: number;
  freezeMs: number;
}

export async function measure(batches: ReturnType<Loader>, onFrame?: (rows: number, ms: number) => void): Promise<Result> {
  let rows = 0, checksum = 0;
  const startMs = performance.now(), frames = watchFrames((nowMs) => onFrame?.(rows, nowMs - startMs));
  try {
    for await (const { ids, era } of batches) {
      const width = ids.length / era.length;
      for (let row = 0; row < era.length; row++) {
        let hash = (era[row] ?? 0) + 1, end = (row + 1) * width;
        while (end > row * width && ids[end - 1] === 0) end--;
        for (let at = row * width; at < end; at++) hash = Math.imul(hash ^ (hash >>> 15) ^ (ids[at] ?? 0), 0x9e3779b1);
        checksum = (checksum + hash) >>> 0;
      }
      rows += era.length;
    }
    return { rows, checksum, ms: performance.now() - startMs, freezeMs: frames.stop() };
  } finally {
    frames.stop();
  }
}
