/** The worker's side of running the user's functions in the user's own workers. */

import { type ErrorData, invalid, toData } from '../errors.js';
import { describe } from '../options.js';
import { platform } from '../platform/platform.js';
import { Queue, type QueueHandle } from '../queue/queue.js';
import { applyToParcel, type MapFunction, produce, type ProducerFunction, type Signature } from './functions.js';

export type Job =
  | { kind: 'produce'; name: string; handle: QueueHandle; thread: number; threads: number; args: unknown }
  | { kind: 'map'; name: string; signature: Signature; parcel: Uint8Array<ArrayBuffer> };

/** The parcels that a job made, and the error that came after them. */
export interface JobResult {
  parcels: Uint8Array[];
  error?: ErrorData;
}

export type ToServer = { millrace: 'ping' } | { millrace: 'job'; id: number; job: Job };
export type FromServer = { millrace: 'ready'; lock: string | undefined } | ({ millrace: 'done'; id: number } & JobResult);

async function perform(functions: Record<string, unknown>, job: Job, parcels: Uint8Array[]): Promise<void> {
  const served = Object.hasOwn(functions, job.name) ? functions[job.name] : undefined;
  if (typeof served !== 'function') throw invalid(`the worker serves no function ${describe(job.name)}, only ${Object.keys(functions).join(', ')}`);
  if (job.kind === 'map') {
    const results = applyToParcel(served as MapFunction, job.signature, job.parcel);
    // A parcel is good only until the next is read.
    for (let parcel; (parcel = await results.read());) parcels.push(parcel.slice());
    return;
  }
  const { handle, thread, threads, args } = job, queue = await Queue.attach(handle);
  await produce(served as ProducerFunction, { queue, thread, threads, args, signal: new AbortController().signal }).finally(() => queue.release());
}

/**
 * Call this in your own worker to offer functions, by name, to `QueueRunner` and `mapJs`.
 * @example serve({ *squares({ thread, threads }) { for (let i = thread; i < 100; i += threads) yield { x: i * i }; } })
 */
export function serve(functions: Record<string, (argument: never) => unknown>): void {
  const announce = (): void => void platform.lifeLock().then((lock) => send({ millrace: 'ready', lock }));
  const send: (message: FromServer, transfer?: Transferable[]) => void = platform.joinParent((data: ToServer | undefined) => {
    if (data?.millrace === 'ping') announce();
    if (data?.millrace !== 'job') return;
    const result: JobResult = { parcels: [] };
    void perform(functions, data.job, result.parcels)
      .catch((thrown: unknown) => { result.error = toData(thrown); })
      .then(() => send({ millrace: 'done', id: data.id, ...result }, result.parcels.map((parcel) => parcel.buffer)))
      .catch((thrown: unknown) => send({ millrace: 'done', id: data.id, parcels: [], error: toData(thrown) }));
  });
  announce();
}
