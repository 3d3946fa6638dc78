import { constant, fromArrays, fromIterable, LookupTable, textLines, where, zip } from '../../../dist/index.js';
import { assert, collect, column, fails, range, rows, untilError, utf8 } from '../../support/page.mjs';

const numbers = (count, name = 'x') => fromArrays({ [name]: Int32Array.from(range(count)) });
const words = (text) => textLines(utf8(text)).map(({ line }) => ({ words: line.split() }));
const INVALID = { code: 'INVALID_ARGUMENT' };

export default {
  async 'filter, take and repeat'() {
    assert.deepEqual(await column(numbers(10).filter(({ x }) => x.ge(7).or(x.eq(1)).and(x.ne(8))).repeat().take(7), 'x'), [1, 7, 9, 1, 7, 9, 1]);
    assert.deepEqual(await column(numbers(3).batch(2).repeat(2), 'x'), [[0, 1], [2], [0, 1], [2]]);
    assert.deepEqual(await collect(numbers(3).take(0).repeat()), []);
  },

  async 'each pass of a repeat is a new permutation, and one seed shuffles zipped parts alike'() {
    const [first, second] = await column(numbers(50).shuffle(50).repeat(2).batch(50), 'x');
    assert.sameMembers(first, range(50));
    assert.sameMembers(second, range(50));
    assert.notDeepEqual(first, second);
    for (const { a, b } of await rows(zip(numbers(50, 'a').shuffle(9, { seed: 4 }), numbers(50, 'b').shuffle(9, { seed: 4 })))) assert.equal(a, b);
    assert.notDeepEqual(await column(numbers(50).shuffle(50), 'x'), await column(numbers(50).shuffle(50), 'x'));
  },

  async 'padded and ragged batches, of strings and of nested lists'() {
    const text = words('a b\n\nc\n');
    assert.deepEqual(await column(text.paddedBatch(2, { padValues: { words: '-' } }), 'words'), [[['a', 'b'], ['-', '-']], [['c']]]);
    assert.deepEqual(await collect(text.raggedBatch(3)), [{ words: { kind: 'ragged', dtype: 'string', data: ['a', 'b', 'c'], rowSplits: [Int32Array.of(0, 2, 2, 3)] } }]);
    const deep = fromIterable([{ x: [[1], [2, 3]] }, { x: [[]] }], { fields: { x: { dtype: 'int8', kind: 'ragged' } } });
    assert.deepEqual(await column(deep.paddedBatch(2), 'x'), [[[[1, 0], [2, 3]], [[0, 0], [0, 0]]]]);
    assert.deepEqual(await column(deep.raggedBatch(2), 'x'), [[[[1], [2, 3]], [[]]]]);
    assert.deepEqual(await column(text.paddedBatch(2).map((row) => ({ words: row.words.append('!') })).paddedBatch(2), 'words'),
      [[[['a', 'b', '!'], ['', '', '!']], [['c', '!', ''], ['', '', '']]]]);
    await fails(() => deep.batch(2), { ...INVALID, field: 'x', message: /paddedBatch/ });
    await fails(collect(text.batch(2)), { ...INVALID, field: 'words', line: 2, message: /\[2\] and \[0\].*paddedBatch/ });
    await fails(collect(text.paddedBatch(2, { padShapes: { words: [1] } })), { code: 'DATA_LOSS', field: 'words', line: 1 });
    await fails(collect(text.paddedBatch(2, { padShapes: { words: [2 ** 30] } })), { code: 'RESOURCE_EXHAUSTED' });
  },

  async 'comparisons, casts and where'() {
    const data = fromArrays({ x: [-1.9, NaN, 300], list: [[1, 5], [], [7]], word: ['a', 'é', 'b'] });
    assert.deepEqual(await rows(data.map(({ x, list, word }) => ({
      low: x.lt(0), nan: x.ne(x), above: list.gt(x), early: word.le('b').not(), small: where(x.lt(100), x.cast('int8'), -7),
      clipped: where(list.gt(4), 4, list), one: constant(1, 'int64'),
    }))), [
      { low: 1, nan: 0, above: [1, 1], early: 0, small: -1, clipped: [1, 4], one: 1n },
      { low: 0, nan: 1, above: [], early: 1, small: -7, clipped: [], one: 1n },
      { low: 0, nan: 0, above: [0], early: 0, small: -7, clipped: [4], one: 1n },
    ]);
    await fails(collect(data.map(({ x }) => ({ y: x.cast('int8') }))), { ...INVALID, record: 1, field: 'y', message: /cast: NaN does not fit in int8/ });
  },

  async 'the first bad record is the one reported, through zip, filter and shuffle, on any workers'() {
    const sizes = (bad) => new File([range(60_000).map((line) => (line === bad ? 'w '.repeat(200) : 'a few words here')).join('\n')], `bad-${bad}.txt`);
    const both = zip(textLines(sizes(50_000), { field: 'a' }), textLines(sizes(49_990), { field: 'b' })).filter(({ a }) => a.ne(''));
    const narrow = ({ a, b }) => ({ a: a.split().size().cast('int8'), b: b.split().size().cast('int8') });
    for (const workers of [1, 3]) {
      const { elements, error } = await untilError(both.map(narrow).batch(10).iterate({ workers }));
      assert.lengthOf(elements, 4999);
      assert.include(error, { source: 'bad-49990.txt', line: 49_991, field: 'b' });
    }
    await fails(collect(both.shuffle(1000).map(({ a }) => ({ a: a.split().size().cast('int8') })).batch(1000)), { source: 'bad-50000.txt', line: 50_001 });
    assert.lengthOf(await collect(both.map(narrow).take(49_990).batch(49_990)), 1);
  },

  async 'a plan is checked where it is written, naming the field and the operation'() {
    await fails(() => numbers(1).map(({ x }) => ({ parts: x.split() })), { ...INVALID, field: 'parts', message: /split: expected strings, found int32/ });
    await fails(() => numbers(1).map((row) => ({ y: row.z })), { ...INVALID, field: 'z', message: /the fields are x/ });
    await fails(() => numbers(1).filter(({ x }) => x), { ...INVALID, message: /filter: expected one bool/ });
    await fails(() => numbers(1).filter(({ x }) => x.lt(0.5)), { ...INVALID, message: /lt: expected a value of dtype int32, found 0.5/ });
    await fails(() => numbers(1).paddedBatch(2, { padValues: { y: 0 } }), { ...INVALID, field: 'y', message: /paddedBatch/ });
    await fails(() => zip(numbers(1), numbers(1)), { ...INVALID, field: 'x', message: /zip/ });
    await fails(() => numbers(1).shuffle(5, { sead: 1 }), { ...INVALID, message: /no option "sead"/ });
    await fails(() => numbers(1).batch(1.5), { ...INVALID, message: /batch: the size/ });
  },

  async 'plain JavaScript on an expression never passes silently'() {
    const data = fromArrays({ a: [true], b: [true], x: [1] });
    const mistakes = [
      (row) => ({ y: row.x + 1 }), (row) => ({ y: `${row.x}` }), (row) => ({ y: row.x > 1 }), (row) => ({ y: row.x === 1 }), (row) => ({ y: !row.a }),
      (row) => ({ y: row.a && row.b }), (row) => ({ y: row.x.gt(0) || row.b }), (row) => ({ y: row.a ? row.x : row.x }),
      (row) => ({ ...row, y: row.a ? row.x : row.b }), (row) => ({ y: row.a && row.b, ...row }), () => ({ y: 1 }),
      (row) => ({ y: row.a || row.b }), (row) => ({ y: where((row.x.gt(Math.abs(-1))) || row.a, 1, 2) }),
    ];
    for (const mistake of mistakes) await fails(() => data.map(mistake), { ...INVALID, message: /where.*mapJs/ });
    await fails(() => data.filter((row) => row.x.gt(0) && row.a), { ...INVALID, message: /and/ });
    for (const mistake of [(row) => row.x, async (row) => row, () => {}]) await fails(() => data.map(mistake), { ...INVALID, message: /object of expressions/ });
    const settings = { x: 0 };
    assert.lengthOf(await collect(data.filter((row) => row.x.gt(settings.x || 0.5))), 1);
    assert.deepEqual(await rows(data.map(({ a: _, ...rest }) => ({ ...rest, ['__proto__']: rest.x }))), [{ b: 1, x: 1, ['__proto__']: 1 }]);
  },

  async 'tables look up words and lists, and refuse what would mislead'() {
    const long = 'a word that is longer than an inline key', table = LookupTable.fromArray(['<s>', 'é', long, Uint8Array.of(255)], { defaultValue: 9 });
    assert.deepEqual([table.size, table.lookup('é'), table.lookup('no'), table.id(long), table.id(Uint8Array.of(255))], [4, 1, 9, 2, 3]);
    assert.deepEqual(table.lookup([long, '', 'é']), Int32Array.of(2, 9, 1));
    await fails(() => table.id('</s>'), { code: 'NOT_FOUND', message: /"<\/s>" is not in the table/ });
    const marked = words('é').map((row) => ({ words: row.words.append('</s>') })).shuffle(2);
    await fails(() => marked.map((row) => ({ ids: row.words.lookup(table) })), { field: 'ids', message: /lookup: "<\/s>"/ });
    await fails(LookupTable.fromFile(new File(['a\nb\na\n'], 'v.txt')), { code: 'FAILED_PRECONDITION', source: 'v.txt', line: 3, message: /"a".*ids 0 and 2/ });
    await fails(LookupTable.fromFile(utf8('a\n\nb')), { ...INVALID, line: 2 });
    await fails(LookupTable.fromFile('/files/no-vocabulary'), { code: 'NOT_FOUND', source: '/files/no-vocabulary' });
    assert.deepEqual((await LookupTable.fromFile(utf8('\ufeffa \r\n \r\nb\r\n\r\n'))).lookup(['a', ' ', 'b', '']), Int32Array.of(0, 1, 2, -1));
  },
};
