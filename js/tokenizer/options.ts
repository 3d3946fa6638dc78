/** The options of encoding and decoding, and the form in which `addons/tokenizer` takes them. */

import { internals } from '../index.js';

export type IdDType = 'int32' | 'int64';

/** What a text is encoded to. The three have the same shape. A type, not an interface, so that `map` can return it. */
export type Encoded<T> = {
  ids: T;
  /** 1 for each token. Padding adds zeros. */
  attentionMask: T;
  /** Which text of a pair each token belongs to. */
  typeIds: T;
};

/** How to turn text into ids. */
export interface EncodeOptions<D extends IdDType = IdDType> {
  /** Set to `false` to leave out the tokens that the model expects around a text, such as `[CLS]` and `[SEP]`. */
  addSpecialTokens?: boolean;
  /** Set to `false` if `[SEP]` or `<|endoftext|>` within a text is plain text, as in what a visitor types. */
  parseSpecialTokens?: boolean;
  /** Truncate to this many tokens, the special ones among them. By default nothing is cut. */
  maxLength?: number | undefined;
  /** Which text of a pair to shorten. The default is `'longest'`. */
  truncate?: 'longest' | 'first' | 'second';
  /** Which part of a text that is too long to keep. The default is `'start'`. */
  keep?: 'start' | 'end';
  /** The default is `'int32'`. ONNX models mostly take `'int64'`. */
  dtype?: D;
}

/** How to encode several texts at once. */
export interface BatchEncodeOptions<D extends IdDType = IdDType> extends EncodeOptions<D> {
  /** The second text of each pair. */
  pair?: readonly string[];
  /** The default is the tokenizer's `padId`. */
  padId?: number;
  /** Where the padding goes. The default is `'end'`; models that generate text want `'start'`. */
  padAt?: 'start' | 'end';
}

/** How to turn ids back into text. */
export interface DecodeOptions {
  /** Set to `false` to keep special tokens, padding among them. */
  skipSpecialTokens?: boolean;
}

const flag = (name: string, value: boolean): boolean => internals.oneOf(name, value, [true, false]);

/** `others` are the options that the caller deals with. */
export function encoding(operation: string, options: EncodeOptions, others: readonly string[]): object {
  const { checkOptions, integer, invalid, oneOf } = internals;
  checkOptions(operation, options, ['pair', 'addSpecialTokens', 'parseSpecialTokens', 'maxLength', 'truncate', 'keep', 'dtype', ...others]);
  const { addSpecialTokens = true, parseSpecialTokens = true, maxLength, truncate = 'longest', keep = 'start', dtype = 'int32' } = options;
  if (!('maxLength' in options) && (options.truncate ?? options.keep)) throw invalid(`${operation}: truncate and keep need a maxLength`);
  if (truncate === 'second' && (options as { pair?: unknown }).pair === undefined) throw invalid(`${operation}: truncate: 'second' needs a pair`);
  return {
    encode: {
      addSpecialTokens: flag('addSpecialTokens', addSpecialTokens),
      parseSpecialTokens: flag('parseSpecialTokens', parseSpecialTokens),
      maxLength: maxLength === undefined ? null : integer('maxLength', maxLength, 1),
      truncate: oneOf('truncate', truncate, ['longest', 'first', 'second']),
      keepsEnd: oneOf('keep', keep, ['start', 'end']) === 'end',
      dtype: oneOf('dtype', dtype, ['int32', 'int64']),
    },
  };
}

export function decoding(options: DecodeOptions): object {
  internals.checkOptions('decode', options, ['skipSpecialTokens']);
  return { decode: { skipSpecialTokens: flag('skipSpecialTokens', options.skipSpecialTokens ?? true) } };
}
