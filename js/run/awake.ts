/**
 * Bounds the passes that hold buffers and workers. A dropped iterator is closed only when it is garbage-collected,
 * which may be never, so starting one pass too many puts the longest unused to sleep.
 */

const MAX_AWAKE = 12;

export interface Sleeper {
  /** By `tick`. */
  readonly lastUsed: number;
  /** Lets go of everything and calls `leave`, if it can do that and go on later with the same elements. */
  trySleep(): boolean;
}

const awake = new Set<Sleeper>();
let clock = 0;

export const tick = (): number => ++clock;

export function enter(pass: Sleeper): void {
  if (awake.size >= MAX_AWAKE) [...awake].sort((a, b) => a.lastUsed - b.lastUsed).some((other) => other.trySleep());
  awake.add(pass);
}

export function leave(pass: Sleeper): void {
  awake.delete(pass);
}
