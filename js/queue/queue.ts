import { QueueShape } from '../core/generated/millrace.js';
import { explain, tray } from '../core/instance.js';
import { loadCore, withCore } from '../core/module.js';
import type { Spec } from '../core/plan.js';
import type { Batched } from '../dataset/batching.js';
import { cancelled, invalid, MillraceError, Originals } from '../errors.js';
import { checkOptions, describe, integer } from '../options.js';
import { isPauseDue, pause } from '../pause.js';
import { platform } from '../platform/platform.js';
import { ElementReader } from '../tensor/read.js';
import type { Element, Fields, ValueInput } from '../tensor/types.js';
import { ParcelWriter } from '../tensor/write.js';
import { GuestEnd } from './attach.js';
import { type Call, ENQUEUE, errorOf, EXACTLY, failWith, isEnd, type LinkKind, type QueueEnd, type QueueLink, type Reply, type Status, UP_TO } from './end.js';
import { OwnerEnd } from './owner.js';
import { CONSUMER, PRODUCER } from './protocol.js';

/** The options of a call that may have to wait. */
export interface CallOptions {
  /** Ends a wait. Nothing is lost: a call that has already got its turn succeeds all the same. */
  signal?: AbortSignal | undefined;
}

/** The options of `dequeue`, `dequeueMany` and `dequeueUpTo`. */
export interface DequeueOptions extends CallOptions {
  /** Reuse the typed arrays' buffers, which is faster. The result is then good only until the next such call. */
  reuseBuffers?: boolean;
}

/** What a queue's `stats()` gives. */
export interface QueueStats extends Status {
  /** `Infinity` if the queue is unbounded. */
  capacity: number;
}

/** A value for each field. */
export type ElementInput<S extends Fields> = { readonly [K in keyof S]: ValueInput };

/** Lets one other thread attach: `worker.postMessage(handle, handle.transfer)`. */
export interface QueueHandle<S extends Fields = Fields> {
  /** What `postMessage` must transfer. Its type is opaque, so that it suits both browsers and Node. */
  readonly transfer: never[];
  /** Only for the compiler. */
  readonly typed?: S;
  /** @internal */
  readonly link: QueueLink;
  /** @internal */
  readonly sharedName: string | undefined;
  /** @internal Spares the other thread from compiling the core. */
  readonly module: WebAssembly.Module | undefined;
}

/** @internal What the `Queue` objects of one queue on one thread have in common. */
export interface Backing {
  end: QueueEnd;
  spec: Spec;
  shape: QueueShape;
  sharedName: string | undefined;
  originals: Originals;
}

const DEQUEUE: Call = { op: 'dequeue', how: EXACTLY, rows: 1 };
const DONE = /* @__PURE__ */ Promise.resolve();
const nothing = (): undefined => undefined;

const named = new Map<string, Backing>();
const attached = new WeakSet<object>();
let dropped: FinalizationRegistry<QueueEnd> | undefined;

/** @internal */
export function backingOf(end: QueueEnd, spec: Spec, sharedName?: string): Backing {
  const backing = { end, spec, shape: new QueueShape(spec), sharedName, originals: new Originals() };
  if (sharedName !== undefined && !named.has(sharedName)) named.set(sharedName, backing);
  (dropped ??= new FinalizationRegistry((unused) => unused.forget())).register(backing, end);
  return backing;
}

/** @internal A new queue, or the one that has this name. */
export function openQueue(spec: Spec, sharedName: string | undefined, isDeclared: boolean): Backing {
  return withCore(() => {
    if (isDeclared) new QueueShape(spec).checkDeclared();
    const existing = sharedName === undefined ? undefined : named.get(sharedName);
    try {
      existing?.shape.checkSame(spec);
    } catch (thrown) {
      throw invalid(`the shared queue ${describe(sharedName)} exists: ${(explain(thrown) as MillraceError).detail}`);
    }
    return existing ?? backingOf(new OwnerEnd(spec), spec, sharedName);
  });
}

/** A queue of elements, for any number of producers and consumers on any threads. Calls are served in order of arrival. */
export class Queue<S extends Fields = Fields> implements AsyncIterable<Element<S>> {
  /** @internal */
  readonly backing: Backing;
  readonly #writer: ParcelWriter;
  /** By whether they read batches, and whether they reuse buffers. */
  readonly #readers: (ElementReader | undefined)[] = [];

  /** @internal */
  constructor(backing: Backing) {
    this.backing = backing;
    this.#writer = new ParcelWriter(backing.spec.fields, true);
  }

  /** The queue that another thread shared. Each handle works once. */
  static async attach<S extends Fields>(handle: QueueHandle<S>): Promise<Queue<S>> {
    const { link, sharedName, module } = Object(handle) as Partial<QueueHandle>;
    if (!(link?.port instanceof MessagePort)) throw invalid(`expected the handle that queue.share() gave, found ${describe(handle)}`);
    if (attached.has(link.port)) throw new MillraceError('FAILED_PRECONDITION', 'this handle was already attached; call share() for each thread');
    attached.add(link.port);
    loadCore(module);
    const end = new GuestEnd(link);
    await end.ready;
    return new Queue(backingOf(end, link.spec, sharedName));
  }

  /** A handle for one other thread. */
  share(): QueueHandle<S> {
    return this.handle('open');
  }

  /** @internal */
  handle(kind: LinkKind): QueueHandle<S> {
    const link = this.backing.end.share(kind);
    return { link, sharedName: this.backing.sharedName, module: link.storage && loadCore(), transfer: [link.port as never] };
  }

  /** Adds one element, waiting while the queue is full. The values are copied before this returns. */
  enqueue(element: ElementInput<S>, options?: CallOptions): Promise<void> {
    try {
      this.#writer.addElement(element);
      this.#writer.end();
    } catch (error) {
      return Promise.reject(error);
    }
    if (options?.signal?.aborted || !this.backing.end.tryNow(PRODUCER)) return this.#request(ENQUEUE, options, nothing);
    return isPauseDue() ? pause() : DONE;
  }

  /** Adds a row for each index along the first axis of every field. If it fails, the error's `enqueued` says how many went in. */
  enqueueMany(columns: ElementInput<S>, options?: CallOptions): Promise<void> {
    return this.#request(ENQUEUE, options, nothing, () => {
      this.#writer.setColumns(columns);
      this.#writer.end();
    });
  }

  /** @internal A runner's own enqueue, which does not keep a process alive. */
  enqueueParcel(parcel: Uint8Array, options?: CallOptions): Promise<void> {
    return this.#request(ENQUEUE, options, nothing, () => tray.put(parcel), { isBackground: true });
  }

  /** Removes one element, waiting for it. Throws `OUT_OF_RANGE` once the queue is closed and empty. */
  dequeue(options?: DequeueOptions): Promise<Element<S>> {
    return this.#dequeue(options, false);
  }

  #dequeue(options: DequeueOptions | undefined, endIsUndefined: boolean): Promise<Element<S>> {
    if (options?.signal?.aborted || !this.backing.end.tryNow(CONSUMER)) return this.#takeRows(DEQUEUE, options, undefined, endIsUndefined);
    const element = Promise.resolve(this.#reader(false, options).readTray() as Element<S>);
    return isPauseDue() ? element.finally(pause) : element;
  }

  /** Removes exactly `count` elements, as a batch. Throws `OUT_OF_RANGE`, and leaves them, if the queue closes with fewer. */
  dequeueMany(count: number, options?: DequeueOptions): Promise<Element<Batched<S, 'ragged'>>> {
    return this.#dequeueBatch(EXACTLY, count, options);
  }

  /** Like `dequeueMany`, but once the queue is closed it takes what is left. */
  dequeueUpTo(count: number, options?: DequeueOptions): Promise<Element<Batched<S, 'ragged'>>> {
    return this.#dequeueBatch(UP_TO, count, options);
  }

  #dequeueBatch<T>(how: number, rows: number, options: DequeueOptions | undefined): Promise<T> {
    return this.#takeRows({ op: 'dequeue', how, rows }, options, () => {
      integer('the count', rows, 0);
      this.backing.shape.checkBatching();
    });
  }

  #takeRows<T>(call: Call, options: DequeueOptions | undefined, prepare: (() => void) | undefined, endIsUndefined = false): Promise<T> {
    const take = (): T => {
      this.backing.shape.present(call !== DEQUEUE);
      return this.#reader(call !== DEQUEUE, options).readTray() as T;
    };
    return this.#request(call, options, take, prepare, { endIsUndefined });
  }

  #reader(ofBatches: boolean, options: DequeueOptions | undefined): ElementReader {
    const reuse = options?.reuseBuffers ?? false, { shape, spec } = this.backing;
    return this.#readers[2 * Number(ofBatches) + Number(reuse)] ??= new ElementReader(ofBatches ? shape.batchFields() : spec.fields, reuse);
  }

  /** The count of elements in the queue, not counting those that a waiting dequeue has claimed. */
  async size(): Promise<number> {
    return (await this.stats()).size;
  }

  /** Whether the queue takes no more elements. It may still hold some. */
  async isClosed(): Promise<boolean> {
    return (await this.stats()).closed;
  }

  /** How full the queue is, and which side has had to wait for the other. */
  stats(): Promise<QueueStats> {
    return this.#request({ op: 'status' }, undefined, (reply) => ({ ...reply as Status, capacity: this.backing.spec.policy.capacity ?? Infinity }));
  }

  /**
   * Says that no more elements will come. Consumers get what is left, and then the end. It waits its turn behind
   * enqueues that wait for room, unless `cancelPendingEnqueues` fails those with `CANCELLED`.
   */
  close(options: CallOptions & { cancelPendingEnqueues?: boolean } = {}): Promise<void> {
    const call: Call = options.cancelPendingEnqueues ? { op: 'abandon', failure: undefined } : { op: 'close' };
    return this.#request(call, options, nothing, () => checkOptions('close', options, ['cancelPendingEnqueues', 'signal']));
  }

  /** Closes the queue at once. Consumers get what is left, and then `error` in place of the end. */
  fail(error: unknown): Promise<void> {
    return this.#request(failWith(this.backing.originals.keep(error)), undefined, nothing);
  }

  /** Lets go of the queue on this thread. If this thread made it, other threads get `UNAVAILABLE`. */
  release(): void {
    const { end, sharedName } = this.backing;
    if (sharedName !== undefined && named.get(sharedName) === this.backing) named.delete(sharedName);
    end.detach();
  }

  /** Dequeues until the queue is closed and empty. Leaving the loop early leaves the queue as it is. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Element<S>, void, undefined> {
    for (let element; (element = await this.#dequeue(undefined, true));) yield element;
  }

  /** `prepare` may throw. `take` runs on success, while any rows are on the tray. */
  #request<T>(
    call: Call, options: CallOptions | undefined, take: (reply: Reply) => T, prepare?: () => void, { endIsUndefined = false, isBackground = false } = {},
  ): Promise<T> {
    const { end, originals } = this.backing, signal = options?.signal;
    let isAnswered = false;
    const answer = new Promise<T>((resolve, reject) => {
      let abort: (() => void) | undefined;
      const fail = (error: unknown, enqueued = 0): void =>
        reject(call.op === 'enqueue' && error instanceof MillraceError ? Object.assign(error, { enqueued }) : error);
      try {
        if (signal?.aborted) throw cancelled(signal);
        prepare?.();
      } catch (thrown) {
        return fail(explain(thrown));
      }
      const number = end.submit(call, (reply) => {
        isAnswered = true;
        if (abort) signal?.removeEventListener('abort', abort);
        try {
          if (!reply || 'size' in reply) return resolve(take(reply));
          if (endIsUndefined && isEnd(reply)) return resolve(undefined as T);
          fail(signal && 'aborted' in reply ? cancelled(signal) : originals.restore(errorOf(reply)), 'enqueued' in reply ? reply.enqueued : 0);
        } catch (thrown) {
          fail(explain(thrown));
        }
      });
      if (!isAnswered) signal?.addEventListener('abort', abort = () => end.abort(number));
    });
    const result = isAnswered || isBackground ? answer : platform.hold(answer);
    // A loop that never has to wait would otherwise freeze its thread.
    return isPauseDue() ? result.finally(pause) : result;
  }
}
