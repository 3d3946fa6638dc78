/** What this thread knows of the version of each file, so that a saved state or a cache can tell when one has changed. */

import { MillraceError, placed } from '../errors.js';
import type { Input } from '../io/source.js';
import { isSameData, stampOf } from '../io/stamp.js';
import { LIVE } from '../io/stamp-text.js';

/** A state names the files that were opened last. */
const MAX_SAVED = 64;
const AT_ONCE = 6;

const seen = new WeakMap<Input, { stamp: string; turn: number }>();
let turns = 0;

export function noteStamp(input: Input | undefined, stamp: string): void {
  if (input) seen.set(input, { stamp, turn: turns++ });
}

export const isLive = (input: Input): boolean => seen.get(input)?.stamp === LIVE;

/** By each input's number. */
export function latestStamps(inputs: readonly Input[]): Record<string, string> {
  const all = inputs.flatMap((input, index) => (seen.has(input) ? [{ index, ...seen.get(input) as { stamp: string; turn: number } }] : []));
  return Object.fromEntries(all.sort((a, b) => b.turn - a.turn).slice(0, MAX_SAVED).map(({ index, stamp }) => [index, stamp]));
}

/** Looks afresh at each input that is a file. */
export async function stampAll(inputs: readonly (Input | undefined)[], signal: AbortSignal): Promise<(string | undefined)[]> {
  const stamps = new Array<string | undefined>(inputs.length), waiting = inputs.entries();
  await Promise.all(Array.from({ length: AT_ONCE }, async () => {
    for (const [index, input] of waiting) {
      if (!input || !('location' in input) || signal.aborted) continue;
      noteStamp(input, stamps[index] = await stampOf(input.location, signal).catch((error: unknown) => {
        throw error instanceof MillraceError ? placed(error, { source: input.name }) : error;
      }));
    }
  }));
  return stamps;
}

export async function checkStamps(inputs: readonly Input[], saved: Record<string, string>, signal: AbortSignal): Promise<void> {
  const entries = Object.entries(saved), files = entries.map(([index]) => inputs[Number(index)]), stamps = await stampAll(files, signal);
  const changed = entries.findIndex(([, stamp], at) => !isSameData(stamp, stamps[at] ?? stamp));
  if (changed >= 0) throw new MillraceError('FAILED_PRECONDITION', 'the data has changed since the state was saved', { source: files[changed]?.name });
}
