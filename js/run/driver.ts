/** Drives the core's lead (`src/engine/`): does the reads that it asks for, and pulls until it ends. */

import { type CheckedPlan, Lead, Pulled } from '../core/generated/millrace.js';
import { tray } from '../core/instance.js';
import type { Report, RunOptions } from '../core/plan.js';
import { fromReport, type InputName, isReport, MillraceError, placed } from '../errors.js';
import type { BlockSource } from '../io/blocks.js';
import { isPauseDue, pause } from '../pause.js';

/** The core calls these during a pull. They must not call back into it. */
export interface Requests {
  /** Any argument is on the tray. */
  read(stream: number, input: number, hasArgument: boolean): void;
  close(stream: number): void;
  /** A task for a helper is on the tray. */
  task(): void;
  skipped(report: Report): void;
  wake(afterMs: number): void;
}

export interface Surroundings {
  inputs: readonly InputName[];
  open(input: number, hasArgument: boolean): BlockSource;
  handOver?(): void;
  skipped?(report: Report): void;
}

export class Driver implements Requests {
  readonly #lead: Lead;
  readonly #around: Surroundings;
  readonly #streams = new Map<number, BlockSource>();
  /** What each failed stream threw, by the core's detail for it. It surfaces only when the rows before it are through. */
  readonly #failures = new Map<string, unknown>();
  #news = false;
  #resume: (() => void) | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #stopped = false;
  #failure: { thrown: unknown } | undefined;

  constructor(plan: CheckedPlan, options: RunOptions, around: Surroundings) {
    this.#lead = new Lead(plan, options);
    this.#around = around;
  }

  /** Calls `consume` with each parcel of rows on the tray, until the end, an error or `stop`. */
  async run(consume: () => Promise<void> | void): Promise<void> {
    try {
      while (!this.#stopped) {
        this.#news = false;
        const pulled = this.#lead.pull(this);
        if (pulled === Pulled.End) return;
        if (pulled === Pulled.Rows) await consume();
        else if (!this.#news) await new Promise<void>((resolve) => { this.#resume = resolve; });
        if (isPauseDue()) await pause();
      }
      if (this.#failure) throw this.#failure.thrown;
    } catch (thrown) {
      if (!isReport(thrown)) throw thrown;
      const error = fromReport(thrown, this.#around.inputs), original = this.#failures.get(thrown.detail) ?? error;
      throw original instanceof MillraceError ? placed(original, error) : original;
    } finally {
      this.stop();
      // After a trap the object is still borrowed, and freeing it would hide the trap.
      try { this.#lead.free(); } catch { /* The instance is lost anyway. */ }
    }
  }

  /** Makes `run` return soon, or throw if there is a `failure`. */
  stop(failure?: { thrown: unknown }): void {
    if (this.#stopped) return;
    this.#stopped = true;
    this.#failure = failure;
    clearTimeout(this.#timer);
    for (const stream of this.#streams.keys()) this.close(stream);
    this.#notify();
  }

  /** Takes a helper's reply from the tray. */
  complete(): void {
    if (this.#stopped) return;
    this.#lead.complete();
    this.#notify();
  }

  read(stream: number, input: number, hasArgument: boolean): void {
    this.#answer(stream, input, hasArgument).then(this.#notify, (thrown: unknown) => this.stop({ thrown }));
  }

  async #answer(stream: number, input: number, hasArgument: boolean): Promise<void> {
    let block, failed = false;
    // A stream is registered before anything can throw, so that its failure is delivered.
    const source = this.#streams.get(stream) ?? lazily(() => this.#around.open(input, hasArgument));
    this.#streams.set(stream, source);
    try {
      block = await source.read();
    } catch (thrown) {
      failed = true;
      if (this.#streams.has(stream)) this.#failures.set(`#${stream}`, thrown);
    }
    if (!this.#streams.has(stream)) return;
    if (block) {
      tray.put(block);
      this.#lead.deliver(stream);
    } else if (failed) {
      this.#lead.fail(stream);
    } else {
      this.#lead.end(stream);
    }
  }

  close(stream: number): void {
    this.#streams.get(stream)?.close();
    this.#streams.delete(stream);
  }

  task(): void {
    this.#around.handOver?.();
  }

  skipped(report: Report): void {
    this.#around.skipped?.(report);
  }

  wake(afterMs: number): void {
    if (afterMs === 0) return this.#notify();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#notify, afterMs + 1);
  }

  readonly #notify = (): void => {
    this.#news = true;
    this.#resume?.();
  };
}

/** A source that opens on its first read, and reports every failure by rejecting. */
export function lazily(open: () => BlockSource): BlockSource {
  let source: BlockSource | undefined;
  return {
    read: async () => (source ??= open()).read(),
    close: () => source?.close(),
  };
}
