import * as tf from '@tensorflow/tfjs';
import { type Expr, jsonLines, LookupTable, transform } from 'millrace';

const wordsOf = (text: Expr<'string', 'scalar'>) => text.lower().split({ anyOf: ' ,.;:?!' });

export async function speeches() {
  const [train, test] = jsonLines('data/speeches.jsonl.gz', {
    columns: { text: 'string', year: 'int32', era: 'int32' },
  }).split([0.95, 0.05], { seed: 1 });

  const vocab = await LookupTable.fromDataset(
    train.map(({ text }) => ({ words: wordsOf(text) })), 'words',
    { reserved: ['<pad>', '<unk>'], defaultValue: 1, maxSize: 3000 },
  );
  const encode = ({ text }: { text: Expr<'string', 'scalar'> }) => {
    const ids = wordsOf(text).lookup(vocab);
    return { ids, x: ids.multiHot(vocab.size) };
  };
  // This callback runs once. Rust does what it describes, on a worker.
  const batches = (rows: typeof train) => rows
    .map((row) => ({ ...row, ...encode(row), y: row.era.oneHot(4) }))
    .paddedBatch(64);

  const model = tf.sequential({ layers: [
    tf.layers.dense({ inputShape: [vocab.size], units: 4, activation: 'softmax', kernelInitializer: 'zeros' }),
  ] });
  model.compile({ optimizer: tf.train.sgd(0.7), loss: 'categoricalCrossentropy' });

  return {
    model,
    vocab,
    train: batches(train.shuffle(5000, { seed: 1 })),
    test: batches(test.cache()),
    // The same steps, at once, for a sentence that you type.
    encode: transform(encode, { fields: { text: 'string' } }),
  };
}
