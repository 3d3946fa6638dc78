import { fromArrays, fromIterable, mix, random, textLines } from '../../../dist/index.js';
import { assert, column, fails, range, rows, serve, utf8 } from '../../support/page.mjs';

const numbers = (count, first = 0) => fromArrays({ x: Int32Array.from(range(count), (i) => first + i) });
const xs = async (dataset, options) => (await dataset.batch(4096).toArray(options)).flatMap(({ x }) => [...x.data]);
const sorted = (values) => values.toSorted((a, b) => a - b);
const lists = (...lengths) => fromIterable(lengths.map((length, i) => ({ ids: range(length).fill(i + 1) })), { fields: { ids: { dtype: 'int32', shape: [null] } } });

export default {
  async "shuffle('all') gives each row once, in the same order whether or not it spills"() {
    const shuffled = numbers(300_000).shuffle('all', { seed: 1 }), order = await xs(shuffled);
    assert.isTrue(sorted(order).every((x, i) => x === i));
    assert.closeTo(order.slice(0, 3000).filter((x) => x >= 150_000).length, 1500, 120);
    assert.strictEqual(String(await xs(shuffled, { memoryBytes: 1 << 20 })), String(order));
    assert.notStrictEqual(String(await xs(shuffled, { epoch: 1 })), String(order));
  },

  async 'split gives parts that share no row, have their sizes, and stay the same'() {
    const { train, test, spare } = numbers(1000).split({ train: 0.8, test: 0.17, spare: 0.03 });
    const parts = await Promise.all([train, test, spare].map((part) => xs(part)));
    assert.deepEqual(sorted(parts.flat()), range(1000));
    parts.forEach((part, i) => assert.closeTo(part.length, [800, 170, 30][i], 2));
    assert.deepEqual(await xs(test, { epoch: 5, workers: 2 }), parts[1]);
    assert.closeTo(parts[1].filter((x) => x % 2).length, 85, 25);
    assert.notDeepEqual(await xs(numbers(1000).split([0.8, 0.17, 0.03], { seed: 1 })[1]), parts[1]);
    await fails(() => numbers(9).split([80, 20]), { message: /sum to 1/ });
  },

  async 'what would leak rows between parts is refused'() {
    const shuffled = numbers(9).shuffle(9, { seed: 1 }), some = numbers(9).filter(() => random.uniform().lt(0.5));
    const chosen = numbers(9).map(() => ({ x: random.uniform() })).filter(({ x }) => x.lt(0.5));
    for (const varying of [chosen, shuffled, shuffled.batch(2), some, mix([numbers(1)]), textLines([utf8(''), utf8('')], { shuffleFiles: true })]) {
      await fails(() => varying.skip(2), { message: /use `split`/ });
      await fails(() => varying.split([0.5, 0.5]), { message: /split first/ });
    }
    for (const unseeded of [numbers(9).shuffle(9), chosen]) await fails(() => unseeded.shard(2, 0), { message: /overlap/ });
    await fails(() => numbers(9).repeat(2).split([0.5, 0.5]), { message: /repeated row/ });
    await fails(() => textLines([utf8(''), utf8('')]).split([0.5, 0.5])[0].interleave(), { message: /before any split/ });
    assert.deepEqual(sorted([...await xs(shuffled.shard(2, 0)), ...await xs(shuffled.shard(2, 1))]), range(9));
    const fixed = numbers(9).shuffle('all', { seed: 1, reshuffle: false });
    assert.deepEqual(sorted([...await xs(fixed.take(3), { epoch: 1 }), ...await xs(fixed.skip(3), { epoch: 2 })]), range(9));
  },

  async 'interleave takes turns among files, or among datasets'() {
    const urls = await Promise.all(['a1\na2\na3', '', 'c1', 'd1\nd2'].map((text) => serve(text)));
    assert.deepEqual(await column(textLines(urls).interleave({ cycleLength: 2 }), 'line'), ['a1', 'a2', 'c1', 'a3', 'd1', 'd2']);
    assert.sameMembers(await column(textLines(urls, { shuffleFiles: true }).interleave(), 'line'), ['a1', 'a2', 'a3', 'c1', 'd1', 'd2']);
    assert.deepEqual(await xs(numbers(3).interleave(numbers(4, 10), { blockLength: 2 })), [0, 1, 10, 11, 2, 12, 13]);
    await fails(() => numbers(3).interleave(), { message: /files of one reader/ });
  },

  async 'concat matches fields by name, and its errors name the right file'() {
    const joined = fromArrays({ a: [1], b: [[2]] }).concat(fromArrays({ b: [[4, 5]], a: [3] }));
    assert.deepEqual(await rows(joined), [{ a: 1, b: [2] }, { a: 3, b: [4, 5] }]);
    await fails(() => numbers(1).concat(fromArrays({ x: [1] })), { field: 'x', message: /int32 and another float32/ });
    await fails(() => numbers(1).concat(fromArrays({ y: [1] })), { field: 'y' });
    const texts = textLines(new File(['1'], 'a')).concat(textLines(new File(['2\nx'], 'b')));
    await fails(rows(texts.map(({ line }) => ({ x: line.toNumber() }))), { source: 'b', line: 2 });
  },

  async 'mix draws by weight, and loses no row'() {
    const endless = mix([numbers(5000).repeat(), numbers(5000, 5000).repeat()], { weights: [1, 3], seed: 1 });
    assert.closeTo((await xs(endless.take(20_000))).filter((x) => x < 5000).length, 5000, 250);
    const all = await xs(mix([numbers(10), numbers(90, 10)]));
    assert.deepEqual([all.filter((x) => x < 10), all.filter((x) => x >= 10)].flat(), range(100));
    assert.isBelow((await xs(mix([numbers(10), numbers(90, 10)], { shortest: true, seed: 1 }))).length, 50);
    await fails(() => mix([numbers(1)], { weights: [-1] }), { message: /not negative/ });
  },

  async 'bucketByLength keeps each batch within a token budget, and pads little'() {
    const lengths = range(2000).map((i) => 1 + i * 7919 % 200), batches = await lists(...lengths).bucketByLength('ids', { maxTokens: 1000 }).toArray();
    const sizes = batches.map(({ ids }) => ids.data.length), ids = batches.flatMap((batch) => [...batch.ids.data]).filter(Boolean);
    assert.isAtMost(Math.max(...sizes), 1000);
    assert.deepEqual(sorted(ids), lengths.flatMap((length, i) => range(length).fill(i + 1)));
    assert.isAbove(ids.length / sizes.reduce((a, b) => a + b), 0.9);
    await fails(rows(lists(3, 11).bucketByLength('ids', { maxTokens: 10 })), { record: 1, message: /length 11 is past maxTokens/ });
    await fails(() => numbers(1).bucketByLength('x', { batchSize: 2 }), { message: /must be a list/ });
  },

  async 'pack lays sequences end to end, whole or split'() {
    assert.deepEqual(await rows(lists(2, 0, 1, 3, 1).pack(4, { padValues: { ids: 9 } })), [
      { ids: [1, 1, 3, 9], segmentIds: [1, 1, 2, 0], positions: [0, 1, 0, 0] },
      { ids: [4, 4, 4, 5], segmentIds: [1, 1, 1, 2], positions: [0, 1, 2, 0] },
    ]);
    assert.deepEqual(await rows(lists(2, 5).pack(3, { split: true })), [
      { ids: [1, 1, 2], segmentIds: [1, 1, 2], positions: [0, 1, 0] },
      { ids: [2, 2, 2], segmentIds: [1, 1, 1], positions: [0, 1, 2] },
      { ids: [2, 0, 0], segmentIds: [1, 0, 0], positions: [0, 0, 0] },
    ]);
    await fails(rows(lists(2, 5).pack(3)), { record: 1, message: /split: true/ });
    await fails(rows(lists(2).map(({ ids }) => ({ ids, more: ids.append(1) })).pack(9)), { field: 'more' });
    await fails(() => numbers(1).pack(3), { field: 'x', message: /must be a list/ });
  },
};
