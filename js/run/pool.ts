/** The workers that all of a thread's pipelines share. They start when needed and end when long idle. */

import source from 'inline:worker';
import { type Asset, dropAsset } from '../asset.js';
import { loadCore } from '../core/module.js';
import { fromData, messageOf, MillraceError } from '../errors.js';
import { keptHere } from '../io/open.js';
import { checkOptions, integer } from '../options.js';
import { patiently } from '../pause.js';
import { platform, type Thread } from '../platform/platform.js';
import type { FromRun, FromWorker, RemoteInput, ToWorker } from './messages.js';

/** What `configure` sets. */
export interface Configuration {
  /**
   * Where `millrace/worker.js` is served, for pages whose content security policy forbids `blob:` workers.
   * Under Trusted Types, give a `TrustedScriptURL`. Node ignores it.
   */
  workerUrl?: string | URL | { toJSON(): string };
  /** The most workers that all pipelines together use. By default, one for each core, up to 8. */
  maxWorkers?: number;
}

export const MAX_WORKERS = 32;
const IDLE_MS = 10_000;

const configuration: Configuration = {};
const workers = new Set<PoolWorker>();
let runs = 0;

export const newRunId = (): number => ++runs;

/** Sets how workers start. It affects workers started afterwards, so call it before anything else. */
export function configure(options: Configuration): void {
  checkOptions('configure', options, ['workerUrl', 'maxWorkers']);
  if (options.maxWorkers !== undefined) integer('maxWorkers', options.maxWorkers, 1, MAX_WORKERS);
  Object.assign(configuration, options);
}

/** How many workers a run may use. */
export const workerCount = (asked?: number): number =>
  Math.min(asked ?? configuration.maxWorkers ?? Math.min(platform.cores(), 8), configuration.maxWorkers ?? MAX_WORKERS);

export interface Client {
  receive(message: FromRun): void;
  fail(error: MillraceError): void;
}

const startFailure = (cause: string): MillraceError => new MillraceError(
  'UNAVAILABLE',
  `a worker could not start (${cause}). Under a content security policy, allow \`worker-src blob:\` or use configure({ workerUrl })`,
);

const portable = (input: RemoteInput): RemoteInput => ('location' in input && keptHere.has(input.location) ? { name: input.name, unit: input.unit } : input);

export class PoolWorker {
  readonly #worker: Thread;
  readonly #clients = new Map<number, Client>();
  readonly #assets = new Set<number>();
  readonly #ended = new AbortController();
  #idleTimer: ReturnType<typeof setTimeout> | undefined;
  readonly #stopWaiting: () => void;

  constructor() {
    try {
      this.#worker = platform.startWorker<FromWorker>(source, configuration.workerUrl, {
        message: (message) => this.#receive(message),
        error: (cause) => this.#end(startFailure(cause)),
      });
    } catch (cause) {
      throw startFailure(messageOf(cause));
    }
    this.#stopWaiting = patiently(() => this.#end(startFailure('it did not answer')));
    this.#idle();
    // The thread starts while the core compiles.
    this.post({ type: 'start', module: loadCore() });
    workers.add(this);
  }

  get load(): number {
    return this.#clients.size;
  }

  post(message: ToWorker, transfer: Transferable[] = []): void {
    this.#worker.post(message.type === 'lead' ? { ...message, inputs: message.inputs.map(portable) } : message, transfer);
  }

  join(run: number, client: Client, assets: Iterable<Asset>): void {
    clearTimeout(this.#idleTimer);
    this.#clients.set(run, client);
    for (const asset of assets) this.sendAsset(asset);
  }

  leave(run: number): void {
    if (!this.#clients.delete(run)) return;
    this.post({ type: 'stop', run });
    if (this.#clients.size === 0) this.#idle();
  }

  sendAsset(asset: Asset): void {
    if (this.#assets.has(asset.handle)) return;
    this.#assets.add(asset.handle);
    const data = asset.pack();
    this.post({ type: 'asset', handle: asset.handle, data }, 'table' in data ? [data.table.buffer] : []);
  }

  dropAsset(handle: number): void {
    if (this.#assets.delete(handle)) this.post({ type: 'asset', handle, data: undefined });
  }

  #idle(): void {
    platform.letGo(this.#idleTimer = setTimeout(() => this.#end(), IDLE_MS));
  }

  #receive(message: FromWorker): void {
    if (message.type === 'alive') {
      this.#stopWaiting();
      this.#worker.watch(message.lock, this.#ended.signal, () => this.#end(new MillraceError('UNAVAILABLE', 'a worker died while it ran this pipeline')));
    } else if (message.type === 'crashed') {
      this.#end(fromData({ ...message.error, detail: `in a worker, ${message.error.detail}` }));
    } else {
      this.#clients.get(message.run)?.receive(message);
    }
  }

  #end(error?: MillraceError): void {
    workers.delete(this);
    this.#stopWaiting();
    clearTimeout(this.#idleTimer);
    this.#ended.abort();
    this.#worker.terminate();
    const clients = [...this.#clients.values()];
    this.#clients.clear();
    if (error) for (const client of clients) client.fail(error);
  }
}

/** The least busy worker that is not `taken`; a new one if all are busy and the pool has room. */
export function pickWorker(taken: readonly PoolWorker[]): PoolWorker {
  const [best] = [...workers].filter((worker) => !taken.includes(worker)).sort((a, b) => a.load - b.load);
  return best && (best.load === 0 || workers.size >= workerCount()) ? best : new PoolWorker();
}

/** For a side job. Runs take the oldest workers as their leads, and a lead's time limits its run. */
export const newestWorker = (): PoolWorker => [...workers].at(-1) ?? new PoolWorker();

/** Starts a first worker ahead of need, and gives it an asset. If that fails, the first run will say so. */
export function warmUp(asset?: Asset): void {
  try {
    const [first = new PoolWorker()] = workers;
    if (asset) first.sendAsset(asset);
  } catch { /* See above. */ }
}

let assets = 0;
let collected: FinalizationRegistry<number> | undefined;

/** A handle for an asset. Every thread frees its copy once nothing refers to `owner`. */
export function newAsset(owner: object): number {
  collected ??= new FinalizationRegistry((handle) => {
    dropAsset(handle);
    for (const worker of workers) worker.dropAsset(handle);
  });
  collected.register(owner, ++assets);
  return assets;
}
