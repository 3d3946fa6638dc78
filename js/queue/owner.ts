/** The end of a queue on the thread that made it. It serves threads that cannot reach the storage, and tidies up after the dead. */

import { tray } from '../core/instance.js';
import type { Report, Spec } from '../core/plan.js';
import { patiently } from '../pause.js';
import { platform } from '../platform/platform.js';
import { DirectEnd } from './direct.js';
import { type Call, type LinkKind, OWNER_GONE, type QueueEnd, type QueueLink, type Reply } from './end.js';
import { CONSUMER, type Port, post, PRODUCER, roleOf, type ToOwner } from './protocol.js';
import { giveBack, localStorageBuffer, takeShared } from './storage.js';

/** How long a dead thread's replacement has to come, before those that wait for it are told. */
const GRACE_MS = 2000;
/** How long a guest has to say goodbye once the queue is released. */
const PARTING_MS = 1000;

/** Another thread's attachment. */
interface Guest {
  port: Port;
  /** The numbers of its calls that are waiting here, by its own ids. */
  calls: Map<number, number>;
  /** 0 until it has shown any, and then it may yet have either. */
  roles: number;
  watch: AbortController;
  /** Calls off a deadline for its hello or goodbye. Firefox keeps a dead thread's port open, and with it the whole queue. */
  reprieve?: () => void;
}

export class OwnerEnd implements QueueEnd {
  readonly #spec: Spec;
  readonly #direct: DirectEnd;
  readonly #guests = new Set<Guest>();
  #storage: SharedArrayBuffer | undefined;
  /** False once a guest has been dropped that may still touch the storage. */
  #isReusable = true;
  #roles = 0;
  #deadRoles = 0;
  #graceTimer: ReturnType<typeof setTimeout> | undefined;
  #state: 'used' | 'unused' | 'detached' = 'used';

  constructor(spec: Spec) {
    this.#spec = spec;
    this.#direct = new DirectEnd(localStorageBuffer(), spec, () => {
      this.#state = 'detached';
      clearTimeout(this.#graceTimer);
      for (const guest of this.#guests) this.#seeOff(guest);
      this.#tidy();
    });
  }

  submit(call: Call, onReply: (reply: Reply) => void): number {
    this.#roles |= roleOf(call);
    return this.#direct.submit(call, onReply);
  }

  tryNow(role: number): boolean {
    return this.#direct.tryNow(role);
  }

  abort(call: number): void {
    this.#direct.abort(call);
  }

  detach(reason?: Report): void {
    this.#direct.detach(reason);
  }

  /** The queue lives on for as long as other threads use it. */
  forget(): void {
    if (this.#state === 'used') this.#state = 'unused';
    this.#tidy();
  }

  share(kind: LinkKind): QueueLink {
    const isWatched = kind !== 'unwatched';
    if (!this.#storage && this.#state !== 'detached') {
      this.#storage = takeShared(this.#direct.core.storageBytes());
      if (this.#storage) this.#direct.moveTo(this.#storage);
    }
    if (this.#storage && isWatched && this.#direct.waits.buffer instanceof ArrayBuffer) {
      const waits = new BigInt64Array(new SharedArrayBuffer(this.#direct.waits.byteLength));
      waits.set(this.#direct.waits);
      this.#direct.waits = waits;
    }
    const { port1, port2 } = new MessageChannel();
    this.adopt(port1, kind);
    return { spec: this.#spec, waits: this.#direct.waits, port: port2, storage: this.#state === 'detached' ? undefined : this.#storage, isWatched };
  }

  /** Serves whoever holds the other end of `port`. */
  adopt(port: Port, kind: LinkKind): void {
    const isWatched = kind !== 'unwatched', guest: Guest = { port, calls: new Map(), roles: 0, watch: new AbortController() };
    this.#guests.add(guest);
    port.onmessage = ({ data }: MessageEvent<ToOwner>) => this.#serve(guest, data);
    if (this.#state === 'detached') return this.#seeOff(guest);
    // The queue would end with this thread, so a worker stays for its guests.
    if (!isWatched || !platform.isWorker()) platform.letGo(port);
    if (kind === 'prompt') guest.reprieve = patiently(() => this.#seeOff(guest), { isBackground: true });
    if (isWatched) void platform.lifeLock().then((lock) => this.#guests.has(guest) && post(port, { type: 'owner', lock }));
    if (this.#deadRoles) this.#direct.lose(0);
    this.#deadRoles = 0;
  }

  #serve(guest: Guest, message: ToOwner): void {
    switch (message.type) {
      case 'hello':
        if (this.#state !== 'detached') guest.reprieve?.();
        platform.watchPort(guest.port, message.lock, guest.watch.signal, () => {
          if (message.party !== undefined) this.#direct.evict(message.party);
          this.#deadRoles |= guest.roles || PRODUCER | CONSUMER;
          this.#remove(guest);
        });
        return post(guest.port, { type: 'welcome' });
      case 'role': return void (guest.roles |= message.role);
      case 'adopt': return this.adopt(message.port, message.kind);
      case 'call': return this.#relay(guest, message);
      case 'abort': return this.abort(guest.calls.get(message.id) ?? 0);
      case 'bye': return this.#remove(guest);
    }
  }

  #relay({ port, calls }: Guest, { id, call, parcel }: ToOwner & { type: 'call' }): void {
    if (parcel) tray.put(parcel);
    calls.set(id, 0);
    const number = this.#direct.submit(call, (reply) => {
      if (calls.delete(id)) post(port, { type: 'reply', id, reply, parcel: call.op === 'dequeue' && !reply ? tray.copy() : undefined });
    });
    if (calls.has(id)) calls.set(id, number);
  }

  #seeOff(guest: Guest): void {
    guest.reprieve?.();
    post(guest.port, { type: 'gone', reason: OWNER_GONE });
    const timer = setTimeout(() => {
      this.#isReusable = false;
      this.#remove(guest);
    }, PARTING_MS);
    guest.reprieve = () => clearTimeout(timer);
    platform.letGo(timer);
    platform.letGo(guest.port);
  }

  #remove(guest: Guest): void {
    guest.reprieve?.();
    // The last first, so that no call of the guest's is served with what an earlier one gives up.
    for (const number of [...guest.calls.values()].reverse()) this.abort(number);
    guest.calls.clear();
    guest.watch.abort();
    guest.port.close();
    this.#guests.delete(guest);
    clearTimeout(this.#graceTimer);
    if (this.#deadRoles && this.#state !== 'detached') platform.letGo(this.#graceTimer = setTimeout(() => this.#reportLoss(), GRACE_MS));
    this.#tidy();
  }

  /** Tells the queue if deaths have left one side of it with no thread. */
  #reportLoss(): void {
    const living = [...this.#guests].reduce((roles, guest) => roles | (guest.roles || PRODUCER | CONSUMER), this.#roles);
    const lost = this.#deadRoles & ~living;
    if (lost) this.#direct.lose(lost & PRODUCER || CONSUMER);
  }

  #tidy(): void {
    if (this.#guests.size > 0) return;
    if (this.#state === 'unused') return this.detach();
    if (this.#state !== 'detached' || !this.#storage) return;
    if (this.#isReusable) giveBack(this.#storage);
    this.#storage = undefined;
  }
}
