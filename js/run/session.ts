/** The user's side of one run: starts its workers, serves the inputs that live here, and ends it all. */

import type { Report } from '../core/plan.js';
import type { Blueprint } from '../dataset/blueprint.js';
import { fromData, fromReport, Originals } from '../errors.js';
import type { BlockSource } from '../io/blocks.js';
import type { QueueLink } from '../queue/end.js';
import { lazily } from './driver.js';
import { type FromRun, type HelperLinks, portsOf } from './messages.js';
import { type Client, newRunId, pickWorker, type PoolWorker, workerCount } from './pool.js';

export class Session implements Client {
  readonly #id = newRunId();
  /** Holding it keeps its tables alive. */
  readonly #blueprint: Blueprint;
  /** The lead first. */
  readonly #workers: PoolWorker[] = [];
  readonly #streams = new Map<number, BlockSource>();
  readonly #ended = new AbortController();
  readonly originals = new Originals();
  readonly fail: (error: unknown) => void;
  readonly #finish: (() => void) | undefined;
  #hearLast: (() => void) | undefined;
  /** Resolves once no more skipped records can be reported. */
  readonly settled = new Promise<void>((resolve) => { this.#hearLast = resolve; });
  skipped = 0;

  /** Without `finish`, the output queue carries the end and any error, and `fail` hears only of a lost worker. */
  constructor(blueprint: Blueprint, fail: (error: unknown) => void, finish?: () => void) {
    this.#blueprint = blueprint;
    this.fail = fail;
    this.#finish = finish;
  }

  start(pass: { seed: number; epoch: number }, workers: number | undefined, share: () => QueueLink): void {
    const { plan } = this.#blueprint, options = { ...pass, helpers: workerCount(workers) - 1, alwaysShare: workers !== undefined };
    const inputs = this.#blueprint.inputs.map((input) => ({ name: input.name, unit: input.unit, ...'location' in input && { location: input.location } }));
    const lead = this.#hire(), output = share();
    lead.post({ type: 'lead', run: this.#id, plan, options, inputs, output, closesOutput: !this.#finish }, [output.port]);
  }

  stop(): void {
    this.#ended.abort();
    this.#hearLast?.();
    for (const worker of this.#workers.splice(0)) worker.leave(this.#id);
    for (const stream of this.#streams.values()) stream.close();
    this.#streams.clear();
  }

  receive(message: FromRun): void {
    if (message.type === 'read') return void this.#read(message);
    if (message.type === 'skipped') return this.#report(message.reports);
    if (message.type === 'finished') {
      this.#hearLast?.();
      return message.error ? this.fail(this.originals.restore(fromData(message.error))) : this.#finish?.();
    }
    if (message.type === 'recruit') return this.#recruit(message.helpers);
    if (message.type !== 'close') return;
    this.#streams.get(message.stream)?.close();
    this.#streams.delete(message.stream);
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
    this.#workers.push(worker);
    worker.join(this.#id, this, this.#blueprint.tables.map((table) => table.handle));
    return worker;
  }

  #recruit(helpers: HelperLinks[]): void {
    try {
      for (const links of helpers) this.#hire().post({ type: 'help', run: this.#id, plan: this.#blueprint.plan, ...links }, portsOf(links));
    } catch (error) {
      this.fail(error);
    }
  }

  async #read({ stream, input: index, argument }: FromRun & { type: 'read' }): Promise<void> {
    const input = this.#blueprint.inputs[index], answer = { type: 'block', run: this.#id, stream } as const;
    if (!input || !('open' in input)) return;
    const source = this.#streams.get(stream) ?? lazily(() => input.open({ run: this.#ended.signal, argument }));
    this.#streams.set(stream, source);
    try {
      const read = await source.read(), block = read && new Uint8Array(read);
      this.#workers[0]?.post(block ? { ...answer, block } : answer, block ? [block.buffer] : []);
    } catch (thrown) {
      this.#workers[0]?.post({ ...answer, error: this.originals.keep(thrown) });
    }
  }
}
