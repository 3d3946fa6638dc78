/** The user's side of one run: starts its workers, serves the inputs that live here, and ends it all. */

import type { Report } from '../core/plan.js';
import type { Blueprint } from '../dataset/blueprint.js';
import { fromData, fromReport, Originals } from '../errors.js';
import { type BlockSource, copyInto, lazily } from '../io/blocks.js';
import type { Service } from '../io/source.js';
import type { QueueLink } from '../queue/end.js';
import { type FromRun, type HelperLinks, portsOf } from './messages.js';
import { type Client, newRunId, pickWorker, type PoolWorker, workerCount } from './pool.js';
import { checkStamps, type Stamps } from './stamps.js';
import type { Place } from './state.js';

export const MEMORY_BYTES = 128 << 20;

interface Settings {
  workers?: number | undefined;
  memoryBytes?: number;
  /** The files must still be as these say. The caches add what they know. */
  stamps?: Stamps;
}

export class Session implements Client {
  readonly #id = newRunId();
  /** Holding it keeps its assets alive. */
  readonly #blueprint: Blueprint;
  /** The lead first. */
  readonly #workers: PoolWorker[] = [];
  readonly #streams = new Map<number, BlockSource>();
  readonly #ended = new AbortController();
  readonly originals = new Originals();
  readonly fail: (error: unknown) => void;
  readonly #finish: (() => void) | undefined;
  #hearLast: (() => void) | undefined;
  /** Resolves once the lead has nothing more to report. */
  readonly settled = new Promise<void>((resolve) => { this.#hearLast = resolve; });

  skipped = 0;
  hired = 0;
  /** Whether it reads anything by URL. */
  isRemote = false;
  mayBeLive = true;
  tallies: Float64Array | undefined;
  /** Of the output queue: what the consumer has taken, and what was waiting when the lead last reported. */
  takenBytes = 0;
  #queuedBytes = 0;
  #stamps: Stamps = new Map();
  #sentBytes = 0;
  #isFinished = false;

  /** Without `finish`, the output queue carries the end and any error, and `fail` hears only of a lost worker. */
  constructor(blueprint: Blueprint, fail: (error: unknown) => void, finish?: () => void) {
    this.#blueprint = blueprint;
    this.fail = fail;
    this.#finish = finish;
  }

  start({ seed, epoch, taken, shortcut }: Place, { workers, memoryBytes = MEMORY_BYTES, stamps = new Map() }: Settings, share: () => QueueLink): void {
    const { plan, inputs: own } = this.#blueprint, { signal } = this.#ended, lead = this.#hire(), services = new Map<number, Service>();
    const options = { seed, epoch, helpers: workerCount(workers) - 1, alwaysShare: workers !== undefined, memoryBytes };
    const order = (): void => {
      if (signal.aborted) return;
      const inputs = own.map((input, index) => ({ name: input.name, unit: input.unit, ...'location' in input ? { location: input.location } : services.get(index) }));
      const output = share();
      this.isRemote = inputs.some((input) => ('location' in input && 'url' in input.location) || ('paths' in input && 'base' in input.paths));
      lead.post({ type: 'lead', run: this.#id, plan, options, from: { taken, shortcut }, inputs, output, closesOutput: !this.#finish }, [output.port]);
    };
    const waits = stamps.size > 0 ? [checkStamps(stamps, signal)] : [];
    this.#stamps = stamps;
    own.forEach((input, index) => 'service' in input && waits.push(input.service(signal, stamps).then((service) => void services.set(index, service))));
    if (waits.length === 0) order();
    else Promise.all(waits).then(order).catch(this.fail);
  }

  get queuedBytes(): number {
    return this.#isFinished ? this.#sentBytes - this.takenBytes : this.#queuedBytes;
  }

  stop(): void {
    this.#ended.abort();
    this.#hearLast?.();
    for (const worker of this.#workers.splice(0)) worker.leave(this.#id);
    for (const stream of this.#streams.values()) stream.close();
    this.#streams.clear();
  }

  receive(message: FromRun): void {
    switch (message.type) {
      case 'read': return void this.#read(message);
      case 'skipped': return this.#report(message.reports);
      case 'recruit': return this.#recruit(message.helpers);
      case 'cached': return this.#blueprint.inputs[message.input]?.keep?.(message.blob, this.#stamps);
      case 'reading':
        this.tallies = message.tallies;
        this.mayBeLive = message.mayBeLive;
        this.#sentBytes = message.sentBytes;
        this.#queuedBytes = Math.max(0, message.sentBytes - this.takenBytes);
        return;
      case 'finished':
        this.#isFinished = true;
        this.#hearLast?.();
        return message.error ? this.fail(this.originals.restore(fromData(message.error))) : this.#finish?.();
      case 'close': return this.#close(message.stream);
    }
  }

  #close(stream: number): void {
    this.#streams.get(stream)?.close();
    this.#streams.delete(stream);
  }

  #report(reports: readonly Report[]): void {
    const { inputs } = this.#blueprint;
    try {
      for (const report of reports) {
        const { onSkip } = inputs[report.input ?? -1]?.skips ?? {}, isFirst = this.skipped++ === 0;
        if (onSkip) onSkip(fromReport(report, inputs));
        else if (isFirst) console.warn(`Millrace skipped a record, and may skip more: ${fromReport(report, inputs).message}`);
      }
    } catch (error) {
      this.fail(error);
    }
  }

  #hire(): PoolWorker {
    const worker = pickWorker(this.#workers);
    this.hired = this.#workers.push(worker);
    worker.join(this.#id, this, this.#blueprint.assets);
    return worker;
  }

  #recruit(helpers: HelperLinks[]): void {
    try {
      for (const links of helpers) this.#hire().post({ type: 'help', run: this.#id, plan: this.#blueprint.plan, ...links }, portsOf(links));
    } catch (error) {
      this.fail(error);
    }
  }

  async #read({ stream, input: index, extent, argument, spare }: FromRun & { type: 'read' }): Promise<void> {
    const input = this.#blueprint.inputs[index], answer = { type: 'block', run: this.#id, stream } as const;
    if (!input || !('open' in input)) return;
    const source = this.#streams.get(stream) ?? lazily(() => input.open({ run: this.#ended.signal, extent, argument }));
    this.#streams.set(stream, source);
    try {
      const read = await source.read(), block = read && copyInto(spare, read), about = source.about?.();
      this.#workers[0]?.post({ ...answer, block, about }, block ? [block.buffer] : []);
      if (about?.isSpent) this.#close(stream);
    } catch (thrown) {
      this.#workers[0]?.post({ ...answer, error: this.originals.keep(thrown) });
    }
  }
}
