/** The iterator that a dataset gives, and the pass over the data behind it. */

import { CheckedPlan, Outlet } from '../core/generated/millrace.js';
import { explain } from '../core/instance.js';
import type { Blueprint } from '../dataset/blueprint.js';
import { cancelled } from '../errors.js';
import { isPauseDue, pause } from '../pause.js';
import { dequeueInto, NEXT_RUN } from '../queue/end.js';
import { OwnerEnd } from '../queue/owner.js';
import { ElementReader } from '../tensor/read.js';
import type { Element, Fields } from '../tensor/types.js';
import { Session } from './session.js';

export interface IterateOptions {
  /** How many workers to use. By default there is one, and more join if the work is heavy enough to share. */
  workers?: number;
  /** Stops the run. The iterator then throws a `MillraceError` with code `CANCELLED`. */
  signal?: AbortSignal;
  /** Which epoch's random order to use. By default, the dataset's next. */
  epoch?: number;
  /** Reuse the typed arrays' buffers, which is faster. An element is then good only until the next is asked for. */
  reuseBuffers?: boolean;
}

export interface Stats {
  /** Records that `onError: 'skip'` has left out. Reading runs ahead, so the count is final only at the end. */
  skipped: number;
}

/** What a pass needs from its dataset. It is asked for at the first `next()`. */
export type Begin = () => { blueprint: Blueprint | Promise<Blueprint>; seed: number; epoch: number };

/** The pipeline runs this far ahead of the consumer, or further if `prefetch` asks. */
const READ_AHEAD_BYTES = 4 << 20, READ_AHEAD_ELEMENTS = 2;

type Result = IteratorResult<Element, undefined>;

class Pass {
  readonly #begin: Begin;
  readonly #options: IterateOptions;
  #running: { blueprint: Blueprint; session: Session; queue: OwnerEnd; outlet: Outlet; reader: ElementReader } | undefined;
  /** Kept after the end, for its counts. */
  session: Session | undefined;
  #ended: { failed: boolean; error?: unknown } | undefined;
  /** Ends a wait that nothing else would. */
  #interrupt: (() => void) | undefined;
  /** The last `next()` that had to wait, while it does. Later calls line up behind it. */
  #waiting: Promise<Result> | undefined;

  constructor(begin: Begin, options: IterateOptions) {
    this.#begin = begin;
    this.#options = options;
  }

  next(): Promise<Result> {
    const value = this.#waiting || isPauseDue() ? undefined : this.#take();
    if (value) return Promise.resolve({ done: false, value });
    const wait = (): Promise<Result> => this.#wait();
    const result = (this.#waiting ? this.#waiting.then(wait, wait) : wait()).finally(() => {
      if (this.#waiting === result) this.#waiting = undefined;
    });
    return this.#waiting = result;
  }

  /** The next element, if it is here. */
  #take(): Element | undefined {
    const running = this.#running;
    try {
      return running?.outlet.next() ? running.reader.readTray() : undefined;
    } catch (thrown) {
      return void this.end(true, explain(thrown, running?.blueprint.inputs));
    }
  }

  async #wait(): Promise<Result> {
    try {
      if (!this.#running && !this.#ended) await this.#start();
      while (this.#running) {
        const { blueprint, session, queue, outlet } = this.#running;
        if (isPauseDue()) await pause();
        const value = this.#take();
        if (value) return { done: false, value };
        if (!this.#running || await dequeueInto(queue, NEXT_RUN, () => outlet.load())) continue;
        if (blueprint.inputs.some((input) => input.skips)) await session.settled;
        this.end(false);
      }
    } catch (thrown) {
      this.end(true, this.#running ? this.#running.session.originals.restore(explain(thrown)) : explain(thrown));
    }
    if (this.#ended?.failed) throw this.#ended.error;
    return { done: true, value: undefined };
  }

  async #start(): Promise<void> {
    const { signal, workers, reuseBuffers } = this.#options;
    if (signal?.aborted) return this.#abort();
    signal?.addEventListener('abort', this.#abort);
    const { blueprint: known, seed, epoch } = this.#begin();
    const blueprint = known instanceof Promise
      ? await Promise.race([known, new Promise<void>((resolve) => { this.#interrupt = resolve; })])
      : known;
    if (!blueprint || this.#ended) return;

    const checked = new CheckedPlan(blueprint.plan), capacity = Math.max(checked.prefetch(), READ_AHEAD_ELEMENTS);
    const queue = new OwnerEnd({ policy: { order: 'fifo', capacity, slackBytes: READ_AHEAD_BYTES }, fields: [], pads: false });
    const session = this.session = new Session(blueprint, (error) => this.end(true, error));
    this.#running = { blueprint, session, queue, outlet: new Outlet(checked), reader: new ElementReader(blueprint.fields, reuseBuffers) };
    session.start({ seed, epoch }, workers, () => queue.share(false));
  }

  readonly #abort = (): void => {
    if (this.#options.signal) this.end(true, cancelled(this.#options.signal));
  };

  /** Nobody can call `next()` again, but calls already made are still owed their elements. */
  abandon(): void {
    const end = (): void => this.end(false);
    Promise.resolve(this.#waiting).then(end, end);
  }

  end(failed: boolean, error?: unknown): void {
    if (this.#ended) return;
    const running = this.#running;
    this.#ended = { failed, error };
    this.#running = undefined;
    this.#options.signal?.removeEventListener('abort', this.#abort);
    this.#interrupt?.();
    running?.session.stop();
    running?.queue.detach();
    if (!(error instanceof Error && error.cause instanceof WebAssembly.RuntimeError)) running?.outlet.free();
  }
}

let abandoned: FinalizationRegistry<Pass> | undefined;

/** One pass over a dataset. It starts at the first `next()`, and frees everything when it ends or is closed. */
export class DatasetIterator<S extends Fields = Fields> implements AsyncIterableIterator<Element<S>, undefined> {
  readonly #pass: Pass;

  /** @internal */
  constructor(begin: Begin, options: IterateOptions) {
    this.#pass = new Pass(begin, options);
    abandoned ??= new FinalizationRegistry((pass) => pass.abandon());
    abandoned.register(this, this.#pass);
  }

  /** After an error, every later call throws it again. */
  next(): Promise<IteratorResult<Element<S>, undefined>> {
    return this.#pass.next() as Promise<IteratorResult<Element<S>, undefined>>;
  }

  stats(): Stats {
    return { skipped: this.#pass.session?.skipped ?? 0 };
  }

  /** Stops the work. Leaving a `for await` loop does this. */
  close(): Promise<void> {
    this.#pass.end(false);
    return Promise.resolve();
  }

  async return(): Promise<IteratorReturnResult<undefined>> {
    await this.close();
    return { done: true, value: undefined };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }
}
