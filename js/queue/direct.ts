/** The end of a queue whose storage this thread can reach. */

import { QueueCore } from '../core/generated/millrace.js';
import type { Report, Spec } from '../core/plan.js';
import { isReport } from '../errors.js';
import { type Call, DETACHED, type Reply } from './end.js';
import { PRODUCER, roleOf } from './protocol.js';

/** As `SIGNAL` in `src/queue/log.rs`. */
const SIGNAL = 16;

export class DirectEnd {
  readonly core: QueueCore;
  /** The microseconds that finished enqueues, and dequeues, have waited. Threads that share the storage share this too. */
  waits: BigInt64Array = new BigInt64Array(2);
  readonly #callbacks = new Map<number, (reply: Reply) => void>();
  #isShared: boolean;
  #isWaiting = false;
  #refusal: Report | undefined;
  #freed = false;
  readonly #onDetached: () => void;

  /** `onDetached` is called once this end will never touch the storage again. */
  constructor(storage: ArrayBufferLike, spec: Spec, onDetached: () => void) {
    this.core = new QueueCore(storage, spec);
    this.#isShared = !(storage instanceof ArrayBuffer);
    this.#onDetached = onDetached;
  }

  moveTo(storage: SharedArrayBuffer): void {
    this.core.moveTo(storage);
    this.#isShared = true;
    this.#pump();
  }

  submit(call: Call, onReply: (reply: Reply) => void): number {
    let number = 0;
    try {
      if (!this.#refusal) number = this.#start(call);
    } catch (refused) {
      if (!isReport(refused)) throw refused;
      onReply({ refused, enqueued: 0 });
      return 0;
    }
    if (this.#refusal) onReply({ refused: this.#refusal, enqueued: 0 });
    else this.#callbacks.set(number, call.op === 'status' ? (reply) => onReply(this.#withWaits(reply)) : onReply);
    this.#pump();
    if (roleOf(call) && this.#callbacks.has(number)) this.#time(number, roleOf(call), onReply);
    return number;
  }

  #time(call: number, role: number, onReply: (reply: Reply) => void): void {
    const start = performance.now();
    this.#callbacks.set(call, (reply) => {
      Atomics.add(this.waits, role - 1, BigInt(Math.round((performance.now() - start) * 1000)));
      onReply(reply);
    });
  }

  #withWaits(reply: Reply): Reply {
    const ms = (side: number): number => Number(Atomics.load(this.waits, side)) / 1000;
    return reply && 'size' in reply ? { ...reply, producerWaitMs: ms(0), consumerWaitMs: ms(1) } : reply;
  }

  tryNow(role: number): boolean {
    return !this.#refusal && (role === PRODUCER ? this.core.tryEnqueue() : this.core.tryDequeue());
  }

  #start(call: Call): number {
    switch (call.op) {
      case 'enqueue': return this.core.enqueue();
      case 'dequeue': return this.core.dequeue(call.how, call.rows);
      case 'close': return this.core.close();
      case 'abandon': return this.core.abandon(call.failure);
      case 'status': return this.core.status();
    }
  }

  abort(call: number): void {
    if (!this.#callbacks.has(call)) return;
    this.core.abort(call);
    this.#pump();
  }

  /** Ends the calls of a party that has gone, and frees the lock if it died holding it. */
  evict(party: number): void {
    if (this.#refusal) return;
    this.core.evict(party);
    this.#pump();
  }

  /** Says that every thread on one side has died, or with 0 that a new one has come. */
  lose(side: number): void {
    if (this.#refusal) return;
    this.core.lose(side);
    this.#pump();
  }

  /** Leaves without taking the lock: with the owner gone, nobody would free it if its holder died. */
  forsake(reason: Report): void {
    this.#pump();
    this.#free(this.#refusal ??= reason);
  }

  detach(reason = DETACHED): void {
    if (this.#refusal) return;
    this.#refusal = reason;
    this.core.evict(this.core.party());
    this.#pump();
  }

  #pump(): void {
    while (!this.#freed) {
      let signal;
      try {
        signal = this.core.poll();
      } catch (thrown) {
        if (!isReport(thrown)) throw thrown;
        this.#refusal ??= thrown;
      }
      for (let call; !this.#freed && (call = this.core.nextReply());) {
        const onReply = this.#callbacks.get(call);
        this.#callbacks.delete(call);
        onReply?.(this.core.takeReply());
      }
      if (signal === undefined && this.#refusal) return this.#free(this.#refusal);
      // One wait serves every call: whatever changes the signal after it began will end it.
      if (signal === undefined || !this.#isShared || this.#isWaiting || this.#freed) return;
      const wait = Atomics.waitAsync(this.core.words(), SIGNAL, signal);
      if (wait.async) {
        this.#isWaiting = true;
        return void wait.value.then(() => {
          this.#isWaiting = false;
          this.#pump();
        });
      }
    }
  }

  #free(refused: Report): void {
    if (this.#freed) return;
    this.#freed = true;
    this.core.free();
    for (const onReply of this.#callbacks.values()) onReply({ refused, enqueued: 0 });
    this.#callbacks.clear();
    this.#onDetached();
  }
}
