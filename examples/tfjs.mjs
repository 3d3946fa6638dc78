// Trains a classifier of handwritten digits with TensorFlow.js.
import * as tf from '@tensorflow/tfjs';
import { jsonLines, toTfjs } from 'millrace';

export default async function main(print) {
  // The model is too small to gain from a GPU.
  await tf.setBackend('cpu');

  const [train, test] = jsonLines('/digits.jsonl', { columns: { pixels: { dtype: 'float32', shape: [784] }, label: 'int32' } })
    .map((row) => ({ pixels: row.pixels, label: row.label.oneHot(10) }))
    .split([0.85, 0.15]);
  const fields = { xs: 'pixels', ys: 'label' };

  // With seeds for the weights and the order, every run gives the same model.
  const dense = (options) => tf.layers.dense({ ...options, kernelInitializer: tf.initializers.glorotUniform({ seed: 1 }) });
  const model = tf.sequential({ layers: [dense({ inputShape: [784], units: 24, activation: 'relu' }), dense({ units: 10, activation: 'softmax' })] });
  const optimizer = tf.train.adam(0.01);
  model.compile({ optimizer, loss: 'categoricalCrossentropy', metrics: ['accuracy'] });

  await model.fitDataset(toTfjs(tf, train.shuffle('all', { seed: 1 }).batch(64), fields), {
    epochs: 3,
    callbacks: { onEpochEnd: (epoch, { loss }) => print(`Epoch ${epoch}: loss ${loss.toFixed(3)}`) },
  });

  const [loss, accuracy] = await model.evaluateDataset(toTfjs(tf, test.batch(256), fields));
  print(`Accuracy on held-out digits: ${(await accuracy.array()).toFixed(3)}`);

  tf.dispose([loss, accuracy]);
  model.dispose();
  optimizer.dispose();
  print(`Tensors left: ${tf.memory().numTensors}`);
}
