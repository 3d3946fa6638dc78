/** Batches as people can read them: thumbnails, padded token grids and tables. */

import type { DenseTensor, Element, LookupTable, Tensor } from 'millrace';
import { count, element, size } from '../dom.js';

const MAX_TOKENS = 48, MAX_COLUMNS = 60, MAX_VALUES = 8, MAX_CHARACTERS = 200, MAX_SIDE = 256;
const PAD = 0, UNKNOWN = 1;

const cut = (text: string, length: number): string => (text.length > length ? `${text.slice(0, length)}…` : text);

export function typeOf(tensor: Tensor): string {
  const shape = tensor.kind === 'ragged' ? [(tensor.rowSplits[0]?.length ?? 1) - 1, ...tensor.rowSplits.map(() => 'ragged')] : tensor.shape;
  return `${tensor.dtype} [${shape.join(', ')}]`;
}

/** One row of a batch of grey images. The pixels are opacities, so that the style sheet can choose the ink. */
export function thumbnail({ data, shape: [, height = 1, width = 1] }: DenseTensor<'uint8'>, row: number): HTMLCanvasElement {
  const canvas = Object.assign(element('canvas', 'ink'), { width, height }), image = new ImageData(width, height);
  data.subarray(row * width * height, (row + 1) * width * height).forEach((value, at) => { image.data[4 * at + 3] = value; });
  canvas.getContext('2d', { willReadFrequently: true })?.putImageData(image, 0, 0);
  return canvas;
}

function scroller(label: string, table: HTMLTableElement): HTMLElement {
  return Object.assign(element('div', 'scroller', table), { tabIndex: 0, role: 'region', ariaLabel: label });
}

/** The first rows of padded ids, each above its word. */
export function tokenGrid({ data, shape: [rows = 0, width = 0] }: DenseTensor<'int32'>, vocab: LookupTable, maxRows: number): HTMLElement {
  const table = element('table', 'tokens');
  for (let row = 0; row < Math.min(rows, maxRows); row++) {
    const cells = Array.from(data.subarray(row * width, row * width + Math.min(width, MAX_TOKENS)), (id) => {
      const word = id === PAD ? '' : cut(String(vocab.word(id)), MAX_CHARACTERS);
      return Object.assign(element('td', id === PAD ? 'pad' : id === UNKNOWN ? 'unknown' : '', element('b', '', String(id)), word), { title: word });
    });
    table.insertRow().append(...cells, ...width > MAX_TOKENS ? [element('td', 'pad', `+${count(width - MAX_TOKENS)}`)] : []);
  }
  return scroller('Token ids and their words', table);
}

export const rowsOf = (tensor: Tensor): number => (tensor.kind === 'ragged' ? (tensor.rowSplits[0]?.length ?? 1) - 1 : tensor.shape[0] ?? 0);

function valueOf(value: string | number | bigint | Uint8Array, { dtype }: Tensor): string {
  if (value instanceof Uint8Array) return size(value.length);
  if (dtype === 'bool') return String(value === 1);
  return cut(String(dtype === 'float32' ? Number((value as number).toPrecision(7)) : value), MAX_CHARACTERS);
}

function cellOf(tensor: Tensor, row: number): string | HTMLElement {
  if (tensor.kind === 'sparse') return 'sparse';
  if (tensor.kind === 'dense' && tensor.dtype === 'uint8' && tensor.shape.length === 3 && tensor.shape.slice(1).every((side) => side >= 8 && side <= MAX_SIDE)) {
    return thumbnail(tensor as DenseTensor<'uint8'>, row);
  }
  const offset = (at: number): number => (tensor.kind === 'ragged' ? tensor.rowSplits.reduce((index, splits) => splits[index] ?? 0, at) : at * (tensor.data.length / rowsOf(tensor)));
  const start = offset(row), length = offset(row + 1) - start;
  const values = Array.from({ length: Math.min(length, MAX_VALUES) }, (_, at) => valueOf(tensor.data[start + at] ?? '', tensor)).join(', ');
  return tensor.kind === 'dense' && tensor.shape.length === 1 ? values : `[${values}${length > MAX_VALUES ? `, … ${count(length)} in all` : ''}]`;
}

/** A batch of any fields, with a column for each. */
export function batchTable(batch: Element): HTMLElement {
  const all = Object.entries(batch), fields = all.slice(0, MAX_COLUMNS), table = element('table', 'rows'), body = table.createTBody();
  table.createTHead().insertRow().append(
    ...fields.map(([name, tensor]) => element('th', '', cut(name, MAX_CHARACTERS), element('small', '', typeOf(tensor)))),
    ...all.length > MAX_COLUMNS ? [element('th', '', `and ${count(all.length - MAX_COLUMNS)} more`)] : [],
  );
  for (let row = 0; fields[0] && row < rowsOf(fields[0][1]); row++) {
    body.insertRow().append(...fields.map(([, tensor]) => element('td', '', element('div', '', cellOf(tensor, row)))));
  }
  return scroller('The rows of the batch', table);
}

/** Keeps a scroller's place and focus while its table changes. */
export function replaceGrid(parent: HTMLElement, grid: HTMLElement): void {
  const old = parent.querySelector('.scroller');
  if (old?.ariaLabel === grid.ariaLabel) old.replaceChildren(...grid.childNodes);
  else parent.replaceChildren(grid);
}
