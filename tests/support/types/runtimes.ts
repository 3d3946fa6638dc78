// What the compiler knows of tokenizers and of the TensorFlow.js adapter.
import * as tf from '@tensorflow/tfjs';
import { fromArrays, toTfjs } from 'millrace';
import { Tokenizer } from 'millrace/tokenizer';

const tokenizer = await Tokenizer.fromFile('tokenizer.json');
const rows = fromArrays({ text: ['a'], label: [1] });
const batches = rows.map((row) => tokenizer.encode(row.text, { pair: row.text, dtype: 'int64' })).paddedBatch(2, { padValues: { ids: tokenizer.id('[PAD]') } });
for await (const { ids } of batches) void (ids.data satisfies BigInt64Array);
for await (const { ids } of rows.map((row) => tokenizer.encode(row.text.split()))) void (ids.rowSplits satisfies Int32Array[]);
void (tokenizer.decode(tokenizer.encode('a').ids satisfies Int32Array) satisfies string);
// @ts-expect-error A number is not text.
rows.map((row) => tokenizer.encode(row.label));

await using data = toTfjs(tf, batches, { xs: ['ids', 'attentionMask'], ys: 'typeIds' });
await tf.sequential().fitDataset(data, { epochs: 1, validationData: data });
await tf.sequential().evaluateDataset(data, {});
// @ts-expect-error There is no such field.
toTfjs(tf, batches, { xs: 'id', ys: 'typeIds' });
