/** Leads one run: drives the stages, feeds the helpers, and fills the output queue. */

import { CheckedPlan } from '../core/generated/millrace.js';
import { fromData, MillraceError, toData } from '../errors.js';
import { type BlockSource, ignore } from '../io/blocks.js';
import { openLocation } from '../io/open.js';
import { attach } from '../queue/attach.js';
import { dequeueRun, ENQUEUE, failWith, type QueueSpec, send } from '../queue/end.js';
import { OwnerEnd } from '../queue/owner.js';
import { Driver } from '../run/driver.js';
import { type FromRun, type LeadOrder, portsOf, type ToRun } from '../run/messages.js';
import type { Job } from './main.js';

/** The core bounds the tasks that are away, so their queues need no bound. */
const NOTES: QueueSpec = { policy: { order: 'fifo', capacity: null, slackBytes: 0 }, fields: [] };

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

  open(input: number): BlockSource {
    const stream = this.#streams++;
    return {
      read: () => new Promise((resolve, reject) => {
        this.#readers.set(stream, ({ block, error }) => (error ? reject(fromData(error)) : resolve(block)));
        this.#post({ type: 'read', stream, input });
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

export function lead({ plan, options, inputs, output: link }: LeadOrder, post: Post): Job {
  const output = attach(link), caller = new CallerInputs(post), checked = new CheckedPlan(plan);
  let team: { tasks: OwnerEnd; replies: OwnerEnd } | undefined;

  function recruit(): NonNullable<typeof team> {
    const tasks = new OwnerEnd(NOTES), replies = new OwnerEnd(NOTES);
    const helpers = Array.from({ length: options.helpers }, () => ({ tasks: tasks.share(), replies: replies.share() }));
    post({ type: 'recruit', helpers }, helpers.flatMap(portsOf));
    const collect = async (): Promise<void> => {
      while (await dequeueRun(replies, () => driver.complete()));
    };
    collect().catch((thrown: unknown) => driver.stop({ thrown }));
    return { tasks, replies };
  }

  const driver = new Driver(checked, options, {
    inputs,
    open: (input) => (inputs[input]?.location ? openLocation(inputs[input].location) : caller.open(input)),
    handOver: () => void send((team ??= recruit()).tasks, ENQUEUE).catch((thrown: unknown) => driver.stop({ thrown })),
  });
  checked.free();

  async function run(): Promise<void> {
    const sent: Promise<void>[] = [];
    try {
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
      await send(output, { op: 'close' });
    } catch (thrown) {
      if (!(thrown instanceof MillraceError)) throw thrown;
      await send(output, failWith(toData(thrown))).catch(ignore);
    }
    output.detach();
  }

  return {
    done: run(),
    receive(message) {
      if (message.type === 'block') return caller.receive(message);
      output.detach();
      driver.stop();
    },
  };
}
