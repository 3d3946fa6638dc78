import * as tf from '@tensorflow/tfjs';
import { idx, zip } from 'millrace';

export function digits() {
  const [train, test] = zip(
    idx('data/images.idx.gz', { field: 'image', dtype: 'uint8' }),
    idx('data/labels.idx.gz', { field: 'label', dtype: 'int32' }),
  )
    // This callback runs once. Rust does what it describes, on a worker.
    .map(({ image, label }) => ({
      image,
      label,
      x: image.cast('float32').div(255).reshape([784]),
      y: label.oneHot(10),
    }))
    .split([0.9, 0.1], { seed: 1 });

  const model = tf.sequential({ layers: [
    tf.layers.dense({ inputShape: [784], units: 32, activation: 'relu' }),
    tf.layers.dense({ units: 10, activation: 'softmax' }),
  ] });
  model.compile({ optimizer: tf.train.sgd(0.15), loss: 'categoricalCrossentropy' });

  return {
    model,
    train: train.shuffle(2000, { seed: 1 }).batch(32),
    test: test.cache().batch(32),
  };
}
