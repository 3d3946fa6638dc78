/** Lets a thread that always has work ready still run its other tasks, and a page paint. */

const SLICE_MS = 8;

let sliceEndsMs = 0;
let timerDueMs = 0;

/** Resolves in a later task. Unlike a timer, it is not throttled in a hidden tab. */
export function nextTask(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(null);
  return new Promise((resolve) => {
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
  });
}

export const isPauseDue = (): boolean => performance.now() > sliceEndsMs;

/** Call after really waiting: the thread has had its turn. */
export function notePause(): void {
  sliceEndsMs = performance.now() + SLICE_MS;
}

export async function pause(): Promise<void> {
  await nextTask();
  // Firefox paints only 17 frames a second between messages; a timer now and then restores 60.
  if (globalThis.document?.visibilityState === 'visible' && performance.now() > timerDueMs) {
    await new Promise((resolve) => setTimeout(resolve, 1));
    timerDueMs = performance.now() + 16;
  }
  notePause();
}
