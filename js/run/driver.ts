/** Drives the core's lead (`src/engine/`): does the reads that it asks for, and pulls until it ends. */

import { type CheckedPlan, Lead, Pulled } from '../core/generated/millrace.js';
import { tray } from '../core/instance.js';
import type { Report, RunOptions } from '../core/plan.js';
import { fromReport, type InputName, isReport, MillraceError, placed } from '../errors.js';
import { type BlockSource, type Extent, lazily } from '../io/blocks.js';
import { isPauseDue, pause } from '../pause.js';
import type { Store } from '../storage/store.js';

/** The core calls these during a pull. They must not call back into it. */
export interface Requests {
  /** Any argument is on the tray. */
  open(stream: number, input: number, start: number, end: number | undefined, hasArgument: boolean): void;
  read(stream: number): void;
  close(stream: number): void;
  /** A task for a helper is on the tray. */
  task(): void;
  skipped(report: Report): void;
  wake(afterMs: number): void;
  store(cache: number | undefined): Store | undefined;
}

/** How many elements to pass over, and what an outlet said of their position. */
export interface Start {
  taken: number;
  shortcut: Uint8Array;
}

export interface Surroundings {
  inputs: readonly InputName[];
  open(input: number, extent: Extent, argument: Uint8Array<ArrayBuffer> | undefined): BlockSource;
  store?(cache: number | undefined, onSettled: () => void): Store;
  handOver?(): void;
  skipped?(report: Report): void;
}

export class Driver implements Requests {
  /** The inputs that were opened and gave no size. */
  readonly unsized = new Set<number>();
  readonly #lead: Lead;
  readonly #around: Surroundings;
  readonly #streams = new Map<number, BlockSource>();
  /** What each failed stream threw, by the core's detail for it. It surfaces only when the rows before it are through. */
  readonly #failures = new Map<string, unknown>();
  #news = false;
  #resume: (() => void) | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #stopped = false;
  #lastTallies: Float64Array | undefined;
  #failure: { thrown: unknown } | undefined;

  constructor(plan: CheckedPlan, options: RunOptions, around: Surroundings, { taken, shortcut }: Start = { taken: 0, shortcut: new Uint8Array(0) }) {
    this.#around = around;
    this.#lead = new Lead(plan, options, taken, shortcut, this);
  }

  /** Calls `consume` with each parcel of rows on the tray, until the end, an error or `stop`. */
  async run(forOutlet: boolean, consume: () => Promise<void> | void): Promise<void> {
    try {
      while (!this.#stopped) {
        this.#news = false;
        const pulled = this.#lead.pull(forOutlet);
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
      this.#lastTallies = new Float64Array(0);
      try {
        this.#lastTallies = this.#lead.tallies();
        this.#lead.free();
      } catch { /* The instance is lost anyway. */ }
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

  tallies(): Float64Array {
    return this.#lastTallies ?? this.#lead.tallies();
  }

  open(stream: number, input: number, start: number, end: number | undefined, hasArgument: boolean): void {
    const argument = hasArgument ? tray.copy() : undefined;
    this.#streams.set(stream, lazily(() => this.#around.open(input, { start, end }, argument)));
    this.read(stream, input);
  }

  /** `input` is given for a stream's first read. */
  read(stream: number, input?: number): void {
    this.#answer(stream, input).then(this.#notify, (thrown: unknown) => this.stop({ thrown }));
  }

  async #answer(stream: number, input: number | undefined): Promise<void> {
    const source = this.#streams.get(stream);
    let block, failed = false;
    try {
      block = await source?.read();
    } catch (thrown) {
      failed = true;
      if (this.#streams.has(stream)) this.#failures.set(`#${stream}`, thrown);
    }
    if (!this.#streams.has(stream)) return;
    if (input !== undefined && !failed) {
      const { size, stamp } = source?.about?.() ?? {};
      if (size === undefined) this.unsized.add(input);
      this.#lead.describe(stream, input, size, stamp);
    }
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

  store(cache: number | undefined): Store | undefined {
    return this.#around.store?.(cache, this.#notify);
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
