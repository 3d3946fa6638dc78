import { type BlockSource, type Extent, fileSource, type Location } from './blocks.js';
import { HttpSource } from './http.js';

export function openLocation(location: Location, extent: Extent): BlockSource {
  if ('url' in location) return new HttpSource(location, extent);
  return fileSource('blob' in location ? location.blob : location.handle.getFile(), extent);
}
