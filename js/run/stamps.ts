/** The versions of the files that a pass has read, so that a saved state or a cache can tell when one has changed. */

import { MillraceError, placed } from '../errors.js';
import type { Input } from '../io/source.js';
import { isSameData, stampOf } from '../io/stamp.js';

/** A state names the files that were opened last. */
const MAX_SAVED = 64;
const AT_ONCE = 6;

/** The one opened last comes last. */
export type Stamps = Map<Input, string>;

export function noteStamp(stamps: Stamps, input: Input | undefined, stamp: string | undefined): void {
  if (!input || stamp === undefined) return;
  stamps.delete(input);
  stamps.set(input, stamp);
}

/** By each input's number. */
export function latestStamps(stamps: Stamps, inputs: readonly Input[]): Record<string, string> {
  const latest = new Set([...stamps.keys()].slice(-MAX_SAVED));
  return Object.fromEntries(inputs.flatMap((input, index) => (latest.has(input) ? [[index, stamps.get(input) as string]] : [])));
}

/** Looks afresh at each input that is a file. */
export async function stampAll(inputs: readonly (Input | undefined)[], signal: AbortSignal): Promise<(string | undefined)[]> {
  const stamps = new Array<string | undefined>(inputs.length), waiting = inputs.entries();
  await Promise.all(Array.from({ length: AT_ONCE }, async () => {
    for (const [index, input] of waiting) {
      if (!input || !('location' in input) || signal.aborted) continue;
      stamps[index] = await stampOf(input.location, signal).catch((error: unknown) => {
        throw error instanceof MillraceError ? placed(error, { source: input.name }) : error;
      });
    }
  }));
  return stamps;
}

/** Fails unless the files that were opened last are still as they were. */
export async function checkStamps(known: Stamps, signal: AbortSignal): Promise<void> {
  const entries = [...known].slice(-MAX_SAVED), stamps = await stampAll(entries.map(([input]) => input), signal);
  const [changed] = entries.find(([, stamp], at) => !isSameData(stamp, stamps[at] ?? stamp)) ?? [];
  if (changed) throw new MillraceError('FAILED_PRECONDITION', 'the data has changed since the state was saved', { source: changed.name });
}
