/** A pool worker. It leads some runs and helps others, and never blocks, so that they all make progress. */

import { addAsset, dropAsset } from '../asset.js';
import { explain, instantiate } from '../core/instance.js';
import { toData } from '../errors.js';
import { platform } from '../platform/platform.js';
import type { FromWorker, ToRun, ToWorker } from '../run/messages.js';
import { help } from './helper.js';
import { lead } from './lead.js';

/** A worker's part in one run. */
export interface Job {
  done: Promise<void>;
  receive(message: ToRun): void;
}

const jobs = new Map<number, Job>();

let post: (message: FromWorker, transfer?: Transferable[]) => void;

/** After a trap or a bug nothing here can be trusted. The pool ends this worker and fails its runs. */
function crash(thrown: unknown): void {
  const data = toData(explain(thrown));
  post({ type: 'crashed', error: { ...data, code: 'INTERNAL' } });
}

function add(run: number, job: Job): void {
  jobs.set(run, job);
  job.done.then(() => jobs.delete(run), crash);
}

/** See `spares.ts`. If there is no memory, the page finds that out for itself. */
function allocate(run: number, size: number): void {
  try {
    const bytes = new Uint8Array(size);
    for (let at = 0; at < size; at += 4096) bytes[at] = 1;
    post({ type: 'buffer', run, buffer: bytes.buffer }, [bytes.buffer]);
  } catch { /* See above. */ }
}

function receive(message: ToWorker): void {
  switch (message.type) {
    case 'start':
      instantiate(message.module);
      return void platform.lifeLock().then((lock) => post({ type: 'alive', lock }));
    case 'asset':
      return message.data ? addAsset(message.handle, message.data) : dropAsset(message.handle);
    case 'allocate':
      return allocate(message.run, message.bytes);
    case 'lead':
      return add(message.run, lead(message, (fromRun, transfer) => post({ ...fromRun, run: message.run }, transfer)));
    case 'help':
      return add(message.run, help(message.plan, message));
    default:
      return jobs.get(message.run)?.receive(message);
  }
}

export function work(): void {
  post = platform.joinParent(receive);
  platform.onUncaught(crash);
}
