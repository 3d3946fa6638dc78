/** Leads one run: drives the stages, feeds the helpers, and fills the output queue. */

import { CheckedPlan } from '../core/generated/millrace.js';
import { tray } from '../core/instance.js';
import type { Report, Spec } from '../core/plan.js';
import { type ErrorData, MillraceError, toData } from '../errors.js';
import { ignore } from '../io/blocks.js';
import { GuestEnd } from '../queue/attach.js';
import { dequeueInto, ENQUEUE, failWith, NEXT_RUN, send } from '../queue/end.js';
import { OwnerEnd } from '../queue/owner.js';
import { Driver } from '../run/driver.js';
import { type LeadOrder, portsOf } from '../run/messages.js';
import { LeadInputs, type Post } from './inputs.js';
import type { Job } from './main.js';

/** The core bounds the tasks that are away, so their queues need no bound. */
const NOTES: Spec = { policy: { order: 'fifo', capacity: null, slackBytes: 0, limitBytes: null }, fields: [], pads: false };

/** Enqueues that may be under way by port, where each takes a round trip to a page that may be busy. */
const PORT_CREDITS = 8;

const REPORT_MS = 100;

export function lead({ plan, options, from, inputs, output: link, closesOutput }: LeadOrder, post: Post): Job {
  const output = new GuestEnd(link), served = new LeadInputs(inputs, post), checked = new CheckedPlan(plan);
  const skips: Report[] = [];
  let team: { tasks: OwnerEnd; replies: OwnerEnd } | undefined;

  function recruit(): NonNullable<typeof team> {
    const tasks = new OwnerEnd(NOTES), replies = new OwnerEnd(NOTES);
    const helpers = Array.from({ length: options.helpers }, () => ({ tasks: tasks.share('unwatched'), replies: replies.share('unwatched') }));
    post({ type: 'recruit', helpers }, helpers.flatMap(portsOf));
    const collect = async (): Promise<void> => {
      while (await dequeueInto(replies, NEXT_RUN, () => driver.complete()));
    };
    collect().catch((thrown: unknown) => driver.stop({ thrown }));
    return { tasks, replies };
  }

  const driver = new Driver(checked, options, {
    inputs,
    open: (input, extent, argument) => served.open(input, extent, argument),
    store: (cache, onSettled) => served.store(cache, onSettled),
    skipped(report) {
      if (skips.push(report) === 1) queueMicrotask(() => post({ type: 'skipped', reports: skips.splice(0) }));
    },
    handOver: () => void send((team ??= recruit()).tasks, ENQUEUE).catch((thrown: unknown) => driver.stop({ thrown })),
  }, from);
  checked.free();

  let sentBytes = 0;
  const report = (): void => post({ type: 'reading', tallies: driver.tallies(), sentBytes, mayBeLive: [...driver.unsized].some((input) => 'location' in (inputs[input] ?? {})) });

  async function run(): Promise<void> {
    // A user's queue may hold less than a parcel, so the next one is made while it drains.
    const sent: Promise<void>[] = [], credits = link.storage ? Number(!closesOutput) : PORT_CREDITS;
    const reporting = closesOutput ? setInterval(report, REPORT_MS) : undefined;
    let error: ErrorData | undefined;
    try {
      await output.ready;
      await driver.run(closesOutput, () => {
        if (sentBytes === 0) report();
        sentBytes += tray.length();
        const enqueued = send(output, ENQUEUE);
        enqueued.catch(ignore);
        return sent.push(enqueued) > credits ? sent.shift() : undefined;
      }).finally(() => {
        clearInterval(reporting);
        report();
        team?.tasks.detach();
        team?.replies.detach();
        // Failing the queue would cancel enqueues that still wait, and their rows come before any error.
        return Promise.all([...sent, served.idle()]);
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
      if (message.type === 'block') return served.receive(message);
      driver.stop();
      output.ready.then(() => output.detach(), ignore);
    },
  };
}
