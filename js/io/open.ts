import { platform } from '../platform/platform.js';
import { fileSource } from './blob.js';
import type { BlockSource, Extent, Location } from './blocks.js';
import { HttpSource } from './http.js';

export function openLocation(location: Location, extent: Extent): BlockSource {
  if ('url' in location) return new HttpSource(location, extent);
  return platform.files?.open(location, extent) ?? fileSource('handle' in location ? location.handle.getFile() : (location as { blob: Blob }).blob, extent);
}

/** Locations that only the user's thread may open. Their inputs have an `open` too. */
export const keptHere = new WeakSet<Location>();
