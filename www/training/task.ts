/** What the two tasks have in common. */

import * as tf from '@tensorflow/tfjs';
import type { DenseTensor } from 'millrace';
import { bar, byId, element, percent } from '../dom.js';
import type { Batch, Batches } from '../jobs/train.js';

export interface Task<B extends Batch = Batch> {
  model: tf.LayersModel;
  train: Batches;
  test: Batches;
  /** About how many batches an epoch has. It scales the plot, and moves the progress bar if the host does not tell the files' sizes. */
  epochSteps: number;
  showBatch(batch: B): void;
  /** Shows the model's guesses for a held-out batch, and for what the visitor has entered. */
  showGuesses(batch: B, guesses: readonly number[]): void;
}

const outputOf = (model: tf.LayersModel, data: Float32Array, rows: number): tf.Tensor => model.predictOnBatch(tf.tensor(data, [rows, data.length / rows])) as tf.Tensor;

/** The likeliest class of each row. */
export const guess = (model: tf.LayersModel, { data, shape: [rows = 1] }: DenseTensor<'float32'>): number[] =>
  tf.tidy(() => outputOf(model, data, rows).argMax(1).arraySync() as number[]);

/** Shows how likely the model finds each class for one row, or empty bars for none. */
export function showOdds(id: string, model: tf.LayersModel, classes: readonly string[], x: Float32Array | undefined): void {
  const odds = x ? tf.tidy(() => [...outputOf(model, x, 1).dataSync()]) : [], best = Math.max(...odds);
  byId(id).replaceChildren(...classes.map((name, at) =>
    element('li', odds[at] === best ? 'best' : '', element('span', '', name), bar(odds[at] ?? 0), element('span', '', x ? percent(odds[at] ?? 0) : '–'))));
}
