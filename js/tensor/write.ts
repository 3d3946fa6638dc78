/** Writes users' values as a parcel (`src/wire/`). Values are copied at once, so users may reuse their arrays. */

import type { Field } from '../core/plan.js';
import { invalid, MillraceError, placed } from '../errors.js';
import { describe, isRecord } from '../options.js';
import { DTYPES, isTypedArray, KINDS } from './dtype.js';
import { type Flat, flatten, type Target } from './flatten.js';

export type FieldTarget = Field & Target;

const ELEMENTS = 0, STACKED = 1, HEADER_BYTES = 8;
const MAX_BYTES = 2 ** 30;
const KEPT_BYTES = 4 << 20;

let encoder: TextEncoder | undefined;

const aligned = (at: number): number => (at + 7) & ~7;

export class ParcelWriter {
  readonly #fields: readonly FieldTarget[];
  #bytes = new Uint8Array(1024);
  #words = new Uint32Array(this.#bytes.buffer);
  #at = HEADER_BYTES;
  #form = ELEMENTS;
  rows = 0;

  constructor(fields: readonly FieldTarget[]) {
    this.#fields = fields;
  }

  get byteLength(): number {
    return this.#at;
  }

  /** Adds one row. If it throws, the parcel is as it was. */
  addElement(element: unknown): void {
    this.#eachField(element, (field, value) => this.#write(flatten(value, field, false), false));
    this.rows++;
  }

  /** Makes the parcel from an object with all the rows of each field. */
  setColumns(columns: unknown): void {
    let rows: number | undefined;
    this.#eachField(columns, (field, value) => {
      let found;
      if (Array.isArray(value) && value.length > 0 && !field.type.shape?.every(() => false)) {
        for (const row of value) this.#write(flatten(row, field, false), false);
        found = value.length;
      } else {
        const flat = flatten(value, field, true);
        if (flat.dims[0] === undefined) throw invalid(`expected an array of rows, found ${describe(value)}`);
        this.#write(flat, true);
        found = flat.dims[0] - Number(flat.kind === 'ragged');
      }
      rows ??= found;
      if (found !== rows) throw invalid(`expected ${rows} rows as in the first field, found ${found}`);
    });
    this.#form = STACKED;
    this.rows = rows ?? 0;
  }

  /** The parcel, good until the writer is next used. The writer starts a new one. */
  finish(): Uint8Array<ArrayBuffer> {
    const parcel = this.#bytes.subarray(0, this.#at);
    this.#words[0] = this.#form;
    this.#words[1] = this.rows;
    this.#at = HEADER_BYTES;
    this.#form = ELEMENTS;
    this.rows = 0;
    if (this.#bytes.length > KEPT_BYTES) this.#replace(new Uint8Array(1024));
    return parcel;
  }

  #eachField(element: unknown, write: (field: FieldTarget, value: unknown) => void): void {
    const start = this.#at, fields = this.#fields;
    const names = (): string => fields.map((field) => field.name).join(', ');
    if (!isRecord(element)) throw invalid(`expected an object with the fields ${names()}, found ${describe(element)}`);
    const keys = Object.keys(element);
    if (keys.length !== fields.length || fields.some((field) => element[field.name] === undefined)) {
      throw invalid(`expected the fields ${names()}, found ${keys.filter((key) => element[key] !== undefined).join(', ') || 'none'}`);
    }
    for (const field of fields) {
      try {
        write(field, element[field.name]);
      } catch (error) {
        this.#at = start;
        throw error instanceof MillraceError ? placed(error, { field: field.name }) : error;
      }
    }
  }

  #replace(bytes: Uint8Array<ArrayBuffer>): void {
    this.#bytes = bytes;
    this.#words = new Uint32Array(bytes.buffer);
  }

  #reserve(end: number): void {
    if (end + 8 <= this.#bytes.length) return;
    if (end > MAX_BYTES) throw new MillraceError('RESOURCE_EXHAUSTED', 'the values of one call exceed 1 GiB');
    const larger = new Uint8Array(aligned(Math.max(end + 8, 2 * this.#bytes.length)));
    larger.set(this.#bytes);
    this.#replace(larger);
  }

  #write({ kind, dtype, dims, index, values }: Flat, stacked: boolean): void {
    const indexWords = index.reduce((total, part) => total + part.length, 0), isText = !isTypedArray(values);
    const head = this.#at / 4, lengths = head + 4 + dims.length + indexWords;
    const dataAt = 8 * Math.ceil((lengths + (isText ? values.length : 0)) / 2);
    this.#reserve(dataAt);
    const words = this.#words;
    words[head] = KINDS.indexOf(kind) | DTYPES.indexOf(dtype) << 8 | dims.length << 16 | Number(stacked) << 24;
    words[head + 1] = indexWords;
    words[head + 2] = values.length;
    let word = head + 4;
    for (const size of dims) words[word++] = size;
    for (const part of index) {
      words.set(part, word);
      word += part.length;
    }
    if (isText) for (const text of values) words[word++] = text.length;

    const end = !isText
      ? this.#copy(new Uint8Array(values.buffer, values.byteOffset, values.byteLength), dataAt)
      : dtype === 'string'
        ? this.#encode(values as readonly string[], dataAt)
        : (values as readonly Uint8Array[]).reduce((at, bytes) => this.#copy(bytes, at), dataAt);
    this.#words[head + 3] = end - dataAt;
    this.#at = aligned(end);
  }

  #copy(bytes: Uint8Array, at: number): number {
    this.#reserve(at + bytes.length);
    this.#bytes.set(bytes, at);
    return at + bytes.length;
  }

  #encode(texts: readonly string[], at: number): number {
    // Lone surrogates are replaced first: two in neighbouring strings would otherwise join into one character.
    const text = texts.map((text) => text.toWellFormed()).join('');
    this.#reserve(at + 3 * text.length);
    encoder ??= new TextEncoder();
    return at + encoder.encodeInto(text, this.#bytes.subarray(at)).written;
  }
}
