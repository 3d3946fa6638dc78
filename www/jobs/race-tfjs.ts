import * as tf from '@tensorflow/tfjs';

export async function* batches(file: Blob, words: string[]) {
  const vocab = new Map(words.map((word, id) => [word, id]));
  const dataset = new tf.data.TextLineDataset(new tf.data.FileDataSource(file))
    .map((line) => {
      const { text, era } = JSON.parse(line) as { text: string; era: number };
      const pieces = text.toLowerCase().match(/[^ ,.;:?!]+/g) ?? [];
      // A typed array, because tfjs-data would walk a plain one item by item.
      return { era, ids: new Int32Array(pieces.map((word) => vocab.get(word) ?? 1)) };
    })
    .shuffle(5000, '1');

  // There is no paddedBatch, so this takes rows in groups and pads them. It makes no tensors.
  const groups = (await dataset.iterator()).rowMajorBatch(128).prefetch(2);
  for (let next = await groups.next(); !next.done; next = await groups.next()) {
    const rows = next.value, width = Math.max(...rows.map((row) => row.ids.length));
    const ids = new Int32Array(rows.length * width);
    rows.forEach((row, at) => ids.set(row.ids, at * width));
    yield { ids, era: new Int32Array(rows.map((row) => row.era)) };
  }
}
