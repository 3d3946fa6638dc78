/** The end of a queue that another thread owns. */

import type { Report } from '../core/plan.js';
import { fromReport, MillraceError } from '../errors.js';
import { patiently } from '../pause.js';
import { platform } from '../platform/platform.js';
import { DirectEnd } from './direct.js';
import { type Call, DETACHED, type LinkKind, OWNER_GONE, type QueueEnd, type QueueLink, type Reply } from './end.js';
import { type FromOwner, type Port, post, roleOf } from './protocol.js';
import { PortEnd } from './remote.js';

export class GuestEnd implements QueueEnd {
  readonly #link: QueueLink<Port>;
  readonly #end: DirectEnd | PortEnd;
  readonly #watch = new AbortController();
  #roles = 0;
  #hasLeft = false;
  /** The storage may not be used before this. If this thread died holding its lock, nobody would know. */
  readonly ready: Promise<void>;

  constructor(link: QueueLink<Port>) {
    const { spec, port, storage, isWatched } = this.#link = link;
    const leave = (): void => {
      this.#hasLeft = true;
      // The default reason has a stack trace, which would keep the caller's queue from being collected.
      this.#watch.abort(DETACHED);
      post(port, { type: 'bye' });
      port.close();
    };
    const end = this.#end = storage ? new DirectEnd(storage, spec, leave) : new PortEnd(port, leave);
    if (end instanceof DirectEnd && link.waits) end.waits = link.waits;
    const party = end instanceof DirectEnd ? end.core.party() : undefined;
    this.ready = new Promise((resolve, reject) => {
      const stopWaiting = isWatched ? patiently(() => lose(OWNER_GONE)) : resolve;
      const lose = (reason: Report): void => {
        stopWaiting();
        if (end instanceof DirectEnd) end.forsake(reason);
        else end.detach(reason);
        reject(fromReport(reason));
      };
      port.onmessage = ({ data }: MessageEvent<FromOwner>) => {
        if (data.type === 'reply') return (end as PortEnd).receive(data);
        if (data.type === 'gone') return lose(data.reason);
        if (data.type === 'owner') return platform.watchPort(port, data.lock, this.#watch.signal, () => lose(OWNER_GONE));
        stopWaiting();
        resolve();
      };
      platform.letGo(port);
      if (isWatched) void platform.lifeLock().then((lock) => this.#hasLeft || post(port, { type: 'hello', lock, party }));
      else resolve();
    });
  }

  submit(call: Call, onReply: (reply: Reply) => void): number {
    const role = roleOf(call);
    if (role & ~this.#roles && this.#link.isWatched && !this.#hasLeft) post(this.#link.port, { type: 'role', role });
    this.#roles |= role;
    return this.#end.submit(call, onReply);
  }

  tryNow(role: number): boolean {
    return this.#end instanceof DirectEnd && this.#end.tryNow(role);
  }

  abort(call: number): void {
    this.#end.abort(call);
  }

  detach(reason?: Report): void {
    this.#end.detach(reason);
  }

  forget(): void {
    this.detach();
  }

  share(kind: LinkKind): QueueLink {
    if (this.#hasLeft) throw fromReport(DETACHED);
    if (!(this.#link.port instanceof MessagePort)) throw new MillraceError('FAILED_PRECONDITION', 'a queue from a Feeder cannot be shared; connect from each thread');
    const { port1, port2 } = new MessageChannel();
    post(this.#link.port, { type: 'adopt', port: port1, kind });
    return { ...this.#link, port: port2, isWatched: true };
  }
}
