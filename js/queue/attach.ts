/** The end of a queue that another thread owns. */

import { tray } from '../core/instance.js';
import type { Report } from '../core/plan.js';
import { DirectEnd } from './direct.js';
import { type Call, DETACHED, type QueueEnd, type QueueLink, type Reply } from './end.js';
import { type FromOwner, post } from './protocol.js';

/** Sends each call to the owner. */
class PortEnd implements QueueEnd {
  readonly #port: MessagePort;
  readonly #onDetached: () => void;
  readonly #callbacks = new Map<number, (reply: Reply) => void>();
  #calls = 0;
  #refusal: Report | undefined;

  constructor(port: MessagePort, onDetached: () => void) {
    this.#port = port;
    this.#onDetached = onDetached;
  }

  submit(call: Call, onReply: (reply: Reply) => void): number {
    const id = ++this.#calls;
    if (this.#refusal) {
      onReply({ refused: this.#refusal, enqueued: 0 });
    } else {
      this.#callbacks.set(id, onReply);
      post(this.#port, { type: 'call', id, call, parcel: call.op === 'enqueue' ? tray.copy() : undefined });
    }
    return id;
  }

  receive({ id, reply, parcel }: FromOwner & { type: 'reply' }): void {
    const onReply = this.#callbacks.get(id);
    this.#callbacks.delete(id);
    if (parcel) tray.put(parcel);
    onReply?.(reply);
  }

  abort(id: number): void {
    if (this.#callbacks.has(id)) post(this.#port, { type: 'abort', id });
  }

  detach(refused = DETACHED): void {
    if (this.#refusal) return;
    this.#refusal = refused;
    for (const onReply of this.#callbacks.values()) onReply({ refused, enqueued: 0 });
    this.#callbacks.clear();
    this.#onDetached();
  }
}

export function attach({ spec, port, storage }: QueueLink): QueueEnd {
  const leave = (): void => {
    post(port, { type: 'bye' });
    port.close();
  };
  const end = storage ? new DirectEnd(storage, spec, leave) : new PortEnd(port, leave);
  port.onmessage = ({ data }: MessageEvent<FromOwner>) => {
    if (data.type === 'gone') end.detach(data.reason);
    else if (end instanceof PortEnd) end.receive(data);
  };
  return end;
}
