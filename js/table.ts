import { CheckedPlan, TableDraft, tableDrop, tableLookup } from './core/generated/millrace.js';
import { explain, tray } from './core/instance.js';
import { withCore } from './core/module.js';
import type { Layout, Unknown } from './core/plan.js';
import { readFiles } from './dataset/blueprint.js';
import { invalid, MillraceError, placed } from './errors.js';
import { openLocation } from './io/open.js';
import { type Source, TEXT_OPTIONS, type TextOptions } from './io/source.js';
import { checkOptions, describe, integer } from './options.js';
import { Driver } from './run/driver.js';
import { dropTableEverywhere, warmUp } from './run/pool.js';
import { ParcelWriter } from './tensor/write.js';

export type Word = string | Uint8Array;

export interface TableOptions {
  /** The id of a word that the table lacks. The default is -1. */
  defaultValue?: number;
  /** Instead, hash such a word to one of this many ids after the table's own, as TensorFlow does. */
  oovBuckets?: number;
}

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

const TABLE_OPTIONS = ['defaultValue', 'oovBuckets'];

let tables = 0;
let collected: FinalizationRegistry<number> | undefined;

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
  const writer = (dtype: 'string' | 'bytes'): ParcelWriter => new ParcelWriter([{ name: 'words', type: { dtype, kind: 'dense', shape: [] } }], true);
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
  readonly handle = ++tables;

  private constructor(draft: TableDraft, unknown: Unknown) {
    this.size = draft.finish(this.handle, unknown);
    collected ??= new FinalizationRegistry((handle) => {
      tableDrop(handle);
      dropTableEverywhere(handle);
    });
    collected.register(this, this.handle);
  }

  /** A table in which each word's id is its index. */
  static fromArray(words: readonly Word[], options: TableOptions = {}): LookupTable {
    checkOptions('LookupTable.fromArray', options, TABLE_OPTIONS);
    return withCore(() => {
      const draft = new TableDraft(null);
      draft.push(putWords(words));
      return new LookupTable(draft, unknownOf(options));
    });
  }

  /** Reads a vocabulary with one word on each line. The first line has id 0. */
  static async fromFile(source: Source, options: TableFileOptions = {}): Promise<LookupTable> {
    checkOptions('LookupTable.fromFile', options, [...TABLE_OPTIONS, ...TEXT_OPTIONS, 'vocabSize', 'keyColumn', 'valueColumn', 'delimiter', 'trim']);
    // A pipeline nearly always follows, and its worker can start while the vocabulary loads.
    warmUp();
    const unknown = unknownOf(options), { plan, inputs } = readFiles(source, 'line', options, { lines: { field: 'words' } });
    try {
      const draft = new TableDraft(layoutOf(options)), checked = new CheckedPlan(plan);
      const driver = new Driver(checked, { seed: 0, epoch: 0, helpers: 0, alwaysShare: false }, {
        inputs,
        open(index) {
          const input = inputs[index] as (typeof inputs)[number];
          return 'open' in input ? input.open({ run: new AbortController().signal }) : openLocation(input.location);
        },
      });
      checked.free();
      await driver.run(() => { if (!draft.push(false)) driver.stop(); });
      const table = new LookupTable(draft, unknown);
      warmUp(table.handle);
      return table;
    } catch (thrown) {
      const error = explain(thrown);
      throw error instanceof MillraceError ? placed(error, { source: inputs[0]?.name }) : error;
    }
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
