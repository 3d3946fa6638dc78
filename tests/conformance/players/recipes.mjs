import { LookupTable, textLines, zip } from '../../../dist/index.js';
import { bytesOf, each } from '../codec.mjs';
import { groups, hasOddLines, INVALID, linesOf, padded, vector, wordsOf } from '../reference.mjs';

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
};
