import {
  csv, type Dataset, idx, inferColumns, jsonLines, libsvm, LookupTable, npy, npz, textLines, tfRecords,
} from 'millrace';

export type Format = 'text' | 'csv' | 'jsonl' | 'libsvm' | 'npy' | 'npz' | 'idx' | 'tfrecord';

/** Every reader knows gzip and zstd by their first bytes. */
export async function open(file: File, format: Format, encoding: string): Promise<{ rows: Dataset; vocab?: LookupTable }> {
  const text = { encoding };
  switch (format) {
    case 'csv': return { rows: csv(file, { ...text, columns: await inferColumns(file, text) }) };
    case 'jsonl': return { rows: jsonLines(file, { ...text, columns: await inferColumns(file, text) }) };
    case 'libsvm': return { rows: libsvm(file, text) };
    case 'npy': return { rows: npy(file) };
    case 'npz': return { rows: npz(file) };
    case 'idx': return { rows: idx(file) };
    case 'tfrecord': return { rows: tfRecords(file) };
    case 'text': {
      const words = textLines(file, text)
        .map(({ line }) => ({ words: line.split() }))
        .filter((row) => row.words.size().gt(0));
      const vocab = await LookupTable.fromDataset(words.take(20_000), 'words', {
        reserved: ['<pad>', '<unk>'], defaultValue: 1, maxSize: 30_000,
      });
      return { vocab, rows: words.map((row) => ({ ids: row.words.lookup(vocab) })) };
    }
  }
}
