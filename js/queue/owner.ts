/** The end of a queue on the thread that made it. It serves the threads that cannot reach the storage. */

import { tray } from '../core/instance.js';
import type { Report } from '../core/plan.js';
import { DirectEnd } from './direct.js';
import { type Call, type QueueEnd, type QueueLink, type QueueSpec, type Reply, report } from './end.js';
import { post, type ToOwner } from './protocol.js';
import { giveBack, localStorageBuffer, takeShared } from './storage.js';

const OWNER_GONE = report('UNAVAILABLE', 'the thread that owns the queue has released it or is gone');

export class OwnerEnd implements QueueEnd {
  readonly #spec: QueueSpec;
  readonly #direct: DirectEnd;
  /** For each link, the numbers of its calls that are waiting here. */
  readonly #links = new Map<MessagePort, Map<number, number>>();
  #storage: SharedArrayBuffer | undefined;
  #detached = false;

  constructor(spec: QueueSpec) {
    this.#spec = spec;
    this.#direct = new DirectEnd(localStorageBuffer(), spec, () => {
      this.#detached = true;
      for (const port of this.#links.keys()) post(port, { type: 'gone', reason: OWNER_GONE });
      this.#recycle();
    });
  }

  submit(call: Call, onReply: (reply: Reply) => void): number {
    return this.#direct.submit(call, onReply);
  }

  abort(call: number): void {
    this.#direct.abort(call);
  }

  detach(reason?: Report): void {
    this.#direct.detach(reason);
  }

  share(): QueueLink {
    if (!this.#storage) {
      this.#storage = takeShared(this.#direct.core.storageBytes());
      if (this.#storage) this.#direct.moveTo(this.#storage);
    }
    const { port1, port2 } = new MessageChannel(), calls = new Map<number, number>();
    this.#links.set(port1, calls);
    port1.onmessage = ({ data }: MessageEvent<ToOwner>) => this.#serve(port1, calls, data);
    return { spec: this.#spec, port: port2, storage: this.#storage };
  }

  #serve(port: MessagePort, calls: Map<number, number>, message: ToOwner): void {
    if (message.type === 'call') {
      const { id, call, parcel } = message;
      if (parcel) tray.put(parcel);
      calls.set(id, 0);
      const number = this.submit(call, (reply) => {
        calls.delete(id);
        post(port, { type: 'reply', id, reply, parcel: call.op === 'dequeue' && !reply ? tray.copy() : undefined });
      });
      if (calls.has(id)) calls.set(id, number);
    } else if (message.type === 'abort') {
      this.abort(calls.get(message.id) ?? 0);
    } else {
      for (const number of [...calls.values()].reverse()) this.abort(number);
      this.#links.delete(port);
      port.close();
      this.#recycle();
    }
  }

  #recycle(): void {
    if (!this.#detached || this.#links.size > 0 || !this.#storage) return;
    giveBack(this.#storage);
    this.#storage = undefined;
  }
}
