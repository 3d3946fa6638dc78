import { decodeCsv, fromArrays, libsvm, LookupTable, textLines, transform, zip } from '../../../dist/index.js';
import { bytesOf, each } from '../codec.mjs';
import { groups, hasOddLines, INVALID, linesOf, padded, scalar, vector, wordsOf } from '../reference.mjs';

const tableOf = (file) => LookupTable.fromFile(bytesOf(file), { defaultValue: 0 });
const idsOf = (words, file) => words.map((word) => Math.max(0, linesOf(file).indexOf(word)));
const batchOf = (dtype, rows, file) => [padded(dtype, rows, idsOf(['</s>'], file)[0]), vector('int32', rows.map((row) => row.length))];
const lacks = (file, markers) => markers.some((marker) => !linesOf(file).includes(marker));

export default {
  recipe_translation: {
    async play(args) {
      const [en, vi] = await Promise.all([args.source_vocab, args.target_vocab].map(tableOf));
      const batches = zip(textLines(bytesOf(args.source), { field: 'en' }), textLines(bytesOf(args.target), { field: 'vi' }))
        .map((row) => {
          const src = row.en.split().prepend('<s>').append('</s>').lookup(en).cast('int64');
          const tgt = row.vi.split().prepend('<s>').append('</s>').lookup(vi).cast('int64');
          return { src, srcLen: src.size(), tgt, tgtLen: tgt.size() };
        })
        .paddedBatch(args.batch_size, { padValues: { src: en.id('</s>'), tgt: vi.id('</s>') } });
      return each(batches, Object.values);
    },
    rules: {
      'a marker must be in its table': (args) => [args.source_vocab, args.target_vocab].some((file) => lacks(file, ['<s>', '</s>'])) && { error: 'NOT_FOUND' },
      'unequal lengths fail': ({ source, target }) => linesOf(source).length !== linesOf(target).length && INVALID,
      'a BOM is dropped, and a CR ends a line'({ source, target, source_vocab, target_vocab, batch_size }) {
        if (![source, target].some(hasOddLines)) return undefined;
        const [left, right] = [[source, source_vocab], [target, target_vocab]].map(([text, file]) =>
          groups(linesOf(text).map((line) => idsOf(['<s>', ...wordsOf(line), '</s>'], file)), batch_size).map((rows) => batchOf('int64', rows, file)));
        return { expect: left.map((batch, i) => [...batch, ...right[i]]) };
      },
    },
  },

  recipe_predict: {
    async play(args) {
      const table = await tableOf(args.vocab);
      const batches = textLines(bytesOf(args.text))
        .map((row) => {
          const ids = row.line.split().slice(0, args.max_len).lookup(table);
          return { ids: args.reverse ? ids.reverse() : ids, length: ids.size() };
        })
        .paddedBatch(args.batch_size, { padValues: { ids: table.id('</s>') } });
      return each(batches, Object.values);
    },
    rules: {
      'a marker must be in its table': ({ vocab }) => lacks(vocab, ['</s>']) && { error: 'NOT_FOUND' },
      'a BOM is dropped, and a CR ends a line'({ text, vocab, max_len, reverse, batch_size }) {
        const rows = linesOf(text).map((line) => idsOf(wordsOf(line).slice(0, max_len), vocab)).map((ids) => (reverse ? ids.reverse() : ids));
        return hasOddLines(text) && { expect: groups(rows, batch_size).map((group) => batchOf('int32', group, vocab)) };
      },
    },
  },

  recipe_libsvm: {
    play: ({ line }) => libsvm(bytesOf(line)),
    // TensorFlow's recipe gives one row, with its ids and values as matrices of one column.
    normalize: (result) => (Array.isArray(result) ? result : [{ ...result, ids: vector('int32', result.ids.values), values: vector('float32', result.values.values) }]),
    rules: {
      'a libsvm feature has one colon': ({ line }) => /:\S*:/.test(line) && INVALID,
      'libsvm files may have tabs, comments, a qid and blank lines'({ line }) {
        if (line === '') return { expect: [] };
        const [label, ...features] = wordsOf(line.replace(/#.*| qid:\d+/g, '')), part = (at) => features.map((feature) => feature.split(':')[at]);
        return /[\t#]|qid:/.test(line) && { expect: [{ label: scalar('float32', label), ids: vector('int32', part(0)), values: vector('float32', part(1)) }] };
      },
    },
  },

  recipe_tab_ids: {
    play: ({ line }) => transform((row) => {
      const fields = row.line.split('\t');
      return { id: fields.at(0), label: fields.at(1).toNumber('int32'), words: fields.at(2).split({ separator: ',', skipEmpty: true }).toNumber('int32') };
    })({ line }),
    rules: {
      'an empty field keeps its place'({ line }) {
        const [id, label, words] = line.split('\t');
        if (label === '') return INVALID;
        return [id, words].includes('') && { expect: { id: scalar('string', id), label: scalar('int32', label), words: vector('int32', words.split(',').filter(Boolean)) } };
      },
    },
  },

  recipe_csv_tags: {
    async play({ lines, tags }) {
      const table = LookupTable.fromArray(tags);
      const [batch] = await Array.fromAsync(fromArrays({ line: lines })
        .map((row) => {
          const cells = decodeCsv(row.line, { columns: { id: { dtype: 'int32', default: -1 }, tags: 'string' } });
          return { ids: cells.id, tags: cells.tags.split({ separator: '|', skipEmpty: true }).lookup(table).cast('int64').toSparse() };
        })
        .batch(lines.length));
      return batch;
    },
  },

  recipe_char_ids: {
    play({ text, chars, mxlen, mxwlen, lowercase }) {
      const table = LookupTable.fromArray(chars, { defaultValue: 1 });
      return transform((row) => {
        const words = (lowercase ? row.text.lower({ ascii: true }) : row.text).split();
        return { ids: words.split({ into: 'characters' }).lookup(table).padTo([mxlen, mxwlen]).cast('int64') };
      })({ text }).ids;
    },
    rules: {
      'characters are code points'({ text, chars, mxlen, mxwlen, lowercase }) {
        const words = wordsOf(lowercase ? text.replace(/[A-Z]/g, (letter) => letter.toLowerCase()) : text);
        const idsIn = (word = '') => [...word].slice(0, mxwlen).map((letter) => (chars.includes(letter) ? chars.indexOf(letter) : 1));
        return /\P{ASCII}/u.test(text) && { expect: padded('int64', Array.from({ length: mxlen }, (_, i) => idsIn(words[i])), 0, mxwlen) };
      },
    },
  },

  recipe_fasttext: {
    async play({ texts, vocab, pad_word, max_len }) {
      const table = await LookupTable.fromFile(bytesOf(vocab), { oovBuckets: 1 });
      return transform((row) => ({ ids: row.texts.split().toDense(pad_word).lookup(table).padTo([null, max_len]).cast('int64') }))({ texts }).ids;
    },
    rules: {
      'a marker must be in its table': ({ vocab, pad_word }) => lacks(vocab, [pad_word]) && { error: 'NOT_FOUND' },
    },
  },

  recipe_no_questions: {
    play: ({ text }) => each(textLines(bytesOf(text)).filter((row) => row.line.contains('?').not()), ({ line }) => line.data[0]),
  },
};
