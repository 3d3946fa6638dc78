/** Stamps: short texts that tell one version of a file from another. */

import { type Location, WHOLE } from './blocks.js';
import { openLocation } from './open.js';

export async function stampOf(location: Location, _signal: AbortSignal): Promise<string> {
  const source = openLocation(location, WHOLE);
  await source.read().finally(() => source.close());
  return source.about?.().stamp ?? '';
}

export const isSameData = (a: string, b: string): boolean => a === b;
