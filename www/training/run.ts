/** One model's training, from its first step or from a checkpoint. */

import * as tf from '@tensorflow/tfjs';
import { MillraceError } from 'millrace';
import { byId, count, percent, say } from '../dom.js';
import { type Batch, type Pass, train } from '../jobs/train.js';
import { drawCurve } from '../views/curve.js';
import { watchFrames } from '../views/frames.js';
import { drawPipeline } from '../views/pipeline.js';
import { type Checkpoint, EPOCHS, packFloats, store, type TaskName, unpackFloats } from './checkpoint.js';
import { guess, type Task } from './task.js';

const DRAW_MS = 150, BATCH_MS = 900, SAVE_MS = 2000, TEST_STEPS = 75;

/** Gives a function that is true at its first call, and then once in every `ms`. */
function every(ms: number): () => boolean {
  let dueMs = 0;
  return () => performance.now() >= dueMs && Boolean(dueMs = performance.now() + ms);
}

/** A checkpoint that the present page or data cannot go on from. */
export class StaleCheckpoint extends Error {}

export class Run {
  readonly #name: TaskName;
  readonly #task: Task;
  readonly #losses: number[];
  #epochsDone: number;
  /** Gives the position that matches the weights. */
  #pass: Pick<Pass, 'state'> | undefined;

  private constructor(name: TaskName, task: Task, saved: Checkpoint | undefined) {
    this.#name = name;
    this.#task = task;
    this.#losses = saved?.losses ?? [];
    this.#epochsDone = saved?.epochsDone ?? 0;
    this.#pass = saved && { state: () => saved.position };
  }

  static async open(name: TaskName, saved: Checkpoint | undefined): Promise<Run> {
    // Models this small gain nothing from a GPU, and not every visitor has one.
    await tf.setBackend('cpu');
    const task: Task = await (name === 'digits' ? await import('./digits.js') : await import('./speeches.js')).load(), { model } = task;
    const run = new Run(name, task, saved);
    try {
      if (saved) tf.tidy(() => model.setWeights(model.getWeights().map(({ shape }, at) => tf.tensor(unpackFloats(saved.weights[at] ?? ''), shape))));
    } catch {
      run.close();
      throw new StaleCheckpoint('the weights are of another model');
    }
    await run.#test();
    run.#drawProgress();
    return run;
  }

  get isDone(): boolean {
    return this.#epochsDone >= EPOCHS;
  }

  /** Where training stands, in words, or `undefined` before the first step. */
  get place(): string | undefined {
    const position = this.#pass?.state();
    return position && `epoch ${position.epoch + 1}, after batch ${count(position.taken)}`;
  }

  #drawProgress(): void {
    const { epochSteps } = this.#task, heard = this.#epochsDone;
    // Without a Content-Length, `onProgress` is called only at the end of each epoch.
    const done = Number.isInteger(heard) && !this.isDone ? Math.max(heard, Math.min(heard + 0.99, this.#losses.length / epochSteps)) : heard;
    drawCurve(this.#losses, EPOCHS * epochSteps);
    byId<HTMLProgressElement>('progress').value = done / EPOCHS;
    say('epoch', `${Math.min(EPOCHS, Math.floor(done) + 1)} of ${EPOCHS}`);
    say('steps', count(this.#losses.length));
  }

  async #test(): Promise<void> {
    let rows = 0, right = 0;
    for await (const batch of this.#task.test.iterate()) {
      const guesses = guess(this.#task.model, batch.x), [, classes = 0] = batch.y.shape;
      if (rows === 0) this.#task.showGuesses(batch, guesses);
      right += guesses.filter((label, row) => batch.y.data[row * classes + label] === 1).length;
      rows += guesses.length;
    }
    say('accuracy', percent(right / rows, 1));
  }

  /** Safe in any event handler: taking a batch and learning from it happen within one task. */
  readonly #save = (): void => {
    if (!this.#pass) return;
    const weights = this.#task.model.getWeights().map((tensor) => packFloats(tensor.dataSync<'float32'>()));
    byId('unsaved').hidden = store(this.#name, { position: this.#pass.state(), weights, losses: this.#losses, epochsDone: this.#epochsDone });
  };

  /** Draws the pipeline as it runs. Call `step` for each batch. */
  #watch(consumer: string): { step(pass: Pass, batch: Batch): void; stop(): void } {
    const frames = watchFrames(), isDrawDue = every(DRAW_MS), isBatchDue = every(BATCH_MS), startMs = performance.now();
    let rows = 0, last: Pass | undefined;
    const draw = (): void => {
      if (!last) return;
      drawPipeline(last.stats(), consumer);
      say('throughput', count(1000 * rows / (performance.now() - startMs)));
      say('fps', count(frames.rate()));
      this.#drawProgress();
    };
    byId('stages').classList.add('flowing');
    return {
      step: (pass, batch) => {
        last = pass;
        rows += batch.x.shape[0] ?? 0;
        if (isDrawDue()) draw();
        if (isBatchDue()) this.#task.showBatch(batch);
      },
      stop() {
        draw();
        frames.stop();
        byId('stages').classList.remove('flowing');
      },
    };
  }

  /** Trains until the last epoch ends or the signal is aborted. */
  async train(signal: AbortSignal): Promise<void> {
    const { model, train: batches } = this.#task, watch = this.#watch('model'), isSaveDue = every(SAVE_MS), resumeFrom = this.#pass?.state(), firstStep = this.#losses.length;
    const onProgress = (epochsDone: number): void => { this.#epochsDone = epochsDone; };
    addEventListener('pagehide', this.#save);
    try {
      for await (const { pass, batch, loss } of train(model, batches, { epochs: EPOCHS, resumeFrom, onProgress })) {
        this.#pass = pass;
        this.#losses.push(Number(loss.toFixed(5)));
        watch.step(pass, batch);
        if (isSaveDue()) this.#save();
        if (this.#losses.length % TEST_STEPS === 15) await this.#test();
        if (signal.aborted) break;
      }
    } catch (error) {
      const isRefusal = error instanceof MillraceError && ['FAILED_PRECONDITION', 'DATA_LOSS', 'INVALID_ARGUMENT', 'UNIMPLEMENTED'].includes(error.code);
      throw isRefusal && resumeFrom && this.#losses.length === firstStep ? new StaleCheckpoint(error.detail) : error;
    } finally {
      removeEventListener('pagehide', this.#save);
      watch.stop();
      if (this.#losses.length > firstStep) this.#save();
    }
    await this.#test();
  }

  /** Takes one epoch as fast as it comes, and gives its rows and time. */
  async drain(signal: AbortSignal): Promise<{ rows: number; ms: number }> {
    const pass = this.#task.train.iterate({ epoch: 0, reuseBuffers: true }), watch = this.#watch('empty loop'), startMs = performance.now();
    let rows = 0;
    try {
      for await (const batch of pass) {
        rows += batch.x.shape[0] ?? 0;
        watch.step(pass, batch);
        if (signal.aborted) break;
      }
      return { rows, ms: performance.now() - startMs };
    } finally {
      watch.stop();
    }
  }

  close(): void {
    this.#task.model.optimizer.dispose();
    this.#task.model.dispose();
  }
}
