/** One thread's end of a queue, whichever carrier it uses. Rows go in and come out through the tray. */

import type { Report, Spec } from '../core/plan.js';
import { type ErrorData, fromData, fromReport } from '../errors.js';

export const EXACTLY = 0, UP_TO = 1, NEXT_RUN = 2, SOME = 3;

export type Call =
  | { op: 'enqueue' }
  | { op: 'dequeue'; how: number; rows: number }
  | { op: 'close' }
  | { op: 'abandon'; failure: string | undefined }
  | { op: 'status' };

export interface Status {
  size: number;
  closed: boolean;
  /** How long enqueues have waited for room, summed over the finished calls of all threads. */
  producerWaitMs: number;
  /** Likewise, how long dequeues have waited for elements. */
  consumerWaitMs: number;
}

/** `undefined` is success. */
export type Reply =
  | undefined
  | Status
  | { refused: Report; enqueued: number }
  | { aborted: true; enqueued: number }
  | { failure: string };

export interface QueueEnd {
  /** An enqueue takes the parcel on the tray. During `onReply`, which may come at once, dequeued rows are on it. */
  submit(call: Call, onReply: (reply: Reply) => void): number;
  /** Enqueues the element on the tray, or dequeues one to it, if that needs no lock. If not, `submit` the call. */
  tryNow(role: number): boolean;
  /** Ends a call that is still waiting. It still gets its one reply. */
  abort(call: number): void;
  /** Lets go of the queue. Calls that are waiting are refused with `reason`. */
  detach(reason?: Report): void;
  /** This thread can make no more calls. */
  forget(): void;
  share(kind: LinkKind): QueueLink;
}

export type LinkKind =
  /** A pipeline's own. The pool watches its workers, and fails the whole run. */
  | 'unwatched'
  /** For a thread that a runner has started. If it does not attach soon, it has died. */
  | 'prompt'
  /** For the user, who may attach it at any time. */
  | 'open';

/** What another thread needs to attach. Without `storage`, its calls travel by the port. */
export interface QueueLink<Port = MessagePort> {
  spec: Spec;
  port: Port;
  storage: SharedArrayBuffer | undefined;
  /** Where to count waiting time. It is shared memory if the link is watched and has storage. */
  waits?: BigInt64Array;
  /** Each side watches for the other's death. */
  isWatched: boolean;
}

export const report = (code: Report['code'], detail: string): Report => ({ code, detail, field: null, input: null, position: null });

export const DETACHED = report('CANCELLED', 'this handle of the queue was released');
export const OWNER_GONE = report('UNAVAILABLE', 'the thread that owns the queue has released it or is gone');

export const ENQUEUE: Call = { op: 'enqueue' };

export const failWith = (error: ErrorData): Call => ({ op: 'abandon', failure: JSON.stringify(error) });

export const isEnd = (reply: Reply): boolean => reply !== undefined && 'refused' in reply && reply.refused.code === 'OUT_OF_RANGE';

/** The error in a reply, if there is one. */
export function errorOf(reply: Reply): Error | undefined {
  if (reply && 'refused' in reply) return fromReport(reply.refused);
  if (reply && 'aborted' in reply) return fromReport(DETACHED);
  return reply && 'failure' in reply ? fromData(JSON.parse(reply.failure) as ErrorData) : undefined;
}

/** Dequeues, and calls `take` while the rows are on the tray. Gives false at the end of the queue. */
export function dequeueInto(end: QueueEnd, how: number, take: () => void, onSubmitted?: (call: number) => void): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const call = end.submit({ op: 'dequeue', how, rows: 0 }, (reply) => {
      try {
        const error = isEnd(reply) ? undefined : errorOf(reply);
        if (error) throw error;
        if (!reply) take();
        resolve(!reply);
      } catch (error) {
        reject(error);
      }
    });
    onSubmitted?.(call);
  });
}

export function send(end: QueueEnd, call: Call): Promise<void> {
  return new Promise((resolve, reject) => end.submit(call, (reply) => {
    const error = errorOf(reply);
    if (error) reject(error);
    else resolve();
  }));
}
