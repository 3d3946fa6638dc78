/** The messages between a queue's owner and each thread that has attached to it. */

import type { Report } from '../core/plan.js';
import type { Call, LinkKind, Reply } from './end.js';

/** A `MessagePort`, or a `BroadcastChannel` to another tab. */
export interface Port {
  postMessage(message: unknown, transfer: Transferable[]): void;
  close(): void;
  onmessage: ((event: MessageEvent) => void) | null;
}

export type ToOwner =
  /** Asks the owner to watch for this thread's death. `party` is its number in the storage, if it uses that. */
  | { type: 'hello'; lock: string | undefined; party: number | undefined }
  /** This thread has begun to enqueue, or to dequeue. */
  | { type: 'role'; role: number }
  /** This thread has shared the queue further. */
  | { type: 'adopt'; port: MessagePort; kind: LinkKind }
  | { type: 'call'; id: number; call: Call; parcel: Uint8Array | undefined }
  | { type: 'abort'; id: number }
  | { type: 'bye' };

export type FromOwner =
  | { type: 'owner'; lock: string | undefined }
  | { type: 'welcome' }
  | { type: 'reply'; id: number; reply: Reply; parcel: Uint8Array | undefined }
  | { type: 'gone'; reason: Report };

export function post(port: Port, message: ToOwner | FromOwner): void {
  port.postMessage(message, 'parcel' in message && message.parcel ? [message.parcel.buffer] : 'port' in message ? [message.port] : []);
}

/** Bits of a thread's roles, which are also the core's numbers for the two sides. */
export const PRODUCER = 1, CONSUMER = 2;

export const roleOf = ({ op }: Call): number => (op === 'enqueue' ? PRODUCER : op === 'dequeue' ? CONSUMER : 0);
