/** Writes users' values as a parcel (`src/wire/`). Values are copied at once, so users may reuse their arrays. */

import { heap, textEncoder, tray } from '../core/instance.js';
import type { Field } from '../core/plan.js';
import { invalid, MillraceError, placed } from '../errors.js';
import { describe, isRecord } from '../options.js';
import { type ArrayClass, ARRAYS, DTYPES, KINDS, Views } from './dtype.js';
import { type Flat, flatten, product, type Target } from './flatten.js';
import type { TypedArray } from './types.js';

export type FieldTarget = Field & Target;

const ELEMENTS = 0, STACKED = 1, HEADER_BYTES = 8;
/** The dtypes with codes below this. */
const FLOATS = 2;
const MAX_BYTES = 2 ** 30;
const HIGH_SURROGATE = /[\ud800-\udbff]/;
const NO_INDEX: Flat['index'] = [];

/** A field, with what is worth working out only once. */
interface Slot {
  field: FieldTarget;
  code: number;
  /** If the field is numeric and of one shape: the class and length of a typed array that is one value of it. */
  array: unknown;
  length: number;
  /** If it takes a plain number, or a list of them: the rank, 0 or 1. */
  plainRank: number | undefined;
}

function slotOf(field: FieldTarget): Slot {
  const { dtype, kind, shape } = field.type, code = DTYPES.indexOf(dtype);
  const isPlain = kind === 'dense' && ARRAYS[code] && dtype !== 'int64' && dtype !== 'bool' && shape && shape.length < 2;
  return { field, code, array: ARRAYS[code], length: kind === 'dense' && shape ? product(shape) : NaN, plainRank: isPlain ? shape.length : undefined };
}

export class ParcelWriter {
  readonly #slots: readonly Slot[];
  /** `undefined` if it writes straight to the tray. */
  #own: Views | undefined;
  /** The buffer as of the last `#reserve`, and where in it the parcel starts. */
  #views: Views;
  #base = 0;
  #at = HEADER_BYTES;
  #form = ELEMENTS;
  rows = 0;

  /** A parcel `onTray` must be finished before anything else uses the tray. */
  constructor(fields: readonly FieldTarget[], onTray = false) {
    this.#slots = fields.map(slotOf);
    this.#own = onTray ? undefined : new Views(new ArrayBuffer(1024));
    this.#views = this.#own ?? heap();
  }

  get byteLength(): number {
    return this.#at;
  }

  /** Adds one row. If it throws, the parcel is as it was. */
  addElement(element: unknown): void {
    const start = this.#at, values = this.#checkNames(element);
    for (const slot of this.#slots) {
      try {
        this.#writeRow(slot, values[slot.field.name]);
      } catch (error) {
        throw this.#undo(start, slot, error);
      }
    }
    this.rows++;
  }

  /** Makes the parcel from an object with all the rows of each field. */
  setColumns(columns: unknown): void {
    const values = this.#checkNames(columns);
    let rows: number | undefined;
    for (const slot of this.#slots) {
      try {
        const found = this.#writeColumn(slot, values[slot.field.name]);
        rows ??= found;
        if (found !== rows) throw invalid(`expected ${rows} rows as in the first field, found ${found}`);
      } catch (error) {
        throw this.#undo(HEADER_BYTES, slot, error);
      }
    }
    this.#form = STACKED;
    this.rows = rows ?? 0;
  }

  /** Completes the parcel, and starts a new one. Returns its length. */
  end(): number {
    const length = this.#at;
    this.#reserve(length);
    this.#views.words[this.#base / 4] = this.#form;
    this.#views.words[this.#base / 4 + 1] = this.rows;
    this.#at = HEADER_BYTES;
    this.#form = ELEMENTS;
    this.rows = 0;
    return length;
  }

  /** Like `end`, but gives the parcel, which is good until the writer is next used. */
  finish(): Uint8Array<ArrayBuffer> {
    const length = this.end();
    return this.#views.bytes.subarray(this.#base, this.#base + length);
  }

  #checkNames(element: unknown): Record<string, unknown> {
    const slots = this.#slots, values = element as Record<string, unknown>;
    let keys = 0;
    if (typeof element === 'object') for (const _ in element) keys++;
    let isWhole = keys === slots.length;
    for (let at = 0; isWhole && at < keys; at++) isWhole = values[(slots[at] as Slot).field.name] !== undefined;
    if (isWhole) return values;
    const names = slots.map((slot) => slot.field.name).join(', ');
    if (!isRecord(element)) throw invalid(`expected an object with the fields ${names}, found ${describe(element)}`);
    throw invalid(`expected the fields ${names}, found ${Object.keys(element).filter((key) => element[key] !== undefined).join(', ') || 'none'}`);
  }

  #undo(start: number, { field }: Slot, error: unknown): unknown {
    this.#at = start;
    return error instanceof MillraceError ? placed(error, { field: field.name }) : error;
  }

  /** Writes a number or an array of them with no copy between. Returns false at anything that `flatten` must judge. */
  #writePlain({ field, code, plainRank }: Slot, value: unknown): boolean {
    const count = plainRank ? (value as unknown[]).length : 1, width = (ARRAYS[code] as ArrayClass).BYTES_PER_ELEMENT;
    const start = this.#at, dataAt = start + (plainRank ? 24 : 16), end = dataAt + 8 * Math.ceil(count * width / 8);
    this.#reserve(end);
    const { words, arrays } = this.#views, array = arrays[code] as Float64Array, first = (this.#base + dataAt) / width, head = (this.#base + start) / 4;
    const mayRound = code < FLOATS && !field.inferred;
    for (let i = 0; i < count; i++) {
      const item = plainRank ? (value as unknown[])[i] : value;
      if (typeof item !== 'number') return false;
      array[first + i] = item;
      if (!mayRound && array[first + i] !== item && (code >= FLOATS || Number.isInteger(item))) return false;
    }
    words[head] = code << 8 | (plainRank as number) << 16;
    words[head + 1] = 0;
    words[head + 2] = count;
    words[head + 3] = count * width;
    if (plainRank) words[head + 4] = count;
    this.#at = end;
    return true;
  }

  #writeRow(slot: Slot, value: unknown): void {
    const { field, code, array, length, plainRank } = slot, { dtype, shape } = field.type;
    if ((plainRank === 0 || (plainRank === 1 && Array.isArray(value))) && this.#writePlain(slot, value)) return;
    if (array && (value as TypedArray | undefined)?.constructor === array && (value as TypedArray).length === length) {
      this.#write({ kind: 'dense', dtype, dims: shape as number[], index: NO_INDEX, values: value as TypedArray }, code, false);
    } else {
      const flat = flatten(value, field, false);
      this.#write(flat, flat.dtype === dtype ? code : DTYPES.indexOf(flat.dtype), false);
    }
  }

  /** Returns the count of rows. */
  #writeColumn(slot: Slot, value: unknown): number {
    if (Array.isArray(value) && value.length > 0 && (slot.field.type.shape?.length !== 0 || isRecord(value[0]))) {
      for (const row of value) this.#writeRow(slot, row);
      return value.length;
    }
    const flat = flatten(value, slot.field, true);
    if (flat.dims[0] === undefined) throw invalid(`expected an array of rows, found ${describe(value)}`);
    this.#write(flat, DTYPES.indexOf(flat.dtype), true);
    return flat.dims[0] - Number(flat.kind === 'ragged');
  }

  /** Makes the parcel `length` bytes long, which may move it. */
  #reserve(length: number): void {
    if (length > MAX_BYTES) throw new MillraceError('RESOURCE_EXHAUSTED', 'the values of one call exceed 1 GiB');
    if (!this.#own) {
      this.#base = tray.resize(length, this.#at);
      this.#views = heap();
    } else if (length > this.#own.bytes.length) {
      this.#views = new Views(new ArrayBuffer(8 * Math.ceil(Math.max(length, 2 * this.#own.bytes.length) / 8)));
      this.#views.bytes.set(this.#own.bytes.subarray(0, this.#at));
      this.#own = this.#views;
    }
  }

  #write({ kind, dtype, dims, index, values }: Flat, code: number, stacked: boolean): void {
    const isText = code >= ARRAYS.length, texts = values as readonly (string | Uint8Array)[];
    let indexWords = 0, dataBytes = isText ? 0 : (values as TypedArray).byteLength;
    for (const part of index) indexWords += part.length;
    if (isText) for (const text of texts) dataBytes += (dtype === 'string' ? 3 : 1) * text.length;
    const start = this.#at, dataAt = start + 8 * Math.ceil((4 + dims.length + indexWords + (isText ? values.length : 0)) / 2);
    this.#reserve(dataAt + 8 * Math.ceil(dataBytes / 8));

    const { words, bytes, arrays } = this.#views, head = (this.#base + start) / 4, at = this.#base + dataAt;
    let word = head + 4;
    for (const size of dims) words[word++] = size;
    for (const part of index) {
      words.set(part, word);
      word += part.length;
    }
    if (isText) {
      for (const text of texts) words[word++] = text.length;
      dataBytes = writeTexts(texts, bytes.subarray(at, at + dataBytes));
    } else {
      const array = arrays[code] as TypedArray;
      array.set(values as never, at / array.BYTES_PER_ELEMENT);
    }
    words[head] = (kind === 'dense' ? 0 : KINDS.indexOf(kind)) | code << 8 | dims.length << 16 | Number(stacked) << 24;
    words[head + 1] = indexWords;
    words[head + 2] = values.length;
    words[head + 3] = dataBytes;
    this.#at = dataAt + 8 * Math.ceil(dataBytes / 8);
  }
}

/** Returns the count of bytes written. */
function writeTexts(texts: readonly (string | Uint8Array)[], out: Uint8Array): number {
  if (typeof texts[0] === 'string') {
    let joined = texts.length === 1 ? texts[0] : texts.join('');
    // Lone surrogates in neighbouring strings must not join into one character.
    if (texts.length > 1 && HIGH_SURROGATE.test(joined)) joined = (texts as string[]).map((text) => text.toWellFormed()).join('');
    return textEncoder().encodeInto(joined, out).written;
  }
  let at = 0;
  for (const bytes of texts as Uint8Array[]) {
    out.set(bytes, at);
    at += bytes.length;
  }
  return at;
}
