/** The messages between a queue's owner and each thread that has attached to it. */

import type { Report } from '../core/plan.js';
import type { Call, Reply } from './end.js';

export type ToOwner =
  | { type: 'call'; id: number; call: Call; parcel: Uint8Array | undefined }
  | { type: 'abort'; id: number }
  | { type: 'bye' };

export type FromOwner =
  | { type: 'reply'; id: number; reply: Reply; parcel: Uint8Array | undefined }
  | { type: 'gone'; reason: Report };

export function post(port: MessagePort, message: ToOwner | FromOwner): void {
  port.postMessage(message, 'parcel' in message && message.parcel ? [message.parcel.buffer] : []);
}
