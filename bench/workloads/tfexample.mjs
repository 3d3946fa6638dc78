// TFRecord of tf.Example { num: 13 floats, c0 ... c3: bytes, label: int64 }, CRCs checked -> lookup (default 0) -> batches of 256.
// Files: table.tfrecord, vocab.c0 ... vocab.c3. Batch: as in csv.mjs.
import { BATCH, loadTables, plainBatches } from './csv.mjs';

export { checksum } from './csv.mjs';

const millrace = (options) => ({
  setup: () => import('/millrace/index.js'),
  async *run({ url }, { LookupTable, stack, tfExamples }) {
    const tables = await loadTables(LookupTable, url);
    const features = { num: { dtype: 'float32', shape: [13] }, c0: 'string', c1: 'string', c2: 'string', c3: 'string', label: 'int64' };
    const batches = tfExamples(url('table.tfrecord'), { features })
      .map((row) => ({
        num: row.num,
        cat: stack(tables.map((table, c) => row[`c${c}`].lookup(table))),
        label: row.label.cast('int32'),
      }))
      .batch(BATCH)
      .prefetch(4);
    yield* plainBatches(batches, options);
  },
});

export const contenders = {
  millrace: millrace({}),
  'millrace-reuse': millrace({ reuseBuffers: true }),
};

export const native = {
  'tf-vector': { pipeline: 'tfexample' },
  'tf-vector-rebatch': { pipeline: 'tfexample_rebatch' },
};
