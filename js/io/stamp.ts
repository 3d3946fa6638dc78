/** Stamps: short texts that tell one version of a file from another. `stamp-text.ts` has their form. */

import { stampOfBlob } from './blob-stamp.js';
import { unreadable } from './blob.js';
import { type Location, WHOLE } from './blocks.js';
import { blobAt, isLocal } from './http/source.js';
import { stampOfUrl } from './http/survey.js';
import { openLocation } from './open.js';

export { isSameData } from './stamp-text.js';

/** Looks at the file as it is now. An unchanged file always gives the same text. The core must be loaded. */
export async function stampOf(location: Location, signal: AbortSignal): Promise<string> {
  if ('url' in location) return isLocal(location.url) ? stampOfBlob(await blobAt(location.url)) : stampOfUrl(location, signal);
  if ('blob' in location) return stampOfBlob(location.blob).catch(unreadable);
  if ('handle' in location) return location.handle.getFile().then(stampOfBlob).catch(unreadable);
  const source = openLocation(location, WHOLE);
  await source.read().finally(() => source.close());
  return source.about?.().stamp ?? '';
}
