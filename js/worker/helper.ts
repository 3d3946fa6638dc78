/** Helps one run: takes the lead's tasks from one queue, runs them, and puts the replies in another. */

import { CheckedPlan } from '../core/generated/millrace.js';
import type { Plan } from '../core/plan.js';
import { MillraceError, toData } from '../errors.js';
import { ignore } from '../io/blocks.js';
import { isPauseDue, pause } from '../pause.js';
import { GuestEnd } from '../queue/attach.js';
import { dequeueInto, ENQUEUE, failWith, NEXT_RUN, send } from '../queue/end.js';
import type { HelperLinks } from '../run/messages.js';
import type { Job } from './main.js';

/** By port a task comes only when the lead is between pulls, so some are asked for ahead. */
const PORT_CREDITS = 3;

export function help(plan: Plan, links: HelperLinks): Job {
  const tasks = new GuestEnd(links.tasks), replies = new GuestEnd(links.replies), checked = new CheckedPlan(plan);

  function stop(): void {
    tasks.detach();
    replies.detach();
  }

  /** The lead must hear of a lost task, or it would wait for ever. If it has gone, this does nothing. */
  function fail(thrown: unknown): Promise<void> {
    if (!(thrown instanceof MillraceError)) throw thrown;
    return send(replies, failWith(toData(thrown))).catch(ignore);
  }

  function perform(): void {
    checked.perform();
    void send(replies, ENQUEUE).catch(fail);
  }

  async function serve(): Promise<void> {
    while (await dequeueInto(tasks, NEXT_RUN, perform)) {
      if (isPauseDue()) await pause();
    }
  }

  const loops = Array.from({ length: links.tasks.storage ? 1 : PORT_CREDITS }, () => serve().catch(fail));
  return {
    done: Promise.all(loops).then(() => {
      stop();
      checked.free();
    }),
    receive: stop,
  };
}
