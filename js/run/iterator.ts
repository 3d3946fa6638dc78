/** The iterator that a dataset gives. */

import type { Element, Fields } from '../tensor/types.js';
import type { Pass } from './pass.js';
import type { IteratorState } from './state.js';
import type { Stats } from './stats.js';

/** How to run one pass. */
export interface IterateOptions {
  /** How many workers to use. By default there is one, and more join if the work is heavy enough to share. */
  workers?: number;
  /** Stops the run. The iterator then throws a `MillraceError` with code `CANCELLED`. */
  signal?: AbortSignal;
  /** Which epoch's random order to use. By default, the dataset's next. */
  epoch?: number;
  /** What `state()` gave, or its JSON. The pass goes on from there, and the dataset's later epochs follow that one. */
  resumeFrom?: IteratorState | string | null | undefined;
  /** Reuse the typed arrays' buffers, which is faster. An element is then good only until the next is asked for. */
  reuseBuffers?: boolean;
  /** Hears what share of the pass has been taken, from 0 to 1, whenever that is known and has grown. */
  onProgress?: (fraction: number) => void;
  /** The memory for what is read ahead, and for `shuffle('all')`. The default is 128 MiB. */
  memoryBytes?: number;
}

let abandoned: FinalizationRegistry<Pass> | undefined;
const forget = (pass: Pass): void => void abandoned?.unregister(pass);

/** One pass over a dataset. It starts at the first `next()`, and frees everything when it ends or is closed. */
export class DatasetIterator<S extends Fields = Fields> implements AsyncIterableIterator<Element<S>, undefined> {
  readonly #pass: Pass;

  /** @internal */
  constructor(pass: Pass) {
    this.#pass = pass;
    abandoned ??= new FinalizationRegistry((held) => held.abandon());
    abandoned.register(this, pass, pass);
    // The stack trace of whatever ends a pass refers to its iterator, so the registry would hold both for ever.
    pass.onEnd = forget;
  }

  /** After an error, every later call throws it again. */
  next(): Promise<IteratorResult<Element<S>, undefined>> {
    return this.#pass.next() as Promise<IteratorResult<Element<S>, undefined>>;
  }

  /**
   * The position after the last element taken, as small JSON.
   * @example localStorage.position = JSON.stringify(iterator.state());
   */
  state(): IteratorState {
    return this.#pass.state();
  }

  /** What each stage has done, and what limits the run. */
  stats(): Stats {
    return this.#pass.stats();
  }

  /** Stops the work. Leaving a `for await` loop does this, and so does `await using`. */
  close(): Promise<void> {
    this.#pass.end(false);
    return Promise.resolve();
  }

  /** As `close`. `for await` calls it. */
  async return(): Promise<IteratorReturnResult<undefined>> {
    await this.close();
    return { done: true, value: undefined };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  /** Where the engine lacks the symbol, compilers look for this one in its place. */
  static {
    Object.assign(this.prototype, { [Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose')](this: DatasetIterator) { return this.close(); } });
  }

  declare [Symbol.asyncDispose]: () => Promise<void>;
}
