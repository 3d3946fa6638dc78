/** Lets a thread that always has work ready still run its other tasks, and a page paint. */

import { platform } from './platform/platform.js';

const SLICE_MS = 8;
const FRAME_MS = 16;

let sliceStartMs = 0, checkedMs = 0, unchecked = 0;
let timerDueMs = 0;

export const nextTask = (): Promise<void> => new Promise((resolve) => platform.nextTask(resolve));

/** It runs for every element, so while calls come within a millisecond it reads the clock only every eighth time. */
export function isPauseDue(): boolean {
  if (unchecked-- > 0) return false;
  const now = Date.now(), isDue = Math.abs(now - sliceStartMs) > SLICE_MS;
  unchecked = now === checkedMs && !isDue ? 7 : 0;
  checkedMs = now;
  return isDue;
}

/** Firefox paints only 17 frames a second between messages. It paints 60 before a task of the lowest priority, or a timer. */
function letPaint(): Promise<void> {
  return new Promise((resolve) => {
    const { scheduler } = globalThis as Partial<typeof globalThis>;
    // The timer also ends the wait on a page so busy that it never gets to such tasks.
    setTimeout(resolve, scheduler ? FRAME_MS : 1);
    void scheduler?.postTask(resolve, { priority: 'background' });
  });
}

export async function pause(): Promise<void> {
  if (globalThis.document?.visibilityState === 'visible' && performance.now() > timerDueMs) {
    await letPaint();
    timerDueMs = performance.now() + FRAME_MS;
  } else {
    await nextTask();
  }
  sliceStartMs = Date.now();
}

/**
 * Calls `giveUp` after 30 seconds, unless the function that it returns is called first. It counts ticks of a
 * timer rather than the clock, because a thread that is busy also keeps answers from reaching it.
 */
export function patiently(giveUp: () => void, { isBackground = false } = {}): () => void {
  let seconds = 0;
  const stop = (): void => clearInterval(timer);
  const timer = setInterval(() => {
    if (++seconds < 30) return;
    stop();
    giveUp();
  }, 1000);
  if (isBackground) platform.letGo(timer);
  return stop;
}
