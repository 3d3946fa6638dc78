/** The end of a queue whose storage this thread cannot reach. Each call goes to the owner. */

import { tray } from '../core/instance.js';
import type { Report } from '../core/plan.js';
import { type Call, DETACHED, type Reply } from './end.js';
import { type FromOwner, type Port, post } from './protocol.js';

export class PortEnd {
  readonly #port: Port;
  readonly #onDetached: () => void;
  readonly #callbacks = new Map<number, (reply: Reply) => void>();
  #calls = 0;
  #refusal: Report | undefined;

  constructor(port: Port, onDetached: () => void) {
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
