import packed from 'inline:addon';
import type { AddOn } from '../addon/addon.js';
import {
  type DataOf, type DenseTensor, type Expr, type FieldSpec, files, type Form, fromArrays, internals, MillraceError, type Source, type SourceOptions,
  transform, type ValueInput,
} from '../index.js';
import { type BatchEncodeOptions, type DecodeOptions, decoding, type Encoded, type EncodeOptions, encoding, type IdDType } from './options.js';

/** How a tokenizer.json is fetched. */
export interface TokenizerFileOptions extends Omit<SourceOptions, 'html'> {
  signal?: AbortSignal;
  /** How many workers load it now. By default all that a pipeline may use, or one for a file over 4 MiB. The others load it when needed. */
  workers?: number;
}

/** What a worker finds out, so that the calling thread need not load the tokenizer. */
interface Facts {
  size: number;
  padId: number | null;
  maxLength: number | null;
  specials: [id: number, token: string][];
}

type Text<F extends Form = Form> = Expr<'string' | 'bytes', F>;
type IdExpr<F extends Form> = Expr<IdDType | 'uint16', F>;
type Ids = readonly (number | bigint)[] | Int32Array | BigInt64Array | Uint16Array;
type Run = (element: Record<string, ValueInput>) => Record<string, DenseTensor>;

const IDS: FieldSpec = { dtype: 'int64', shape: [null] };
const ENCODED = ['ids', 'attentionMask', 'typeIds'] as const;
const MAX_KEPT_RUNS = 64;
/** A worker that loads in mid-pass holds up the rows behind its own, so they all load at the start, side by side, if that takes little memory. */
const LOAD_EVERYWHERE_BYTES = 4 << 20;

const encoded = <T>(part: (name: keyof Encoded<T>, index: number) => unknown): Encoded<T> =>
  Object.fromEntries(ENCODED.map((name, index) => [name, part(name, index)])) as Encoded<T>;

const isExpr = (value: unknown): boolean => value instanceof internals.Expr;

/** An array fits any integer dtype, and a typed array only its own. */
const widened = (ids: unknown): unknown => (ArrayBuffer.isView(ids) ? Array.from(ids as Int32Array) : ids);

function text(operation: string, value: unknown): string {
  if (typeof value === 'string') return value;
  const hint = operation === 'encode' && Array.isArray(value) ? '. For several texts, use encodeBatch' : '';
  throw internals.invalid(`${operation}: expected a string, found ${internals.describe(value)}${hint}`);
}

async function learn(addOn: AddOn, source: string | undefined, running: { signal?: AbortSignal }): Promise<Facts> {
  const asking = fromArrays({ any: [0] }).map((row) => ({ facts: addOn.call('Tokenizer.fromFile', 'facts', [row.any])[0] as Text<'scalar'> }));
  try {
    const [answer] = await asking.toArray({ ...running, workers: 1 });
    return JSON.parse(answer?.facts.data[0] as string) as Facts;
  } catch (error) {
    throw error instanceof MillraceError ? new MillraceError(error.code, error.detail, { source, cause: error.cause }) : error;
  }
}

/**
 * A Hugging Face tokenizer. It is immutable, and freed when nothing refers to it.
 * Given expressions, its methods run in the workers. Given values, they run at once, and the first call loads it on this thread.
 */
export class Tokenizer {
  /** The count of tokens, the added ones among them. */
  readonly size: number;
  /** The id to pad with, or `undefined` if there is no padding token, as in GPT-2. */
  readonly padId: number | undefined;
  /** The length at which the file says to truncate, if it does. It applies only if you pass it as `maxLength`. */
  readonly savedMaxLength: number | undefined;
  /** The id of each special token, such as `[SEP]`. */
  readonly specialTokens: ReadonlyMap<string, number>;
  readonly #addOn: AddOn;
  readonly #runs = new Map<string, Run>();

  private constructor(addOn: AddOn, facts: Facts) {
    this.#addOn = addOn;
    this.size = facts.size;
    this.padId = facts.padId ?? undefined;
    this.savedMaxLength = facts.maxLength ?? undefined;
    this.specialTokens = new Map(facts.specials.map(([id, token]) => [token, id]));
  }

  /**
   * Reads a tokenizer.json, and checks it on a worker.
   * @example const tokenizer = await Tokenizer.fromFile('/bert/tokenizer.json');
   */
  static async fromFile(source: Source, options: TokenizerFileOptions = {}): Promise<Tokenizer> {
    internals.checkOptions('Tokenizer.fromFile', options, ['compression', 'fetch', 'signal', 'workers']);
    const { signal, workers, compression = 'auto', ...rest } = options, running = signal ? { signal } : {};
    if (workers !== undefined) internals.integer('workers', workers, 1, internals.MAX_WORKERS);
    const [file, other] = await files(source, { ...rest, compression, html: false }).take(2).toArray(running);
    if (!file || other) throw internals.invalid('Tokenizer.fromFile: expected one file, the tokenizer.json');
    const bytes = file.bytes.data[0] as Uint8Array, addOn = new internals.AddOn('tokenizer', packed, bytes);
    // Passes that run at the same time get different workers.
    const length = internals.workerCount(workers ?? (bytes.length > LOAD_EVERYWHERE_BYTES ? 1 : undefined));
    const [facts] = await Promise.all(Array.from({ length }, () => learn(addOn, file.name.data[0], running)));
    return new Tokenizer(addOn, facts as Facts);
  }

  /**
   * Encodes a text, or with `pair` two. A list of texts in each row gives ragged results.
   * @example dataset.map((row) => tokenizer.encode(row.text, { maxLength: 128 }))
   */
  encode<D extends IdDType = 'int32'>(text: string, options?: EncodeOptions<D> & { pair?: string }): Encoded<DataOf[D]>;
  encode<D extends IdDType = 'int32'>(
    text: Text<'scalar'> | string, options?: EncodeOptions<D> & { pair?: Text<'scalar'> | string }): Encoded<Expr<D, 'varying'>>;
  encode<D extends IdDType = 'int32'>(texts: Text<'fixed' | 'varying' | 'ragged'>, options?: EncodeOptions<D>): Encoded<Expr<D, 'ragged'>>;
  encode(first: unknown, options: EncodeOptions & { pair?: unknown } = {}): Encoded<unknown> {
    const how = encoding('encode', options, []), texts = options.pair === undefined ? [first] : [first, options.pair];
    const parts = texts.some(isExpr) ? this.#addOn.call('encode', how, texts, ENCODED.length)
      : this.#now('encode', how, 'string', texts.map((one) => text('encode', one)), ENCODED.length);
    return encoded((_, index) => parts[index]);
  }

  /** Encodes some texts at once, and pads them to tensors of shape `[texts, longest]`. */
  encodeBatch<D extends IdDType = 'int32'>(texts: readonly string[], options: BatchEncodeOptions<D> = {}): Encoded<DenseTensor<D>> {
    const { describe, integer, invalid, oneOf } = internals, how = encoding('encodeBatch', options, ['padId', 'padAt']);
    const { pair, padId = this.padId, padAt = 'end', dtype = 'int32' } = options, sides = pair === undefined ? [texts] : [texts, pair];
    for (const side of sides) if (!Array.isArray(side)) throw invalid(`encodeBatch: expected an array of strings, found ${describe(side)}`);
    if (pair && pair.length !== texts.length) throw invalid(`encodeBatch: there are ${texts.length} texts, and ${pair.length} in pair`);
    if (padId === undefined) throw invalid('encodeBatch: the tokenizer has no padding token, so give a padId');
    const padding = integer('padId', padId, -(2 ** 31)), padsStart = oneOf('padAt', padAt, ['start', 'end']) === 'start';
    const rows = Array.from(texts, (_, at) =>
      this.#now('encodeBatch', how, 'string', sides.map((side) => text('encodeBatch', side[at])), ENCODED.length) as Int32Array[]);
    const width = rows.reduce((longest, [ids]) => Math.max(longest, ids?.length ?? 0), 0);
    return encoded((name, index) => {
      const size = rows.length * width, fill = name === 'ids' ? padding : 0;
      const data = dtype === 'int64' ? new BigInt64Array(size).fill(BigInt(fill)) : new Int32Array(size).fill(fill);
      rows.forEach((parts, at) => {
        const row = parts[index] as Int32Array;
        (data as Int32Array).set(row, at * width + (padsStart ? width - row.length : 0));
      });
      return { kind: 'dense', dtype, shape: [rows.length, width], data };
    });
  }

  /** The text of a list of ids. An id that the tokenizer lacks is an error. */
  decode(ids: Ids, options?: DecodeOptions): string;
  decode(ids: IdExpr<'fixed' | 'varying'>, options?: DecodeOptions): Expr<'string', 'scalar'>;
  decode(ids: IdExpr<'ragged'>, options?: DecodeOptions): Expr<'string', 'varying'>;
  decode(ids: unknown, options: DecodeOptions = {}): unknown {
    const how = decoding(options);
    return isExpr(ids) ? this.#addOn.call('decode', how, [ids])[0] : this.#now('decode', how, IDS, [widened(ids)])[0]?.[0];
  }

  /** The token of each id as the vocabulary spells it, such as `##ing`. */
  tokens(ids: Ids): string[];
  tokens<F extends Exclude<Form, 'sparse'>>(ids: IdExpr<F>): Expr<'string', F>;
  tokens(ids: unknown): unknown {
    return isExpr(ids) ? this.#addOn.call('tokens', 'tokens', [ids])[0] : this.#now('tokens', 'tokens', IDS, [widened(ids)])[0];
  }

  /** The token of one id. */
  token(id: number | bigint): string {
    return this.tokens([id])[0] as string;
  }

  /** The id of a token that must be there. Throws `NOT_FOUND` if it is not. A special token needs no loading. */
  id(token: string): number {
    const id = this.specialTokens.get(token) ?? this.#now('id', 'ids', 'string', [text('id', token)])[0]?.[0] as number;
    if (id < 0) throw new MillraceError('NOT_FOUND', `the tokenizer has no token ${internals.describe(token)}`);
    return id;
  }

  /** Runs an operation on this thread, and gives the data of each result. */
  #now(name: string, how: unknown, takes: FieldSpec, values: readonly unknown[], count = 1): ArrayLike<unknown>[] {
    const key = JSON.stringify([name, how, values.length]);
    const named = <T>(items: readonly T[]): Record<string, T> => Object.fromEntries(items.entries());
    let run = this.#runs.get(key);
    if (!run) {
      const call = (row: Record<string, Expr>): Record<string, Expr> => named(this.#addOn.call(name, how, values.map((_, at) => row[at]), count));
      if (this.#runs.size === MAX_KEPT_RUNS) this.#runs.clear();
      this.#runs.set(key, run = transform(call, { fields: named(values.map(() => takes)) }) as Run);
    }
    try {
      return Object.values(run(named(values as ValueInput[]))).map(({ data }) => data);
    } catch (error) {
      // The fields and the record are this method's own, and would mean nothing to the caller.
      throw error instanceof MillraceError ? new MillraceError(error.code, error.detail.startsWith(name) ? error.detail : `${name}: ${error.detail}`) : error;
    }
  }
}
