/** The controls of the training panel. */

import { byId, count, duration, element, messageOf, say, Turns } from '../dom.js';
import digitsSource from '../jobs/digits.ts?source';
import speechesSource from '../jobs/speeches.ts?source';
import trainSource from '../jobs/train.ts?source';
import { EPOCHS, noteTraining, recall, store, type TaskName, wasTraining } from '../training/checkpoint.js';
import type { Run } from '../training/run.js';
import { showCode } from '../views/code.js';
import { drawCurve } from '../views/curve.js';
import { clearPipeline } from '../views/pipeline.js';

const SOURCES = { digits: digitsSource, speeches: speechesSource };

const turns = new Turns();
let name: TaskName = recall('chosen') === 'speeches' ? 'speeches' : 'digits';
let run: Run | undefined, isTraining = false;

function setTraining(value: boolean): void {
  noteTraining(isTraining = value);
  const saved = recall(name), idle = saved?.epochsDone === EPOCHS ? 'Show the model' : run?.place ?? saved ? 'Go on training' : 'Start training';
  say('start', value ? 'Pause' : run?.isDone ? 'Train again' : idle);
}

/** Closes the run, and shows the chosen task as it is before one. */
function clear(): void {
  run?.close();
  run = undefined;
  byId('train').dataset.task = name;
  byId<HTMLInputElement>(`task-${name}`).checked = true;
  byId<HTMLFieldSetElement>('guesses').disabled = true;
  byId<HTMLProgressElement>('progress').value = 0;
  for (const id of ['accuracy', 'epoch', 'steps']) say(id, '–');
  for (const id of ['batch-type', 'train-error', 'digit-guesses', 'era-guesses']) byId(id).replaceChildren();
  byId('batch').replaceChildren(element('p', 'empty', 'Each batch appears here as the model receives it.'));
  say('status', recall(name) ? 'Your last run is saved in this browser.' : 'Nothing is downloaded until you start.');
  drawCurve([], 1);
  clearPipeline();
  showCode('train-code', { [`${name}.ts`]: SOURCES[name], 'train.ts': trainSource });
}

function forget(): void {
  store(name, undefined);
  clear();
}

/** Loads what the run needs and calls `use`. If a checkpoint no longer fits, it starts afresh and says so. */
async function withRun(use: (opened: Run) => Promise<void>): Promise<void> {
  say('train-error', '');
  try {
    if (!run) say('status', 'Loading TensorFlow.js and the data…');
    const { Run, StaleCheckpoint } = await import('../training/run.js');
    const attempt = async (): Promise<void> => {
      run ??= await Run.open(name, recall(name));
      byId<HTMLFieldSetElement>('guesses').disabled = false;
      await use(run);
    };
    await attempt().catch((error: unknown) => {
      if (!(error instanceof StaleCheckpoint)) throw error;
      forget();
      say('train-error', `The saved run was dropped, because ${error.message}.`);
      return attempt();
    });
  } catch (error) {
    say('status', 'Stopped.');
    say('train-error', messageOf(error));
  }
}

function start(): Promise<void> {
  setTraining(true);
  return turns.take(async (signal) => {
    if (run?.isDone) forget();
    await withRun(async (opened) => {
      if (!signal.aborted) {
        say('status', opened.place ? `Resumed in ${opened.place}.` : 'Training. Reload the page whenever you like: it goes on from the same batch.');
        await opened.train(signal);
      }
      say('status', opened.isDone ? 'Done. Now try the model yourself.' : opened.place ? `Paused in ${opened.place}.` : 'Paused.');
    });
    if (!signal.aborted) setTraining(false);
  });
}

/** Stops training, and then does `next`. */
function pause(next?: (signal: AbortSignal) => Promise<void> | void): Promise<void> {
  setTraining(false);
  return turns.take(async (signal) => {
    await next?.(signal);
    setTraining(isTraining);
  });
}

const drain = (signal: AbortSignal): Promise<void> => withRun(async (opened) => {
  const { rows, ms } = await opened.drain(signal);
  say('status', `Without the model, ${count(rows)} rows took ${duration(ms)}.`);
});

/** Returns a function that pauses training. */
export function setUpTraining(): () => Promise<void> {
  byId('start').onclick = () => (isTraining ? pause() : start());
  byId('reset').onclick = () => pause(forget);
  byId('drain').onclick = () => pause(drain);
  for (const task of ['digits', 'speeches'] as const) {
    byId(`task-${task}`).onchange = () => pause(() => {
      store('chosen', name = task);
      clear();
    });
  }
  // Following a link within the page makes a new history entry.
  addEventListener('hashchange', () => noteTraining(isTraining));
  clear();
  if (wasTraining()) void start();
  else setTraining(false);
  return pause;
}
