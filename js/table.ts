import type { AssetData } from './asset.js';
import { TableDraft, tableEntries, tableLookup, tablePack } from './core/generated/millrace.js';
import { explain, hashOf, tray } from './core/instance.js';
import { withCore } from './core/module.js';
import type { Field, Layout, Unknown } from './core/plan.js';
import { readFiles } from './dataset/blueprint.js';
import type { Dataset } from './dataset/dataset.js';
import { summarize } from './dataset/summary.js';
import { invalid, MillraceError, placed } from './errors.js';
import { type Source, TEXT_OPTIONS, type TextOptions } from './io/source.js';
import { checkOptions, describe, integer, MAX_INT32 } from './options.js';
import { runHere } from './run/here.js';
import { newAsset, warmUp } from './run/pool.js';
import { openSaved, type Saved } from './saved.js';
import { ElementReader } from './tensor/read.js';
import type { DType, Element, Fields, Typed } from './tensor/types.js';
import { ParcelWriter } from './tensor/write.js';

/** Text, or any bytes. */
export type Word = string | Uint8Array;

/** What a table does with a word that it lacks. */
export interface TableOptions {
  /** The id of a word that the table lacks. The default is -1. */
  defaultValue?: number;
  /** Instead, hash such a word to one of this many ids after the table's own, as TensorFlow does. */
  oovBuckets?: number;
}

/** How a vocabulary file is laid out. */
export interface TableFileOptions extends TableOptions, TextOptions {
  /** Read only this many entries. */
  vocabSize?: number;
  /** The column that holds the word, from 0. By default the word is the whole line. */
  keyColumn?: number;
  /** The column that holds the id. By default the id is the line's number, from 0. */
  valueColumn?: number;
  /** What separates columns. The default is a tab. */
  delimiter?: string;
  /** Set to `false` if spaces and tabs around a word are part of it. */
  trim?: boolean;
}

/** Which words of a dataset get into a table. */
export interface TableDatasetOptions extends TableOptions {
  /** Words that get the first ids, such as `['<pad>', '<unk>']`. */
  reserved?: readonly string[];
  /** Leave out words that occur less often. */
  minCount?: number;
  /** Keep at most this many words, the reserved ones among them. */
  maxSize?: number;
  signal?: AbortSignal;
}

/** What `LookupTable.toJSON` gives. */
export interface SavedTable extends Saved<'LookupTable'>, Unknown {
  /** A word that is not UTF-8 is an array of its bytes. */
  words: (string | number[])[];
  /** Empty if each word's id is its index. */
  ids: number[];
}

type Entries = { words: Typed<'string' | 'bytes', 'varying'>; ids: Typed<'int32', 'varying'> };

const scalar = (name: string, dtype: DType): Field => ({ name, type: { dtype, kind: 'dense', shape: [] } });

const TABLE_OPTIONS = ['defaultValue', 'oovBuckets'];

const unknownOf = ({ defaultValue = -1, oovBuckets = 0 }: TableOptions): Unknown =>
  ({ defaultValue: integer('defaultValue', defaultValue, -(2 ** 31)), oovBuckets: integer('oovBuckets', oovBuckets, 0) });

function layoutOf({ keyColumn, valueColumn, vocabSize, delimiter = '\t', trim = true }: TableFileOptions): Layout {
  const optional = (name: string, value: number | undefined, min: number): number | null => (value === undefined ? null : integer(name, value, min));
  return { keyColumn: optional('keyColumn', keyColumn, 0), valueColumn: optional('valueColumn', valueColumn, 0), vocabSize: optional('vocabSize', vocabSize, 1), delimiter, trim };
}

let writers: Record<'string' | 'bytes', ParcelWriter> | undefined;

/** Puts words on the tray. Returns whether they went as bytes. */
function putWords(words: readonly Word[]): boolean {
  if (!Array.isArray(words)) throw invalid(`expected a word or an array of words, found ${describe(words)}`);
  const writer = (dtype: 'string' | 'bytes'): ParcelWriter => new ParcelWriter([scalar('words', dtype)], true);
  writers ??= { string: writer('string'), bytes: writer('bytes') };
  const isBytes = words.some((word) => word instanceof Uint8Array), chosen = writers[isBytes ? 'bytes' : 'string'];
  chosen.setColumns({ words });
  chosen.end();
  return isBytes;
}

/** Maps words to `int32` ids. It is immutable, and freed when nothing refers to it. */
export class LookupTable {
  /** The count of words and OOV buckets. */
  readonly size: number;
  /** @internal The number by which plans and workers know it. */
  readonly handle = newAsset(this);
  readonly #unknown: Unknown;
  #byId: Map<number, Word> | undefined;
  #fingerprint: string | undefined;

  private constructor(draft: TableDraft, unknown: Unknown) {
    this.#unknown = unknown;
    this.size = draft.finish(this.handle, unknown);
  }

  /** @internal */
  pack(): AssetData {
    tablePack(this.handle);
    return { table: tray.copy() };
  }

  /** @internal */
  fingerprint(): string {
    return this.#fingerprint ??= hashOf(JSON.stringify(this));
  }

  /** A table in which each word's id is its index. */
  static fromArray(words: readonly Word[], options: TableOptions = {}): LookupTable {
    checkOptions('LookupTable.fromArray', options, TABLE_OPTIONS);
    return withCore(() => {
      const draft = new TableDraft(null);
      draft.push(putWords(words), false);
      return new LookupTable(draft, unknownOf(options));
    });
  }

  /** Reads a vocabulary with one word on each line. The first line has id 0. */
  static async fromFile(source: Source, options: TableFileOptions = {}): Promise<LookupTable> {
    checkOptions('LookupTable.fromFile', options, [...TABLE_OPTIONS, ...TEXT_OPTIONS, 'vocabSize', 'keyColumn', 'valueColumn', 'delimiter', 'trim']);
    const unknown = unknownOf(options), blueprint = readFiles(source, 'line', options, { lines: { field: 'words' } });
    try {
      const draft = new TableDraft(layoutOf(options));
      await runHere(blueprint, () => draft.push(false, false));
      const table = new LookupTable(draft, unknown);
      warmUp(table);
      return table;
    } catch (thrown) {
      const error = explain(thrown);
      throw error instanceof MillraceError ? placed(error, { source: blueprint.inputs[0]?.name }) : error;
    }
  }

  /** Counts the words of a field in one pass. The commonest come first, and equally common ones in order of their bytes. */
  static async fromDataset<S extends Fields>(dataset: Dataset<S>, field: keyof S & string, options: TableDatasetOptions = {}): Promise<LookupTable> {
    checkOptions('LookupTable.fromDataset', options, [...TABLE_OPTIONS, 'reserved', 'minCount', 'maxSize', 'signal']);
    const { reserved = [], minCount = 1, maxSize = MAX_INT32, signal, ...rest } = options;
    const first = Array.isArray(reserved) && reserved.length === 0 ? undefined : LookupTable.fromArray(reserved);
    const vocabulary = { minCount: integer('minCount', minCount, 1), maxSize: integer('maxSize', maxSize, Math.max(1, reserved.length)) };
    const found: Word[] = (await summarize<Entries>(dataset, field, { vocabulary }, signal)).words.data, places = first?.lookup(found);
    return LookupTable.fromArray([...reserved, ...found.filter((_, at) => (places?.[at] ?? -1) === -1)].slice(0, maxSize), rest);
  }

  /** Opens what `toJSON` or `JSON.stringify` gave. */
  static fromJSON(json: SavedTable | string): LookupTable {
    const saved = openSaved('LookupTable', json) as unknown as SavedTable, { ids } = saved;
    if (!Array.isArray(saved.words) || !Array.isArray(ids)) throw new MillraceError('DATA_LOSS', 'the saved LookupTable is damaged');
    const words = saved.words.map((word) => (Array.isArray(word) ? Uint8Array.from(word) : word)), isBytes = saved.words.some(Array.isArray);
    return withCore(() => {
      const draft = new TableDraft(null), hasIds = ids.length > 0;
      const writer = new ParcelWriter([scalar('words', isBytes ? 'bytes' : 'string'), ...hasIds ? [scalar('ids', 'int32')] : []], true);
      writer.setColumns(hasIds ? { words, ids } : { words });
      writer.end();
      draft.push(isBytes, hasIds);
      return new LookupTable(draft, unknownOf(saved));
    });
  }

  /** For `JSON.stringify`, and later `LookupTable.fromJSON`. */
  toJSON(): SavedTable {
    const { words, ids } = this.#entries();
    return { millrace: 'LookupTable', version: 1, ...this.#unknown, words: words.data.map((word) => (typeof word === 'string' ? word : [...word])), ids: [...ids.data] };
  }

  /** The word of an id, or `undefined` if none has it. Of words that share an id, it is the first. */
  word(id: number): Word | undefined {
    if (!this.#byId) {
      const { words, ids } = this.#entries();
      this.#byId = new Map(words.data.map((word, at): [number, Word] => [ids.data[at] ?? at, word]).reverse());
    }
    return this.#byId.get(id);
  }

  #entries(): Element<Entries> {
    return withCore(() => {
      tableEntries(this.handle);
      return new ElementReader([scalar('words', 'string'), scalar('ids', 'int32')]).readTray() as Element<Entries>;
    });
  }

  /** The id of a word, or the ids of some, with `defaultValue` or a bucket for each that is absent. */
  lookup(word: Word): number;
  lookup(words: readonly Word[]): Int32Array<ArrayBuffer>;
  lookup(words: Word | readonly Word[]): number | Int32Array {
    return typeof words === 'string' || words instanceof Uint8Array ? this.#ids([words], false)[0] as number : this.#ids(words, false);
  }

  /** The id of a word that must be there, such as `</s>`. Throws `NOT_FOUND` if it is not. */
  id(word: Word): number {
    return this.#ids([word], true)[0] as number;
  }

  #ids(words: readonly Word[], strict: boolean): Int32Array {
    return withCore(() => {
      tableLookup(this.handle, putWords(words), strict);
      return new Int32Array(tray.copy().buffer);
    });
  }
}
