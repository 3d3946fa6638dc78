/** Gets everything ready that neither loader should be timed for. */

import * as tf from '@tensorflow/tfjs';
import { files, jsonLines, LookupTable } from 'millrace';
import { batches as millrace } from '../jobs/race-millrace.js';
import { batches as tfjs } from '../jobs/race-tfjs.js';

const COPIES = 5, WARM_UP_BYTES = 1 << 20, NEWLINE = 10;

export async function prepare() {
  await tf.setBackend('cpu');
  // tfjs-data cannot read gzip, so both get the plain text, from memory.
  const [whole] = await files('data/speeches.jsonl.gz', { compression: 'auto' }).toArray();
  const bytes = whole?.bytes.data[0] ?? new Uint8Array(), once = new Blob([bytes]);
  const counted = jsonLines(once, { columns: { text: 'string' } }).map(({ text }) => ({ words: text.lower().split({ anyOf: ' ,.;:?!' }) }));
  const vocab = await LookupTable.fromDataset(counted, 'words', { reserved: ['<pad>', '<unk>'], maxSize: 10_000 });
  return {
    loaders: { millrace, tfjs },
    words: vocab.toJSON().words as string[],
    // Neither file ends with a line break, after which tfjs-data would find an empty row.
    warmUp: once.slice(0, bytes.indexOf(NEWLINE, WARM_UP_BYTES)),
    file: new Blob(Array<Blob>(COPIES).fill(once)).slice(0, -1),
    rows: COPIES * bytes.reduce((lines, byte) => lines + Number(byte === NEWLINE), 0),
  };
}
