/** How many bytes of a compressed body came over the wire. Only resource timing tells, and only Firefox needs asking. */

import { IS_FIREFOX } from '../engine.js';

const KEPT = 64;
const WAITS = 10, WAIT_MS = 20;

let latest: PerformanceResourceTiming[] = [];
let observer: PerformanceObserver | undefined;

function keep(entries: PerformanceEntryList): void {
  const compressed = (entries as PerformanceResourceTiming[]).filter((entry) => entry.encodedBodySize !== entry.decodedBodySize);
  latest = [...compressed.reverse(), ...latest].slice(0, KEPT);
}

/** Call it before a request. The platform's own list of entries stops growing at 250. */
export function watchTimings(): void {
  if (IS_FIREFOX && !observer) (observer = new PerformanceObserver((list) => keep(list.getEntries()))).observe({ type: 'resource' });
}

/** For the response from `url` that has just ended after `decodedBytes`. */
export async function encodedBytesOf(url: string, decodedBytes: number): Promise<number | undefined> {
  for (let wait = 0; observer && wait < WAITS; wait++) {
    keep(observer.takeRecords());
    const entry = latest.find(({ name, decodedBodySize }) => decodedBodySize === decodedBytes && name.split('#')[0] === url.split('#')[0]);
    if (entry) return entry.encodedBodySize || undefined;
    await new Promise((resolve) => setTimeout(resolve, WAIT_MS));
  }
  return undefined;
}
