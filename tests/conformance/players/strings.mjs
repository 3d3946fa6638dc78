import { stringSplit, transform } from '../../../dist/index.js';
import { isBinary, scalarOf, tensorOf, textOf } from '../codec.mjs';
import { INVALID, range, rowsOf, sparse } from '../reference.mjs';

/** Applies an expression to one tensor, as `bytes` if `binary` or if it is not UTF-8. */
const compute = (input, change, binary) => transform((row) => ({ result: change(row.input) }))({ input: tensorOf(input, binary || undefined) }).result;

const withValues = (tensor, change) => ({ expect: { ...tensor, values: tensor.values.map(change) } });

/** As nested arrays, to keep a rank other than 1 wrong. */
const listOf = ({ shape, values }) => (shape.length === 0 ? values[0] : shape.length === 1 ? values : values.map((value) => [value]));

const changeCase = (method, reference) => ({
  play({ input, encoding = '' }) {
    const options = { '': { ascii: true }, 'utf-8': {} }[encoding] ?? { encoding };
    return compute(input, (text) => (encoding && isBinary(input) ? text.decodeUtf8() : text)[method](options));
  },
  rules: {
    'text goes on after a NUL': ({ input, encoding }) => encoding === 'utf-8' && input.values.some((text) => textOf(text)?.includes('\0')) && withValues(input, reference),
  },
});

export default {
  string_split: {
    play: ({ input, delimiter = ' ', skip_empty = true }) => stringSplit(listOf(input), delimiter === '' ? { into: 'bytes' } : { anyOf: delimiter, skipEmpty: skip_empty }),
    rules: {
      'characters are code points'({ input, delimiter = ' ', skip_empty = true }) {
        if (!/\P{ASCII}/u.test(delimiter)) return undefined;
        const gap = new RegExp(`[${RegExp.escape(delimiter)}]`, 'u');
        return { expect: sparse('string', input.values.map((text) => text.split(gap).filter((piece) => piece || (text && !skip_empty)))) };
      },
    },
  },

  string_split_v2: {
    play: ({ input, sep, maxsplit = -1 }) => stringSplit(listOf(input), { separator: sep || undefined, maxSplit: maxsplit < 0 ? undefined : maxsplit }),
    rules: {
      'a split at whitespace gives no piece that is empty or starts with whitespace': ({ sep, maxsplit }, tf) => !sep && maxsplit >= 0
        && { expect: sparse('string', rowsOf(tf.expect).map((row) => row.map((piece) => piece.replace(/^[ \t-\r]+/, '')).filter(Boolean))) },
    },
  },

  unicode_split: {
    play({ input, errors = 'replace' }) {
      const decode = (bytes) => (errors === 'strict' ? bytes.cast('string') : bytes.decodeUtf8(errors === 'ignore' ? '' : undefined));
      return compute(input, (bytes) => decode(bytes).split({ into: 'characters' }).toSparse(), true);
    },
  },

  substr: {
    play: ({ input, pos, len, unit = 'BYTE' }) => compute(input, (text) => text.substr(pos, len < 0 ? undefined : len), unit === 'BYTE'),
    rules: {
      'without a length, substr runs to the end in characters as in bytes': ({ input, pos, len, unit }) => len < 0 && unit === 'UTF8_CHAR'
        && input.values.every((text) => [...text].length >= Math.abs(pos)) && withValues(input, (text) => [...text].slice(pos).join('')),
    },
  },

  length: {
    play: ({ input, unit = 'BYTE' }) => compute(input, (bytes) => (unit === 'BYTE' ? bytes : bytes.cast('string')).length(), true),
    rules: {
      'text is UTF-8': ({ input, unit }) => unit === 'UTF8_CHAR' && isBinary(input) && INVALID,
    },
  },

  reduce_join: {
    // `join` takes the last axis, so the axes to be joined go last, the first of them innermost.
    play({ input, axis, keepdims, separator = '' }) {
      const all = range(input.shape.length), joined = [axis ?? all.toReversed()].flat().map((at) => (at < 0 ? at + all.length : at));
      return compute(input, (text) => {
        const moved = text.transpose([...all.filter((at) => !joined.includes(at)), ...joined.toReversed()]);
        const result = joined.reduce((lists) => lists.join(separator), moved);
        return keepdims ? result.reshape(input.shape.map((size, at) => (joined.includes(at) ? 1 : size))) : result;
      });
    },
    rules: {
      'only the end of data is OUT_OF_RANGE': (_, tf) => tf.error === 'OUT_OF_RANGE' && INVALID,
    },
  },

  lower: changeCase('lower', (text) => text.toLowerCase()),
  upper: changeCase('upper', (text) => text.toUpperCase()),

  strip: {
    play: ({ input }) => compute(input, (text) => text.strip()),
  },

  decode_base64: {
    play: ({ input }) => compute(input, (text) => text.decodeBase64()),
    rules: {
      'both base64 alphabets are read': ({ input }) =>
        input.values.every((text) => /^[a-z\d+/]+={0,2}$/i.test(text) && /[+/]/.test(text)) && withValues(input, (b64) => ({ b64 })),
    },
  },

  string_to_number: {
    play: ({ input, out_type }) => compute(input, (text) => text.toNumber(out_type)),
    rules: {
      'a number too large for its dtype is an error': (_, tf) => /overflow/.test(tf.hazard) && INVALID,
    },
  },

  to_hash_bucket_fast: {
    play: ({ input, num_buckets }) => compute(input, (text) => text.hashBucket(scalarOf(num_buckets), 'int64')),
  },
};
