/** The user's side of one run: starts its workers, serves the inputs that live here, and ends it all. */

import type { RunOptions } from '../core/plan.js';
import type { Blueprint } from '../dataset/blueprint.js';
import { MillraceError, toData } from '../errors.js';
import type { BlockSource } from '../io/blocks.js';
import type { QueueLink } from '../queue/end.js';
import { lazily } from './driver.js';
import { type FromRun, type HelperLinks, portsOf } from './messages.js';
import { type Client, pickWorker, type PoolWorker } from './pool.js';

let runs = 0;

export class Session implements Client {
  readonly #id = ++runs;
  /** Holding it keeps its tables alive. */
  readonly #blueprint: Blueprint;
  /** The lead first. */
  readonly #workers: PoolWorker[] = [];
  readonly #streams = new Map<number, BlockSource>();
  /** What the user's own code threw, by the message that stands for it on other threads. */
  readonly #thrown = new Map<string, unknown>();
  readonly fail: (error: unknown) => void;

  /** `fail` hears of what the output queue cannot carry: the loss of a worker. */
  constructor(blueprint: Blueprint, fail: (error: unknown) => void) {
    this.#blueprint = blueprint;
    this.fail = fail;
  }

  start(options: RunOptions, output: QueueLink): void {
    const { plan } = this.#blueprint;
    const inputs = this.#blueprint.inputs.map((input) => ('location' in input ? input : { name: input.name, unit: input.unit }));
    this.#hire().post({ type: 'lead', run: this.#id, plan, options, inputs, output }, [output.port]);
  }

  stop(): void {
    for (const worker of this.#workers.splice(0)) worker.leave(this.#id);
    for (const stream of this.#streams.values()) stream.close();
    this.#streams.clear();
  }

  /** Gives back the user's own error for the one that came through the queue in its place. */
  restore(error: unknown): unknown {
    return error instanceof MillraceError && error.code === 'UNKNOWN' && this.#thrown.has(error.detail) ? this.#thrown.get(error.detail) : error;
  }

  receive(message: FromRun): void {
    if (message.type === 'read') return void this.#read(message.stream, message.input);
    if (message.type === 'recruit') return this.#recruit(message.helpers);
    this.#streams.get(message.stream)?.close();
    this.#streams.delete(message.stream);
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

  async #read(stream: number, index: number): Promise<void> {
    const input = this.#blueprint.inputs[index], answer = { type: 'block', run: this.#id, stream } as const;
    if (!input || !('open' in input)) return;
    const source = this.#streams.get(stream) ?? lazily(input.open);
    this.#streams.set(stream, source);
    try {
      const read = await source.read(), block = read && new Uint8Array(read);
      this.#workers[0]?.post(block ? { ...answer, block } : answer, block ? [block.buffer] : []);
    } catch (thrown) {
      const error = toData(thrown);
      if (error.code === 'UNKNOWN') this.#thrown.set(error.detail, thrown);
      this.#workers[0]?.post({ ...answer, error });
    }
  }
}
