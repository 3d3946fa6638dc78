import { concat, constant, fromArrays, LookupTable, Moments, parseJson, random, stack, stringSplit, textLines, transform, where } from '../../../dist/index.js';
import { assert, collect, column, fails, plain, range, rows, utf8 } from '../../support/page.mjs';

const INVALID = { code: 'INVALID_ARGUMENT' };
const of = (x, build) => plain(transform((row) => ({ y: build(row.x) }))({ x })).y;
const ints = (...values) => Int32Array.from(values);

export default {
  async 'case, length and substr agree with JavaScript in every script'() {
    const points = range(0x11000).filter((point) => point < 0xd800 || point > 0xdfff);
    const texts = range(Math.ceil(points.length / 37)).map((i) => `aZ${String.fromCodePoint(...points.slice(37 * i, 37 * i + 37))}`).concat('', 'é'.repeat(16));
    const { lower, length, tail } = transform(({ x }) => ({ lower: x.lower(), length: x.length(), tail: x.prepend('x').at(-1).substr(-3, 2) }))({ x: texts });
    const isNew = (text) => /[\u1c80-\u1cbf\ua7c0-\ua7ff\u{10570}-\u{10dff}]/u.test(text);
    assert.deepEqual(lower.data.filter((text, i) => text !== texts[i].toLowerCase() && !isNew(texts[i])), []);
    assert.deepEqual([[...length.data], tail.data], [texts.map((text) => [...text].length), ['éé']]);
  },

  'arithmetic rounds as TensorFlow does'() {
    assert.deepEqual(of(ints(7, -7), (x) => stack([x.floorDiv(2), x.mod(2), x.pow(2), x.abs(), x.neg().maximum(0), x.sub(1).minimum(0)])),
      [[3, -4], [1, 1], [49, 49], [7, 7], [0, 7], [0, -8]]);
    assert.deepEqual(of([0.5, 1.5, 2.25], (x) => stack([x.round(), x.floor(), x.ceil(), x.div(0.5)])), [[0, 2, 2], [0, 1, 2], [1, 2, 3], [1, 3, 4.5]]);
    assert.deepEqual(of([4, 9], (x) => x.sqrt().add(constant([10, 20], 'float32'))), [12, 23]);
  },

  async 'an integer never wraps, and an index is never guessed'() {
    await fails(() => of(ints(2 ** 31 - 1), (x) => x.add(1)), INVALID);
    await fails(() => of(ints(2 ** 31 - 1, 1), (x) => x.sum()), INVALID);
    await fails(() => of(ints(1), (x) => x.floorDiv(0)), INVALID);
    await fails(() => of(ints(1), (x) => x.at(1)), { ...INVALID, field: 'y' });
    await fails(() => of(ints(1, 2, 3), (x) => x.reshape([2, null])), INVALID);
    await fails(() => of(ints(1), (x) => x.add(0.5)), INVALID);
  },

  'reductions cover the row, or each innermost list'() {
    const lengths = (x) => x.split().split({ into: 'characters' }).size({ axis: -1 });
    assert.deepEqual(of('ab c def', lengths), [2, 1, 3]);
    assert.equal(of('ab c def', (x) => lengths(x).mean()), 2);
    assert.deepEqual(of([[1, 5], [3, 2]], (x) => concat([x.max({ axis: -1 }), stack([x.min(), x.sum()])])), [5, 3, 1, 11]);
    assert.deepEqual(of([1, 2], (x) => stack([x.gt(1).any(), x.gt(1).all()])), [1, 0]);
  },

  async 'a condition that || would leave out is an error, also after a variable'() {
    const data = fromArrays({ x: [1] });
    await fails(() => data.filter(({ x }) => {
      const isLarge = x.gt(5);
      return isLarge || x.add(1).lt(3);
    }), { message: /\|\| after a variable/ });
    const limit = 0;
    assert.lengthOf(await rows(data.filter(({ x }) => x.lt(limit || 5))), 1);
  },

  async 'a branch of where sees only its own rows, and an error names the line'() {
    const lines = textLines(utf8('1\nn/a\n3\n'));
    assert.deepEqual(await column(lines.map(({ line }) => ({ x: where(line.eq('n/a'), -1, line.toNumber('int32')) })), 'x'), [1, -1, 3]);
    await fails(collect(lines.map(({ line }) => ({ x: line.toNumber() }))), { ...INVALID, line: 2, field: 'x' });
  },

  async 'seeded numbers do not depend on the workers, and change with the epoch'() {
    const draws = fromArrays({ x: Int32Array.from(range(4000)) }).map(() => ({ x: random.normal(5, 2, { seed: 3 }) }));
    const pass = (options) => column(draws.iterate(options), 'x'), first = await pass({ epoch: 0, workers: 1 });
    assert.deepEqual(await pass({ epoch: 0, workers: 3 }), first);
    assert.notDeepEqual(await pass({ epoch: 1 }), first);
    const { mean, variance } = await Moments.fromDataset(draws, 'x');
    assert.closeTo(mean[0], 5, 0.2);
    assert.closeTo(variance[0], 4, 0.5);
  },

  async 'a saved table keeps its ids, buckets and bytes'() {
    const table = await LookupTable.fromFile(utf8('a\t5\nb\t2\n'), { keyColumn: 0, valueColumn: 1, oovBuckets: 3 }), words = ['a', 'b', 'c', 'd'];
    const loaded = LookupTable.fromJSON(JSON.stringify(table));
    assert.deepEqual([loaded.lookup(words), loaded.size, loaded.word(2), loaded.word(0)], [table.lookup(words), table.size, 'b', undefined]);
    assert.equal(LookupTable.fromJSON(JSON.stringify(LookupTable.fromArray(['é', Uint8Array.of(255)]))).id(Uint8Array.of(255)), 1);
    await fails(() => LookupTable.fromJSON({ ...table.toJSON(), version: 2 }), { code: 'UNIMPLEMENTED' });
    await fails(() => LookupTable.fromJSON({ ...table.toJSON(), ids: [1] }), INVALID);
    await fails(() => LookupTable.fromJSON(JSON.stringify(table).slice(0, -5)), { code: 'DATA_LOSS' });
    await fails(() => Moments.fromJSON(table.toJSON()), INVALID);
  },

  async 'a vocabulary leaves out rare words, and has each reserved word once'() {
    const words = textLines(utf8('b a <unk> c\n<unk> a b a\n')).map(({ line }) => ({ words: line.split() }));
    assert.deepEqual((await LookupTable.fromDataset(words, 'words', { reserved: ['<unk>'], minCount: 2 })).toJSON().words, ['<unk>', 'a', 'b']);
    assert.deepEqual((await LookupTable.fromDataset(words, 'words')).toJSON().words, ['a', '<unk>', 'b', 'c']);
  },

  async 'a JSON list of numbers is what JSON.parse reads, however it is written'() {
    const read = transform(({ text }) => parseJson(text, { columns: { a: { dtype: 'float64', shape: [null] }, b: 'int32' } }), { fields: { text: 'string' } });
    for (const list of ['', '0', '1,-2.5, 0.125', ' 1 ,2', '1,2e3', '1,123456789,0.123456789', '-0.0,10']) {
      const text = `{"a":[${list}],"b":1}`;
      assert.deepEqual(plain(read({ text })), JSON.parse(text));
    }
    for (const list of ['01', '1.', '1,', '-', '1,,2', '.5', '-01', '1 2']) await fails(() => read({ text: `{"a":[${list}],"b":1}` }), INVALID);
    await fails(() => read({ text: '{"a":[1,2' }), INVALID);
    await fails(() => read({ text: '{"a":[1,2];' }), { message: /byte 11/ });
  },

  async 'a constant feature normalises to zero'() {
    const data = fromArrays({ x: [3, 3] }), moments = await Moments.fromDataset(data, 'x');
    assert.deepEqual(await rows(data.map(({ x }) => ({ x: x.normalize(moments) }))), [{ x: 0 }, { x: 0 }]);
  },

  async 'transform and stringSplit refuse bad input, and go on working'() {
    const size = transform(({ text }) => ({ size: text.split().size() }), { fields: { text: 'string' } });
    await fails(() => size({ text: 1 }), { ...INVALID, field: 'text' });
    await fails(() => size({}), INVALID);
    assert.deepEqual(plain(size({ text: 'a b' })), { size: 2 });
    await fails(() => stringSplit(['a'], { separator: ',', anyOf: ';' }), INVALID);
    assert.deepEqual(stringSplit([]).shape, [0, 0]);
  },
};
