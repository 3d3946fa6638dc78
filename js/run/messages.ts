/** The messages between the user's thread and a pool worker. */

import type { AssetData } from '../asset.js';
import type { Plan, Report, RunOptions } from '../core/plan.js';
import type { ErrorData, InputName } from '../errors.js';
import type { About, Extent, Location } from '../io/blocks.js';
import type { Service } from '../io/source.js';
import type { QueueLink } from '../queue/end.js';
import type { Start } from './driver.js';
import type { Reading } from './stats.js';

/** An input with only a name is read from the user's thread. */
export type RemoteInput = InputName | (InputName & ({ location: Location } | Service));

export interface LeadOrder {
  type: 'lead';
  run: number;
  plan: Plan;
  options: RunOptions;
  from: Start;
  inputs: RemoteInput[];
  output: QueueLink;
  /** The queue is this run's alone, and carries its end or error. Otherwise the `finished` message does. */
  closesOutput: boolean;
}

export interface HelperLinks {
  tasks: QueueLink;
  replies: QueueLink;
}

export type ToRun =
  | { type: 'stop' }
  /** Answers a `read`. With neither a block nor an error, the input has ended. */
  | { type: 'block'; stream: number; block?: Uint8Array<ArrayBuffer> | undefined; about?: About | undefined; error?: ErrorData };

export type ToWorker =
  | { type: 'start'; module: WebAssembly.Module }
  | { type: 'asset'; handle: number; data: AssetData | undefined }
  | { type: 'allocate'; run: number; bytes: number }
  | LeadOrder
  | ({ type: 'help'; run: number; plan: Plan } & HelperLinks)
  | (ToRun & { run: number });

export type FromRun =
  /** `spare` is the buffer of the last block, to be used again. */
  | { type: 'read'; stream: number; input: number; extent: Extent; argument: Uint8Array | undefined; spare: ArrayBuffer | undefined }
  | { type: 'cached'; input: number; blob: Blob }
  | ({ type: 'reading' } & Reading)
  | { type: 'finished'; error: ErrorData | undefined }
  | { type: 'skipped'; reports: Report[] }
  | { type: 'close'; stream: number }
  | { type: 'buffer'; buffer: ArrayBuffer }
  | { type: 'recruit'; helpers: HelperLinks[] };

export type FromWorker =
  | { type: 'alive'; lock: string | undefined }
  | { type: 'crashed'; error: ErrorData }
  | (FromRun & { run: number });

export const portsOf = ({ tasks, replies }: HelperLinks): MessagePort[] => [tasks.port, replies.port];
