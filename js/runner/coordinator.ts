import { platform } from '../platform/platform.js';

/** Stops a group of threads together, and keeps the first error. */
export class Coordinator {
  readonly #stopped = new AbortController();
  readonly #threads = new Set<Promise<void>>();
  #failure: { error: unknown } | undefined;

  /** Aborted once a stop is requested. Pass it to your own waits. */
  get signal(): AbortSignal {
    return this.#stopped.signal;
  }

  /** @internal The first error, if that is why it stopped. */
  get failure(): { error: unknown } | undefined {
    return this.#failure;
  }

  /** Stops every runner. Their queues close; with an error, consumers and `join` get it. Only the first call counts. */
  requestStop(error?: unknown): void {
    if (this.signal.aborted) return;
    if (error !== undefined) this.#failure = { error };
    this.#stopped.abort(error);
  }

  /** Adds work of your own: `join` waits for it, and if it fails, everything stops. */
  register(work: Promise<unknown>): void {
    const thread = work.then(undefined, (error: unknown) => this.requestStop(error ?? new Error('a thread failed'))).then(() => {
      this.#threads.delete(thread);
    });
    this.#threads.add(thread);
  }

  /** Waits until every thread has ended, and then throws the first error if there was one. */
  async join(): Promise<void> {
    while (this.#threads.size > 0) await platform.hold(Promise.all(this.#threads));
    if (this.#failure) throw this.#failure.error;
  }
}
