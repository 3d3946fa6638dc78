import { jsonLines, LookupTable } from 'millrace';

export async function* batches(file: Blob, words: string[]) {
  const vocab = LookupTable.fromArray(words, { defaultValue: 1 });
  const dataset = jsonLines(file, { columns: { text: 'string', era: 'int32' } })
    .map(({ text, era }) => ({ era, ids: text.lower().split({ anyOf: ' ,.;:?!' }).lookup(vocab) }))
    .shuffle(5000, { seed: 1 })
    .paddedBatch(128);

  for await (const { ids, era } of dataset) yield { ids: ids.data, era: era.data };
}
