import { type BlockSource, fileSource, type Location } from './blocks.js';
import { HttpSource } from './http.js';

export function openLocation(location: Location): BlockSource {
  if ('url' in location) return new HttpSource(location.url, location.init);
  return fileSource('blob' in location ? location.blob : location.handle.getFile());
}
