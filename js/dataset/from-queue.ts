import { tray } from '../core/instance.js';
import { invalid } from '../errors.js';
import type { BlockSource } from '../io/blocks.js';
import { describe } from '../options.js';
import { dequeueInto, SOME } from '../queue/end.js';
import { Queue } from '../queue/queue.js';
import type { Fields } from '../tensor/types.js';
import { fromSource } from './blueprint.js';
import { Dataset } from './dataset.js';

/**
 * A dataset of what comes out of a queue, until it is closed. A pipeline reads ahead, so stopping it early
 * discards some elements that it has dequeued.
 */
export function fromQueue<S extends Fields>(queue: Queue<S>): Dataset<S> {
  if (!(queue instanceof Queue)) throw invalid(`fromQueue: expected a queue, found ${describe(queue)}`);
  function open(): BlockSource {
    const { end, originals } = queue.backing;
    let call = 0;
    return {
      async read() {
        let parcel: Uint8Array | undefined;
        await dequeueInto(end, SOME, () => { parcel = tray.copy(); }, (number) => { call = number; }).catch((error: unknown) => { throw originals.restore(error); });
        return parcel;
      },
      close: () => end.abort(call),
    };
  }
  return new Dataset(fromSource({ parcels: queue.backing.spec.fields }, [{ name: 'fromQueue', unit: 'record', isOneShot: true, isFleeting: true, open }]));
}
