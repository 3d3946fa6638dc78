import type { Element } from 'millrace';
import { byId, element, say } from '../dom.js';
import { speeches } from '../jobs/speeches.js';
import { replaceGrid, tokenGrid, typeOf } from '../views/tensors.js';
import { showOdds, type Task } from './task.js';

/** As data.mjs divides the years. */
const CLASSES = ['1790–1859', '1860–1919', '1920–1979', '1980–2021'];
const GUESSES = 3, GUESS_CHARACTERS = 110, GRID_ROWS = 6;

type Batch = Awaited<ReturnType<typeof speeches>>['train'] extends AsyncIterable<infer E extends Element> ? E : never;

export async function load(): Promise<Task<Batch>> {
  const { model, vocab, train, test, encode } = await speeches(), input = byId<HTMLInputElement>('sentence');
  const showOwn = input.oninput = (): void => showOdds('era-odds', model, CLASSES, input.value.trim() ? encode({ text: input.value.toWellFormed() }).x.data : undefined);

  return {
    model, train, test,
    epochSteps: 357,
    showBatch({ ids, x }) {
      replaceGrid(byId('batch'), tokenGrid(ids, vocab, GRID_ROWS));
      say('batch-type', `ids: ${typeOf(ids)}, first ${GRID_ROWS} rows · x: ${typeOf(x)}`);
    },
    showGuesses({ text, year, era }, guesses) {
      const short = [...text.data.entries()].filter(([, { length }]) => length <= GUESS_CHARACTERS).slice(0, GUESSES);
      byId('era-guesses').replaceChildren(...short.map(([row, sentence]) => {
        const isRight = guesses[row] === era.data[row];
        return element('li', isRight ? '' : 'wrong', element('q', '', sentence),
          element('span', '', element('b', '', `${CLASSES[guesses[row] ?? 0]} ${isRight ? '✓' : '✗'}`), `said in ${year.data[row]}`));
      }));
      showOwn();
    },
  };
}
