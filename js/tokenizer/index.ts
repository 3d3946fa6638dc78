/** `millrace/tokenizer`: Hugging Face tokenizers. */

export type { BatchEncodeOptions, DecodeOptions, Encoded, EncodeOptions, IdDType } from './options.js';
export { Tokenizer, type TokenizerFileOptions } from './tokenizer.js';
