import * as tf from '@tensorflow/tfjs';
import type { DatasetIterator, DenseTensor, IterateOptions, IteratorState } from 'millrace';

export type Batch = Record<'x' | 'y', DenseTensor<'float32'>>;
export type Pass = AsyncIterable<Batch> & Pick<DatasetIterator, 'state' | 'stats'>;
export type Batches = { iterate(options?: IterateOptions): Pass };

/**
 * Yields after each step. To go on after a reload, store `pass.state()`
 * with the weights, and give it back as `resumeFrom`.
 */
export async function* train(model: tf.LayersModel, batches: Batches, options: {
  epochs: number;
  resumeFrom: IteratorState | undefined;
  onProgress: (epochsDone: number) => void;
}) {
  let { resumeFrom } = options;
  for (let epoch = resumeFrom?.epoch ?? 0; epoch < options.epochs; epoch++) {
    const onProgress = (fraction: number) => options.onProgress(epoch + fraction);
    const pass = batches.iterate({ epoch, resumeFrom, onProgress });
    resumeFrom = undefined;

    // Between batches, the iterator lets the page paint.
    for await (const batch of pass) {
      const x = tf.tensor(batch.x.data, batch.x.shape);
      const y = tf.tensor(batch.y.data, batch.y.shape);
      const loss = await model.trainOnBatch(x, y) as number;
      tf.dispose([x, y]);
      yield { pass, batch, loss };
    }
  }
}
