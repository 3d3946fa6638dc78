/** Makes users' tensors from the elements in a parcel (`src/wire/tensor.rs`). */

import { heap, tray } from '../core/instance.js';
import type { Field } from '../core/plan.js';
import { LARGE_BYTES, takeSpare } from '../run/spares.js';
import { fromLabels } from './axes.js';
import { type ArrayClass, ARRAYS, DTYPES, Views } from './dtype.js';
import type { AxisLabel, Element, Tensor, TypedArray } from './types.js';

const HEADER_BYTES = 8, RAGGED = 1, SPARSE = 2, LENT = 2;
/** V8 makes arrays up to this size without a buffer, several times as fast. */
const SMALL_BYTES = 64;

let decoder: TextDecoder | undefined;

function readTexts(isString: boolean, lengths: Int32Array, bytes: Uint8Array): string[] | Uint8Array[] {
  decoder ??= new TextDecoder('utf-8', { ignoreBOM: true });
  const all = isString ? decoder.decode(bytes) : bytes, texts = new Array<unknown>(lengths.length);
  for (let i = 0, at = 0; i < lengths.length; i++) texts[i] = all.slice(at, at += lengths[i] as number);
  return texts as string[] | Uint8Array[];
}

const readSplits = (words: Int32Array, at: number, lengths: readonly number[]): Int32Array[] => lengths.map((length) => words.slice(at, at += length));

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
    this.#at = (tray.address() + HEADER_BYTES) / 4;
    return this.#read(heap());
  }

  /** Each element of a parcel that has a buffer to itself. */
  *readAll(parcel: Uint8Array<ArrayBuffer>): Generator<Element, void, undefined> {
    const views = new Views(parcel.buffer);
    this.#at = HEADER_BYTES / 4;
    for (let row = 0; row < (views.words[1] as number); row++) yield this.#read(views);
  }

  #read(views: Views): Element {
    const element = { ...this.#template }, names = this.#names;
    for (let field = 0; field < names.length; field++) element[names[field] as string] = this.#readTensor(views, field);
    return element as Element;
  }

  #readTensor(views: Views, field: number): Tensor {
    const { words } = views, start = this.#at;
    const head = words[start] as number, count = words[start + 2] as number, dataBytes = words[start + 3] as number;
    const kind = head & 0xff, code = head >> 8 & 0xff, rank = head >> 16 & 0xff, dtype = DTYPES[code], type = ARRAYS[code];
    const shape = new Array<number>(rank), indexAt = start + 4 + rank, lengthsAt = indexAt + (words[start + 1] as number);
    for (let axis = 0; axis < rank; axis++) shape[axis] = words[start + 4 + axis] as number;
    const dataAt = 8 * (lengthsAt + (type ? 0 : count) + 1 >> 1);
    const data = type && head >>> 24 === LENT ? this.#gather(type, views, indexAt, lengthsAt, count, field) : type
      ? this.#own(type, views.arrays[code] as TypedArray, dataAt / type.BYTES_PER_ELEMENT, count, field)
      : readTexts(dtype === 'string', words.subarray(lengthsAt, lengthsAt + count), views.bytes.subarray(dataAt, dataAt + dataBytes));
    const tensor = (
      kind === RAGGED ? { kind: 'ragged', dtype, data, rowSplits: readSplits(words, indexAt, shape) }
        : kind === SPARSE ? { kind: 'sparse', dtype, indices: words.slice(indexAt, lengthsAt), values: data, shape }
          : { kind: 'dense', dtype, shape, data }
    ) as Tensor;
    if (this.#axes[field]) tensor.axes = this.#axes[field];
    this.#at = dataAt / 4 + 2 * (dataBytes + 7 >> 3);
    return tensor;
  }

  /** Copies values out of the parcel. */
  #own(type: ArrayClass, source: TypedArray, start: number, count: number, field: number): TypedArray {
    const bytes = count * type.BYTES_PER_ELEMENT;
    if (bytes <= SMALL_BYTES) {
      const small = new type(count);
      for (let i = 0; i < count; i++) small[i] = source[start + i] as never;
      return small;
    }
    const values = source.subarray(start, start + count), buffer = this.#bufferFor(bytes, field);
    if (!buffer) return new type(values);
    const own = new type(buffer, 0, count);
    own.set(values as never);
    return own;
  }

  /** Copies values from the parts of the core's memory that the words from `start` to `end` name. */
  #gather(type: ArrayClass, { words, arrays }: Views, start: number, end: number, count: number, field: number): TypedArray {
    const width = type.BYTES_PER_ELEMENT, source = arrays[ARRAYS.indexOf(type)] as TypedArray, first = (word: number): number => ((words[word] as number) >>> 0) / width;
    if (end - start === 2) return this.#own(type, source, first(start), count, field);
    const own = new type(this.#bufferFor(count * width, field) ?? new ArrayBuffer(count * width), 0, count);
    for (let word = start, at = 0; word < end; at += first(word + 1), word += 2) own.set(source.subarray(first(word), first(word) + first(word + 1)) as never, at);
    return own;
  }

  /** One to use again, or one that a worker has made ready. */
  #bufferFor(bytes: number, field: number): ArrayBuffer | undefined {
    if (!this.#buffers) return bytes >= LARGE_BYTES ? takeSpare(bytes) : undefined;
    // A buffer that the user has transferred has no length, and is replaced like a small one.
    if ((this.#buffers[field]?.byteLength ?? -1) < bytes) this.#buffers[field] = new ArrayBuffer(bytes < LARGE_BYTES ? 2 * bytes : bytes + (bytes >> 6 << 3));
    return this.#buffers[field];
  }
}
