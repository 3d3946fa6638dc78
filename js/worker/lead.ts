/** Leads one run: drives the stages, feeds the helpers, and fills the output queue. */

import { CheckedPlan } from '../core/generated/millrace.js';
import { tray } from '../core/instance.js';
import type { Report, Spec } from '../core/plan.js';
import { type ErrorData, fromData, MillraceError, toData } from '../errors.js';
import { type BlockSource, ignore } from '../io/blocks.js';
import { openLocation } from '../io/open.js';
import { GuestEnd } from '../queue/attach.js';
import { dequeueInto, ENQUEUE, failWith, NEXT_RUN, send } from '../queue/end.js';
import { OwnerEnd } from '../queue/owner.js';
import { Driver } from '../run/driver.js';
import { type FromRun, type LeadOrder, portsOf, type ToRun } from '../run/messages.js';
import type { Job } from './main.js';

/** The core bounds the tasks that are away, so their queues need no bound. */
const NOTES: Spec = { policy: { order: 'fifo', capacity: null, slackBytes: 0 }, fields: [], pads: false };

/** Enqueues that may be under way by port, where each takes a round trip to a page that may be busy. */
const PORT_CREDITS = 8;

type Post = (message: FromRun, transfer?: Transferable[]) => void;

/** The inputs that only the user's thread can read. */
class CallerInputs {
  readonly #post: Post;
  readonly #readers = new Map<number, (message: ToRun & { type: 'block' }) => void>();
  #streams = 0;

  constructor(post: Post) {
    this.#post = post;
  }

  /** Any argument is on the tray. */
  open(input: number, hasArgument: boolean): BlockSource {
    const stream = this.#streams++;
    let argument = hasArgument ? tray.copy() : undefined;
    return {
      read: () => new Promise((resolve, reject) => {
        this.#readers.set(stream, ({ block, error }) => (error ? reject(fromData(error)) : resolve(block)));
        this.#post({ type: 'read', stream, input, argument }, argument && [argument.buffer]);
        argument = undefined;
      }),
      close: () => {
        this.#readers.delete(stream);
        this.#post({ type: 'close', stream });
      },
    };
  }

  receive(message: ToRun & { type: 'block' }): void {
    this.#readers.get(message.stream)?.(message);
  }
}

export function lead({ plan, options, inputs, output: link, closesOutput }: LeadOrder, post: Post): Job {
  const output = new GuestEnd(link), caller = new CallerInputs(post), checked = new CheckedPlan(plan);
  const skips: Report[] = [];
  let team: { tasks: OwnerEnd; replies: OwnerEnd } | undefined;

  function recruit(): NonNullable<typeof team> {
    const tasks = new OwnerEnd(NOTES), replies = new OwnerEnd(NOTES);
    const helpers = Array.from({ length: options.helpers }, () => ({ tasks: tasks.share(false), replies: replies.share(false) }));
    post({ type: 'recruit', helpers }, helpers.flatMap(portsOf));
    const collect = async (): Promise<void> => {
      while (await dequeueInto(replies, NEXT_RUN, () => driver.complete()));
    };
    collect().catch((thrown: unknown) => driver.stop({ thrown }));
    return { tasks, replies };
  }

  const driver = new Driver(checked, options, {
    inputs,
    open: (input, hasArgument) => (inputs[input]?.location ? openLocation(inputs[input].location) : caller.open(input, hasArgument)),
    skipped(report) {
      if (skips.push(report) === 1) queueMicrotask(() => post({ type: 'skipped', reports: skips.splice(0) }));
    },
    handOver: () => void send((team ??= recruit()).tasks, ENQUEUE).catch((thrown: unknown) => driver.stop({ thrown })),
  });
  checked.free();

  async function run(): Promise<void> {
    const sent: Promise<void>[] = [];
    let error: ErrorData | undefined;
    try {
      await output.ready;
      await driver.run(() => {
        const enqueued = send(output, ENQUEUE);
        enqueued.catch(ignore);
        return sent.push(enqueued) > (link.storage ? 0 : PORT_CREDITS) ? sent.shift() : undefined;
      }).finally(() => {
        team?.tasks.detach();
        team?.replies.detach();
        // Failing the queue would cancel enqueues that still wait, and their rows come before any error.
        return Promise.all(sent);
      });
      if (closesOutput) await send(output, { op: 'close' });
    } catch (thrown) {
      if (!(thrown instanceof MillraceError)) throw thrown;
      error = toData(thrown);
      if (closesOutput) await send(output, failWith(error)).catch(ignore);
    }
    output.detach();
    post({ type: 'finished', error: closesOutput ? undefined : error });
  }

  return {
    done: run(),
    receive(message) {
      if (message.type === 'block') return caller.receive(message);
      driver.stop();
      output.ready.then(() => output.detach(), ignore);
    },
  };
}
