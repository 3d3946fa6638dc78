import type { Element } from 'millrace';
import { byId, element, say } from '../dom.js';
import { digits } from '../jobs/digits.js';
import { thumbnail, typeOf } from '../views/tensors.js';
import { Sketch } from './sketch.js';
import { showOdds, type Task } from './task.js';

const CLASSES = [...'0123456789'], GUESSES = 16;

type Batch = ReturnType<typeof digits>['train'] extends AsyncIterable<infer E extends Element> ? E : never;

export function load(): Task<Batch> {
  const { model, train, test } = digits();
  const showOwn = (): void => showOdds('digit-odds', model, CLASSES, sketch.pixels);
  const sketch = new Sketch(byId('sketch'), showOwn);
  byId('erase').onclick = () => sketch.show(undefined);
  let buttons: HTMLButtonElement[] | undefined;

  return {
    model, train, test,
    epochSteps: 282,
    showBatch({ image, label, x }) {
      byId('batch').replaceChildren(element('div', 'thumbnails', ...Array.from(label.data, (digit, row) => element('figure', '', thumbnail(image, row), element('figcaption', '', String(digit))))));
      say('batch-type', `image: ${typeOf(image)} · x: ${typeOf(x)}`);
    },
    showGuesses({ image, label, x }, guesses) {
      // The batch is always the same one, and its buttons stay, so that they keep the focus.
      if (!buttons) {
        const showRow = (row: number): void => sketch.show(x.data.subarray(784 * row, 784 * (row + 1)));
        buttons = Array.from({ length: GUESSES }, (_, row) => Object.assign(element('button', '', thumbnail(image, row), element('span')), { onclick: () => showRow(row) }));
        byId('digit-guesses').replaceChildren(...buttons);
        showRow(0);
      }
      buttons.forEach((button, row) => {
        const isRight = guesses[row] === label.data[row];
        button.className = isRight ? '' : 'wrong';
        button.ariaLabel = `A ${label.data[row]}, read as ${guesses[row]}. Show its odds.`;
        button.lastElementChild?.replaceChildren(`${guesses[row]}${isRight ? '' : ' ✗'}`);
      });
      showOwn();
    },
  };
}
