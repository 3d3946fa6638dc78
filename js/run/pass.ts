/** One pass over a dataset, on the consumer's thread. */

import { CheckedPlan, Outlet } from '../core/generated/millrace.js';
import { explain, tray } from '../core/instance.js';
import type { Blueprint } from '../dataset/blueprint.js';
import { cancelled } from '../errors.js';
import type { Input } from '../io/source.js';
import { isPauseDue, pause } from '../pause.js';
import { platform } from '../platform/platform.js';
import { dequeueInto, NEXT_RUN } from '../queue/end.js';
import { OwnerEnd } from '../queue/owner.js';
import { ElementReader } from '../tensor/read.js';
import type { Element } from '../tensor/types.js';
import { enter, leave, type Sleeper, tick } from './awake.js';
import type { IterateOptions } from './iterator.js';
import { MEMORY_BYTES, Session } from './session.js';
import { noteStamp, type Stamps } from './stamps.js';
import { checkPipeline, type IteratorState, type Place, placeOf, saveState } from './state.js';
import { type Stats, summarize } from './stats.js';

export interface Beginning {
  blueprint: Blueprint | Promise<Blueprint>;
  seed: number;
  epoch: number;
}

/** The pipeline runs this far ahead of the consumer, or further if `prefetch` asks. Each parcel has at least one element. */
const READ_AHEAD_BYTES = 4 << 20, READ_AHEAD_PARCELS = 2;
const PROGRESS_STEP = 0.001;

/** Whether reading it again gives the same, and calls none of the user's code. */
const isQuiet = (input: Input): boolean => !input.isFleeting && !input.skips && input.name !== 'mapJs';

type Result = IteratorResult<Element, undefined>;

export class Pass implements Sleeper {
  lastUsed = 0;
  onEnd: ((pass: Pass) => void) | undefined;
  readonly #begin: () => Beginning;
  readonly #options: IterateOptions;
  readonly #resumeFrom: IteratorState | undefined;
  #begun: { blueprint: Beginning['blueprint']; place: Place } | undefined;
  #running: { session: Session; queue: OwnerEnd; outlet: Outlet; reader: ElementReader } | undefined;
  /** Kept after the end, for `state` and `stats`. */
  #started: { blueprint: Blueprint; session: Session; meters: string[] } | undefined;
  #ended: { failed: boolean; error?: unknown } | undefined;
  /** Ends a wait that nothing else would. */
  #interrupt: (() => void) | undefined;
  /** The last `next()` that had to wait, while it does. Later calls line up behind it. */
  #waiting: Promise<Result> | undefined;
  readonly #stamps: Stamps = new Map();
  #hasSlept = false;
  /** Besides those taken before `resumeFrom` was saved. */
  #taken = 0;
  #aheadBytes = READ_AHEAD_BYTES;
  #progress: number | undefined;
  #times: { firstMs: number; waitedMs: number; endMs?: number } | undefined;

  /** `begin` takes the dataset's next epoch, so it is called only when one is needed. */
  constructor(begin: () => Beginning, options: IterateOptions, resumeFrom: IteratorState | undefined) {
    this.#begin = begin;
    this.#options = options;
    this.#resumeFrom = resumeFrom;
  }

  next(): Promise<Result> {
    this.lastUsed = tick();
    const value = this.#waiting || isPauseDue() ? undefined : this.#take();
    if (value) return Promise.resolve({ done: false, value });
    const wait = (): Promise<Result> => platform.hold(this.#wait());
    const result = (this.#waiting ? this.#waiting.then(wait, wait) : wait()).finally(() => {
      if (this.#waiting === result) this.#waiting = undefined;
    });
    return this.#waiting = result;
  }

  /** The next element, if it is here. */
  #take(): Element | undefined {
    const running = this.#running;
    try {
      // The consumer hears of the elements that it has, so a state that it saves then is right.
      if (this.#options.onProgress) this.#report(running?.outlet.progress());
      if (!running || running !== this.#running || !running.outlet.next()) return undefined;
      const element = running.reader.readTray();
      this.#taken++;
      return element;
    } catch (thrown) {
      return void this.end(true, explain(thrown, this.#started?.blueprint.inputs));
    }
  }

  #report(progress: number | undefined): void {
    const last = this.#progress ?? -1;
    if (progress === undefined || progress < Math.min(last + PROGRESS_STEP, 1) || last === 1) return;
    this.#options.onProgress?.(this.#progress = progress);
  }

  async #wait(): Promise<Result> {
    try {
      if (!this.#running && !this.#ended) await this.#start();
      while (this.#running) {
        const { session, queue } = this.#running;
        if (isPauseDue()) await pause();
        const value = this.#take(), askedMs = performance.now();
        if (value) return { done: false, value };
        if (!this.#running) continue;
        const hasMore = await dequeueInto(queue, NEXT_RUN, this.#load);
        if (this.#times) this.#times.waitedMs += performance.now() - askedMs;
        this.#times ??= { firstMs: performance.now(), waitedMs: 0 };
        if (hasMore) continue;
        await session.settled;
        this.#running?.outlet.end();
        const last = this.#take();
        if (last) return { done: false, value: last };
        if (!this.#ended) this.#report(1);
        this.end(false);
      }
    } catch (thrown) {
      this.end(true, this.#running ? this.#running.session.originals.restore(explain(thrown)) : explain(thrown));
    }
    if (this.#ended?.failed) throw this.#ended.error;
    return { done: true, value: undefined };
  }

  readonly #load = (): void => {
    if (!this.#running) return;
    this.#running.session.takenBytes += tray.length();
    for (const [input, stamp] of this.#running.outlet.load() ?? []) noteStamp(this.#stamps, this.#started?.blueprint.inputs[input], stamp);
  };

  #beginning(): { blueprint: Beginning['blueprint']; place: Place } {
    if (this.#begun) return this.#begun;
    const { blueprint, seed, epoch } = this.#begin();
    // A failure is reported by `next`, if that is ever called.
    if (blueprint instanceof Promise) blueprint.catch(() => undefined);
    return this.#begun = { blueprint, place: this.#resumeFrom ? placeOf(this.#resumeFrom) : { seed, epoch, taken: 0, shortcut: new Uint8Array(0) } };
  }

  async #start(): Promise<void> {
    const { signal, workers, reuseBuffers, memoryBytes = MEMORY_BYTES } = this.#options;
    if (signal?.aborted) return this.#abort();
    signal?.addEventListener('abort', this.#abort);
    const { blueprint: known } = this.#beginning(), place = this.#place();
    const blueprint = known instanceof Promise
      ? await Promise.race([known, new Promise<void>((resolve) => { this.#interrupt = resolve; })])
      : known;
    if (!blueprint || this.#ended) return;
    if (this.#resumeFrom && !this.#hasSlept) {
      checkPipeline(blueprint, this.#resumeFrom);
      for (const [input, stamp] of Object.entries(this.#resumeFrom.data)) noteStamp(this.#stamps, blueprint.inputs[Number(input)], stamp);
    }

    // One that has been woken is in use, and stays awake.
    if (!this.#hasSlept && blueprint.inputs.every(isQuiet)) enter(this);
    const checked = new CheckedPlan(blueprint.plan), capacity = Math.max(checked.prefetch(), READ_AHEAD_PARCELS), spreadBytes = checked.spreadBytes();
    const limitBytes = Math.max(memoryBytes >>> 2, spreadBytes), slackBytes = this.#aheadBytes = Math.min(limitBytes, Math.max(READ_AHEAD_BYTES, capacity * spreadBytes));
    const queue = new OwnerEnd({ policy: { order: 'fifo', capacity, slackBytes, limitBytes }, fields: [], pads: false });
    const session = new Session(blueprint, (error) => this.end(true, error));
    this.#started = { blueprint, session, meters: checked.meters() };
    this.#running = { session, queue, outlet: new Outlet(checked), reader: new ElementReader(blueprint.fields, reuseBuffers) };
    session.start(place, { workers, memoryBytes, stamps: this.#stamps }, () => queue.share('unwatched'));
  }

  /** After the last element taken. */
  #place(): Place {
    const { place } = this.#beginning();
    if (this.#running && this.#running.session.takenBytes > 0) place.shortcut = this.#running.outlet.position();
    return { ...place, taken: place.taken + this.#taken };
  }

  state(): IteratorState {
    if (this.#resumeFrom && this.#taken === 0) return structuredClone(this.#resumeFrom);
    const { blueprint } = this.#beginning();
    return saveState(blueprint instanceof Promise ? this.#started?.blueprint : blueprint, this.#place(), this.#stamps);
  }

  stats(): Stats {
    const { blueprint, session, meters = [] } = this.#started ?? {}, { firstMs = 0, waitedMs = 0, endMs = performance.now() } = this.#times ?? { endMs: 0 };
    const counts = {
      elements: (this.#resumeFrom?.taken ?? 0) + this.#taken,
      progress: this.#running?.outlet.progress() ?? this.#progress,
      skipped: session?.skipped ?? 0,
      workers: session?.hired ?? 0,
      elapsedMs: endMs - firstMs,
      waitedMs,
    };
    const output = { bytes: session?.takenBytes ?? 0, fill: Math.min(1, (this.#running?.session.queuedBytes ?? 0) / this.#aheadBytes) };
    return summarize(counts, meters, session?.tallies, { records: this.#taken, ...output }, blueprint?.assets ?? [], session?.isRemote ?? false);
  }

  readonly #abort = (): void => {
    if (this.#options.signal) this.end(true, cancelled(this.#options.signal));
  };

  /** Nobody can call `next()` again, but calls already made are still owed their elements. */
  abandon(): void {
    const end = (): void => this.end(false);
    Promise.resolve(this.#waiting).then(end, end);
  }

  trySleep(): boolean {
    if (this.#waiting || !this.#started || this.#started.session.mayBeLive) return false;
    this.#hasSlept = true;
    this.#release(false);
    return true;
  }

  #release(hasTrapped: boolean): void {
    const running = this.#running;
    leave(this);
    if (running && !hasTrapped) {
      this.#place();
      if (this.#progress !== 1) this.#progress = running.outlet.progress();
      running.outlet.free();
    }
    this.#running = undefined;
    running?.session.stop();
    running?.queue.detach();
  }

  end(failed: boolean, error?: unknown): void {
    if (this.#ended) return;
    this.#ended = { failed, error };
    this.onEnd?.(this);
    if (this.#times) this.#times.endMs = performance.now();
    this.#options.signal?.removeEventListener('abort', this.#abort);
    this.#interrupt?.();
    this.#release(error instanceof Error && error.cause instanceof WebAssembly.RuntimeError);
  }
}
