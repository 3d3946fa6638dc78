/** A stream may give one line at a time, and each block costs a trip to the worker. */

import { isPauseDue, nextTask, pause } from '../pause.js';
import { BLOCK_BYTES, type BlockSource, ignore } from './blocks.js';

const SHORT_BYTES = BLOCK_BYTES >> 3;

/** Joins the short blocks that come within one task. It never holds one back for longer, so a live feed has no delay. */
export function gathering(source: BlockSource): BlockSource {
  let next: Promise<Uint8Array | undefined> | undefined, buffer: Uint8Array | undefined;
  const isShort = (block: Uint8Array | void): block is Uint8Array => block !== undefined && block.length < SHORT_BYTES;
  return {
    async read() {
      if (isPauseDue()) await pause();
      const first = await (next ?? source.read());
      next = undefined;
      if (!isShort(first)) return first;
      const lull = nextTask();
      let length = 0;
      buffer ??= new Uint8Array(BLOCK_BYTES);
      // Whatever ends this loop, be it the end or an error, stays in `next` for the next read.
      for (let block: Uint8Array | void = first; isShort(block); block = await Promise.race([next = source.read(), lull]).catch(ignore)) {
        next = undefined;
        buffer.set(block, length);
        length += block.length;
        if (length > BLOCK_BYTES - SHORT_BYTES || isPauseDue()) break;
      }
      return buffer.subarray(0, length);
    },
    close: () => source.close(),
  };
}
