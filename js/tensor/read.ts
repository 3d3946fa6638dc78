/** Makes users' tensors from the elements in a parcel (`src/wire/tensor.rs`). */

import { heap, tray } from '../core/instance.js';
import type { Field } from '../core/plan.js';
import { fromLabels } from './axes.js';
import { type ArrayClass, ARRAYS, DTYPES } from './dtype.js';
import type { AxisLabel, Element, Tensor, TypedArray } from './types.js';

const HEADER_BYTES = 8, RAGGED = 1, SPARSE = 2;

let decoder: TextDecoder | undefined;
let heapWords = new Int32Array(0);

function readTexts(isString: boolean, lengths: Int32Array, bytes: Uint8Array): string[] | Uint8Array[] {
  decoder ??= new TextDecoder('utf-8', { ignoreBOM: true });
  const all = isString ? decoder.decode(bytes) : bytes, texts = [];
  let at = 0;
  for (const length of lengths) texts.push(all.slice(at, at += length));
  return texts as string[] | Uint8Array[];
}

export class ElementReader {
  readonly #names: readonly string[];
  /** Copying this gives every element one hidden class, and makes even `__proto__` an ordinary field. */
  readonly #template: Record<string, Tensor | undefined>;
  /** Each field's buffer, if they are reused. */
  readonly #buffers: ArrayBuffer[] | undefined;
  readonly #axes: (readonly AxisLabel[] | undefined)[];
  /** The word at which the next element starts. */
  #at = 0;

  constructor(fields: readonly Field[], reuseBuffers = false) {
    this.#names = fields.map((field) => field.name);
    this.#template = Object.fromEntries(this.#names.map((name) => [name, undefined]));
    this.#axes = fields.map(({ axes }) => (axes ? fromLabels(axes) : undefined));
    this.#buffers = reuseBuffers ? [] : undefined;
  }

  /** The element that the core has put on the tray. */
  readTray(): Element {
    const at = (tray.address() + HEADER_BYTES) / 4;
    if (heapWords.length === 0) heapWords = new Int32Array(heap().buffer);
    this.#at = at;
    return this.#read(heapWords);
  }

  /** Each element of a parcel that has a buffer to itself. */
  *readAll(parcel: Uint8Array<ArrayBuffer>): Generator<Element, void, undefined> {
    const words = new Int32Array(parcel.buffer);
    this.#at = HEADER_BYTES / 4;
    for (let row = 0; row < (words[1] as number); row++) yield this.#read(words);
  }

  #read(words: Int32Array<ArrayBuffer>): Element {
    const element = { ...this.#template }, { buffer } = words;
    let at = this.#at;
    this.#names.forEach((name, field) => {
      const head = words[at] as number, indexWords = words[at + 1] as number, count = words[at + 2] as number, dataBytes = words[at + 3] as number;
      const kind = head & 0xff, code = head >> 8 & 0xff, dtype = DTYPES[code], type = ARRAYS[code], shape: number[] = [];
      for (at += 4; shape.length < (head >> 16 & 0xff); at++) shape.push(words[at] as number);
      const lengthsAt = at + indexWords, dataAt = 8 * Math.ceil((lengthsAt + (type ? 0 : count)) / 2);
      const data = type
        ? this.#own(type, new type(buffer, dataAt, count), field)
        : readTexts(dtype === 'string', words.subarray(lengthsAt, lengthsAt + count), new Uint8Array(buffer, dataAt, dataBytes));
      const tensor = element[name] = (
        kind === RAGGED ? { kind: 'ragged', dtype, data, rowSplits: shape.map((length) => words.slice(at, at += length)) }
          : kind === SPARSE ? { kind: 'sparse', dtype, indices: words.slice(at, lengthsAt), values: data, shape }
            : { kind: 'dense', dtype, shape, data }
      ) as Tensor;
      if (this.#axes[field]) tensor.axes = this.#axes[field];
      at = 2 * Math.ceil((dataAt + dataBytes) / 8);
    });
    this.#at = at;
    return element as Element;
  }

  /** Copies values out of the core's memory. */
  #own(type: ArrayClass, values: TypedArray, field: number): TypedArray {
    if (!this.#buffers) return new type(values);
    let buffer = this.#buffers[field];
    // A buffer that the user has transferred has no length, and is replaced like a small one.
    if (!buffer || buffer.byteLength <= values.byteLength) buffer = this.#buffers[field] = new ArrayBuffer(2 * values.byteLength + 8);
    const own = new type(buffer, 0, values.length);
    own.set(values as never);
    return own;
  }
}
