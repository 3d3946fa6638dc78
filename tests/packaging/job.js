// What an app does with the package, wherever it runs: a pipeline, a lookup table and an add-on.
import { fromArrays, LookupTable, textLines } from 'millrace';
import { decodeImage } from 'millrace/image';

/** A PNG of one pixel. */
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGPgEpEDAABoAD1UCKP3AAAAAElFTkSuQmCC';

export async function job(text) {
  const table = await LookupTable.fromFile(new Blob(['a\nb\nc\n']));
  const [{ ids }] = await textLines(text).map(({ line }) => ({ ids: line.split().lookup(table) })).paddedBatch(2, { padValues: { ids: -1 } }).toArray({ workers: 2 });
  const png = Uint8Array.from(atob(PIXEL), (letter) => letter.charCodeAt(0));
  const [{ image }] = await fromArrays({ png: [png] }, { fields: { png: 'bytes' } }).map((row) => ({ image: decodeImage(row.png) })).toArray();
  return { ids: [...ids.data], pixel: [...image.data] };
}
