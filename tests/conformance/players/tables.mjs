import { LookupTable, transform } from '../../../dist/index.js';
import { bytesOf, tensorOf, textOf, wordOf } from '../codec.mjs';
import { hasOddLines, INVALID, linesOf } from '../reference.mjs';

const unknown = (args) => ({ defaultValue: args.default_value, oovBuckets: args.num_oov_buckets });
const columnOf = (column) => (typeof column === 'number' ? column : undefined);
const ids = (keys, values) => ({ dtype: 'int64', shape: keys.shape, values: Array.from(values) });
const query = (table, { keys }) => ({ size: table.size, values: ids(keys, table.lookup(keys.values.map(wordOf))) });
const reverseQuery = (table, { keys, default_value = 'UNK' }) =>
  ({ size: table.size, ...transform((row) => ({ values: row.keys.toWords(table, { default: default_value }) }))({ keys: tensorOf(keys) }) });

/** TensorFlow's table from ids to words is a separate one, in which a word may have two ids. */
const oneIdEach = (wordsOf) => ({
  'one table serves both directions, so a word may not come twice'(args, tf) {
    const words = wordsOf(args).slice(0, args.vocab_size);
    return !tf.error && new Set(words).size < words.length && { error: 'FAILED_PRECONDITION' };
  },
});

/** Rules for a vocabulary file. `answer(args, words)` gives the result for a clean list of words. */
function fileRules(answer) {
  return {
    'text is UTF-8': ({ file }) => textOf(file) === undefined && INVALID,
    'only the end of data is OUT_OF_RANGE': ({ file }) => file === '' && INVALID,
    'a vocabulary is read as people save it'(args) {
      const lines = linesOf(args.file), words = lines.slice(0, lines.findLastIndex(Boolean) + 1).map((line) => line.trim() || line);
      if ([args.key_column, args.value_column].some((column) => typeof column === 'number')) return undefined;
      if (words.some((word) => word.trim().includes('\t'))) return INVALID;
      return (hasOddLines(args.file) || words.join('\n') !== lines.join('\n')) && { expect: answer(args, words) };
    },
  };
}

/** TensorFlow finds unknown words by comparing ids with the default, and so sends the word with that id to a bucket. */
const keepsItsId = (wordsOf) => ({
  'a word whose id is the default keeps it'(args, tf) {
    if (!args.num_oov_buckets || tf.error || args.value_column !== undefined) return undefined;
    const word = wordsOf(args).slice(0, args.vocab_size)[args.default_value];
    const values = tf.expect.values.values.map((id, i) => (args.keys.values[i] === word ? args.default_value : id));
    return { expect: { ...tf.expect, values: ids(args.keys, values) } };
  },
});

export default {
  index_table_from_list: {
    play: (args) => query(LookupTable.fromArray(args.vocabulary.map(wordOf), unknown(args)), args),
    rules: keepsItsId((args) => args.vocabulary),
  },

  index_table_from_file: {
    play: async (args) => query(await LookupTable.fromFile(bytesOf(args.file), {
      ...unknown(args), vocabSize: args.vocab_size, delimiter: args.delimiter, keyColumn: columnOf(args.key_column), valueColumn: columnOf(args.value_column),
    }), args),
    rules: {
      ...fileRules(({ keys, default_value = -1 }, words) =>
        ({ size: words.length, values: ids(keys, keys.values.map((key) => (words.includes(key) ? words.indexOf(key) : default_value))) })),
      ...keepsItsId((args) => linesOf(args.file)),
      "buckets come after the file's greatest id"({ file, keys, num_oov_buckets, key_column, value_column, delimiter = '\t', vocab_size }, tf) {
        if (!num_oov_buckets || typeof value_column !== 'number' || tf.error) return undefined;
        const entries = new Map(linesOf(file).slice(0, vocab_size).map((line) => [line.split(delimiter)[key_column] ?? line, Number(line.split(delimiter)[value_column])]));
        const shift = Math.max(0, Math.max(...entries.values()) + 1 - entries.size);
        return { expect: { ...tf.expect, values: ids(keys, tf.expect.values.values.map((id, i) => Number(id) + (entries.has(keys.values[i]) ? 0 : shift))) } };
      },
    },
  },

  reverse_table_from_list: {
    play: (args) => reverseQuery(LookupTable.fromArray(args.vocabulary.map(wordOf)), args),
    rules: oneIdEach((args) => args.vocabulary),
  },

  reverse_table_from_file: {
    play: async (args) => reverseQuery(await LookupTable.fromFile(bytesOf(args.file), {
      vocabSize: args.vocab_size, delimiter: args.delimiter, keyColumn: columnOf(args.value_column), valueColumn: columnOf(args.key_column),
    }), args),
    rules: {
      ...fileRules(({ keys, default_value = 'UNK' }, words) =>
        ({ size: words.length, values: { dtype: 'string', shape: keys.shape, values: keys.values.map((key) => words[key] ?? default_value) } })),
      ...oneIdEach((args) => linesOf(args.file)),
    },
  },
};
