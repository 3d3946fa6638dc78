// TFRecord of tf.Example { num: 13 floats, c0 ... c3: bytes, label: int64 }, CRCs checked -> lookup (default 0) -> batches of 256.
// Files: table.tfrecord, vocab.c0 ... vocab.c3. Batch: as in csv.mjs.
import { millraceContenders } from './csv.mjs';

export { checksum } from './csv.mjs';

export const contenders = millraceContenders(({ tfExamples }, url, cat) => {
  const features = { num: { dtype: 'float32', shape: [13] }, c0: 'string', c1: 'string', c2: 'string', c3: 'string', label: 'int64' };
  return tfExamples(url('table.tfrecord'), { features }).map((row) => ({ num: row.num, cat: cat(row), label: row.label.cast('int32') }));
});

export const native = {
  'tf-vector': { pipeline: 'tfexample' },
  'tf-vector-rebatch': { pipeline: 'tfexample_rebatch' },
};
