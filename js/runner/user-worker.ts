/** The caller's side of one of the user's own workers, which has called `serve`. */

import { invalid, MillraceError } from '../errors.js';
import { ignore } from '../io/blocks.js';
import { checkOptions, describe, integer } from '../options.js';
import { patiently } from '../pause.js';
import { platform, type Thread } from '../platform/platform.js';
import { MAX_WORKERS } from '../run/pool.js';
import type { FromServer, Job, JobResult, ToServer } from './serve.js';

/** A function that a worker of yours offers with `serve`. */
export interface WorkerFunction {
  /**
   * Makes the worker: `() => new Worker(new URL('./worker.js', import.meta.url), { type: 'module' })`, or in Node
   * one of `node:worker_threads`. Millrace terminates it.
   */
  worker: () => { postMessage(message: unknown): void; terminate(): unknown };
  /** The function's name in what the worker gave to `serve`. */
  name: string;
  /** How many such workers to run. The default is 1. */
  threads?: number;
}

/** Returns the count of threads. */
export function checkWorkerFunction(operation: string, spec: WorkerFunction, extra: readonly string[] = []): number {
  checkOptions(operation, spec, ['worker', 'name', 'threads', ...extra]);
  if (typeof spec.worker !== 'function') throw invalid(`${operation}: worker must be a function that makes a Worker, found ${describe(spec.worker)}`);
  return integer('threads', spec.threads ?? 1, 1, MAX_WORKERS);
}

export class UserWorker {
  readonly #worker: Thread;
  readonly #ended = new AbortController();
  readonly #ready: Promise<void>;
  readonly #jobs = new Map<number, { resolve: (result: JobResult) => void; reject: (error: unknown) => void }>();
  #lastId = 0;

  /** The worker lasts until `signal` is aborted. */
  constructor({ worker, name }: WorkerFunction, signal: AbortSignal) {
    const fail = (code: MillraceError['code'], what: string): void => this.#end(new MillraceError(code, `the worker for ${describe(name)} ${what}`));
    let onReady: () => void = ignore;
    this.#worker = platform.adoptWorker<FromServer | undefined>(worker(), {
      message: (data) => {
        if (data?.millrace === 'done') return this.#jobs.get(data.id)?.resolve(data);
        if (data?.millrace !== 'ready') return;
        this.#worker.watch(data.lock, this.#ended.signal, () => fail('UNAVAILABLE', 'died'));
        onReady();
      },
      error: (cause, isScriptMissing) => (isScriptMissing ? fail('UNAVAILABLE', `could not load: ${cause}`) : fail('UNKNOWN', `failed: ${cause}`)),
    });
    this.#ready = new Promise((resolve, reject) => {
      const stopWaiting = patiently(() => fail('UNAVAILABLE', 'did not answer; it must call serve()'));
      this.#ended.signal.onabort = () => {
        stopWaiting();
        reject(this.#ended.signal.reason);
      };
      onReady = () => {
        stopWaiting();
        resolve();
      };
    });
    this.#ready.catch(ignore);
    signal.addEventListener('abort', () => fail('CANCELLED', 'was stopped'), { signal: this.#ended.signal });
    this.#worker.post({ millrace: 'ping' } satisfies ToServer);
  }

  /** Jobs that have no result yet. */
  get load(): number {
    return this.#jobs.size;
  }

  /** `prepare` is called once the worker is ready. */
  run(prepare: () => [Job, Transferable[]]): Promise<JobResult> {
    const id = ++this.#lastId;
    return new Promise<JobResult>((resolve, reject) => {
      this.#jobs.set(id, { resolve, reject });
      this.#ready.then(() => {
        this.#ended.signal.throwIfAborted();
        const [job, transfer] = prepare();
        this.#worker.post({ millrace: 'job', id, job } satisfies ToServer, transfer);
      }).catch(reject);
    }).finally(() => this.#jobs.delete(id));
  }

  #end(error: MillraceError): void {
    this.#ended.abort(error);
    this.#worker.terminate();
    for (const { reject } of this.#jobs.values()) reject(error);
  }
}
