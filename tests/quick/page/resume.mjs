import {
  csv, FIFOQueue, files, fixedLengthRecords, fromArrays, fromIterable, fromQueue, idx, jsonLines, libsvm, LookupTable, mix, npy, npz, random, rejectionSample,
  textLines, tfExamples, tfRecords, zip,
} from '../../../dist/index.js';
import { example, idxFile, npyFile, tfRecordFile, zipFile } from '../../support/fixtures.mjs';
import { assert, column, compress, fails, plain, range, serve, sleep, streamOf, traffic, utf8 } from '../../support/page.mjs';
import { checkResume } from '../../support/resume.mjs';

const linesOf = (count, line = (i) => i) => range(count).map((i) => `${line(i)}\n`).join('');
const WORDS = utf8(linesOf(14, (i) => 'a b c d e'.slice(0, 1 + 2 * (i * 7 % 5))));
const words = () => textLines(WORDS).map((row) => ({ ids: row.line.split().lookup(LookupTable.fromArray(['a', 'b', 'c'])) }));
const numbers = (first = 0) => fromArrays({ x: Int32Array.from(range(9), (i) => first + i) });

async function stateAfter(dataset, elements, options) {
  const iterator = dataset.iterate(options);
  for (let taken = 0; taken < elements; taken++) await iterator.next();
  await iterator.close();
  return iterator.state();
}

export default {
  async 'every reader resumes at every row'() {
    const urls = await Promise.all([linesOf(3), '', linesOf(2)].map((text) => serve(text))), gzip = await compress(linesOf(5));
    const records = tfRecordFile(range(4).map((i) => example({ x: [BigInt(i)] }))), matrix = npyFile('<i4', [4, 1], Int32Array.from(range(4)));
    const archive = await zipFile({ 'a.npy': matrix, 'b.npy': matrix }, { deflate: true });
    for (const build of [
      () => textLines(urls, { shuffleFiles: true }),
      () => textLines(new Blob([gzip])),
      () => textLines(Uint8Array.of(0xe9, 10, 0xe8, 10, 0xe7), { encoding: 'latin1' }),
      () => csv(new File(['a;b\n1;"x\ny"\n2;z\n3;w\n'], 'a.csv')),
      () => jsonLines(utf8('{"a":1}\n{"a":"x"}\n{"a":2}\n{"a":3}'), { columns: { a: 'int32' }, onError: 'skip', onSkip() {} }),
      () => libsvm(utf8(linesOf(4, (i) => `${i} 1:${i}`))),
      () => tfRecords(records),
      () => tfExamples(records, { features: { x: 'int64' } }),
      () => fixedLengthRecords(utf8('haabbccf'), { recordBytes: 2, headerBytes: 1, footerBytes: 1 }),
      () => npy(matrix),
      () => npz(archive),
      () => idx(idxFile(8, [3], [1, 2, 3])),
      () => files(urls),
      () => fromIterable(function* () { for (const x of range(4)) yield { x }; }),
    ]) await checkResume(build);
  },

  async 'every stage resumes at every element, with its random draws'() {
    const urls = await Promise.all(range(4).map((i) => serve(linesOf(3, (row) => `${i}-${row}`))));
    for (const build of [
      () => numbers().shuffle(4).map((row) => ({ ...row, noise: random.normal() })).batch(2).repeat(2),
      () => numbers().shuffle('all').filter(() => random.uniform().lt(2)).take(5),
      () => numbers().skip(1).shard(2, 1).withKeys(),
      () => numbers().split([0.7, 0.3])[0].cache().batch(2).unbatch(),
      () => zip(numbers(), numbers(9).map(({ x }) => ({ y: x }))).mapJs(({ x, y }) => ({ x: y, y: x })).batch(2),
      () => mix([numbers(), numbers(9)]).concat(numbers(18)).interleave(numbers(27), { blockLength: 2 }).batch(7),
      () => textLines(urls, { shuffleFiles: true }).interleave({ cycleLength: 3 }).batch(2),
      () => fromArrays({ path: urls.map((url) => url.slice('/files/'.length)) }).readFile('path', { base: '/files' }),
      () => words().bucketByLength('ids', { boundaries: [2, 4], batchSize: 3 }),
      () => words().pack(7, { split: true }),
      () => rejectionSample(numbers().repeat(4), () => 0.9).batch(3),
    ]) await checkResume(build);
  },

  async 'large batches, which are put together last, come whole and resume'() {
    const wide = (options) => words().map(({ ids }) => ({ ids, hot: ids.size().oneHot(66_000), size: ids.size(), text: ids.size().toWords(LookupTable.fromArray(['a', 'b'])) }))
      .map((row) => ({ ...row, hot: row.hot.mul(row.size.cast('float32')) })).paddedBatch(4, options);
    const whole = await checkResume(wide);
    assert.deepEqual(whole.map(({ size }) => size.length), [4, 4, 4, 2]);
    assert.deepEqual(whole, (await wide().take(9).toArray()).map(plain));
    assert.lengthOf(await wide({ dropRemainder: true }).toArray(), 3);
  },

  async 'the epochs after a resumed one are those of the unbroken run'() {
    const build = () => numbers().shuffle(9), [first, second] = [build(), build()];
    await column(first, 'x');
    const resumeFrom = await stateAfter(first, 4);
    assert.deepInclude(resumeFrom, { epoch: 1, taken: 4 });
    assert.lengthOf(await second.toArray({ resumeFrom }), 5);
    assert.deepEqual(await column(second, 'x'), await column(first, 'x'));
  },

  async 'resuming late in a file reads only its end, and errors still name the right line'() {
    const text = `a,b\n${linesOf(200_000, (i) => `${i},${'x'.repeat(90)}`)}oops,x\n`, url = await serve(text);
    const build = () => csv(url, { columns: { a: 'int32' } }).shuffle(100, { seed: 1 }).batch(1000);
    const iterator = build().iterate();
    for (let taken = 0; taken < 190; taken++) await iterator.next();
    const resumeFrom = iterator.state(), expected = plain((await iterator.next()).value);
    assert.isBelow(JSON.stringify(resumeFrom).length, 1000);
    await fails(Array.fromAsync(iterator), { line: 200_002 });
    const { sent } = await traffic(url), resumed = build().iterate({ resumeFrom });
    assert.deepEqual(plain((await resumed.next()).value), expected);
    await fails(Array.fromAsync(resumed), { line: 200_002, field: 'a' });
    assert.isBelow((await traffic(url)).sent - sent, text.length / 8);
  },

  async 'a state from another pipeline or from changed data is refused'() {
    const url = await serve(linesOf(50)), lookUp = (...vocabulary) => textLines(url).map(({ line }) => ({ id: line.lookup(LookupTable.fromArray(vocabulary)) }));
    const resumeFrom = await stateAfter(lookUp('1').batch(2), 3), refused = (dataset, message) => fails(dataset.toArray({ resumeFrom }), { code: 'FAILED_PRECONDITION', message });
    assert.lengthOf(await lookUp('1').batch(2).prefetch(9).toArray({ resumeFrom }), 22);
    await refused(lookUp('1').batch(3), /step 3, batch differs/);
    await refused(lookUp('2').batch(2), /step 2, map differs/);
    await refused(lookUp('1').shuffle(5).batch(2), /has shuffle where that had batch/);
    await refused(lookUp('1'), /has nothing where that had batch/);
    await serve(linesOf(50).replace('7', '8'), url.slice('/files/'.length));
    await refused(lookUp('1').batch(2), /data has changed/);
    for (const build of [(text) => textLines(utf8(text)), (text) => textLines(new Blob([text])), (text) => fromArrays({ text: [...text] })]) {
      await fails(build('a\nc\n').toArray({ resumeFrom: await stateAfter(build('a\nb\n'), 1) }), { code: 'FAILED_PRECONDITION' });
    }
  },

  async 'a state holds the files as its own pass saw them, through a cache too'() {
    const url = await serve(linesOf(9)), lines = textLines(url), cached = lines.cache(), open = lines.iterate();
    await Promise.all([open.next(), cached.toArray()]);
    await serve(linesOf(9, (i) => 9 - i), url.slice('/files/'.length));
    await lines.toArray();
    await fails(lines.toArray({ resumeFrom: open.state() }), { message: /data has changed/ });
    await fails(textLines(url).cache().toArray({ resumeFrom: await stateAfter(cached, 1) }), { message: /data has changed/ });
    await open.close();
  },

  async 'resuming over an iterable that has become shorter fails'() {
    const build = (count) => fromIterable(async function* () { for (const x of range(count)) yield x % 20 ? { x } : await sleep(5).then(() => ({ x })); }, { fields: { x: 'int32' } }).shuffle(10);
    await fails(build(55).toArray({ resumeFrom: await stateAfter(build(100), 70) }), { code: 'FAILED_PRECONDITION', message: /ends before/ });
  },

  async 'a state saved from onProgress, or from another object URL, resumes'() {
    const build = () => textLines(URL.createObjectURL(new Blob([linesOf(6)]))).withKeys().map(({ line }) => ({ line })), taken = [], saved = [];
    const iterator = build().iterate({ onProgress: () => saved.push([iterator.state(), taken.length]) });
    for await (const element of iterator) taken.push(plain(element));
    assert.isAbove(saved.length, 4);
    for (const [resumeFrom, count] of saved) assert.deepEqual((await build().toArray({ resumeFrom })).map(plain), taken.slice(count));
  },

  async 'what is not a whole state is refused'() {
    const state = await stateAfter(numbers(), 2), resume = (resumeFrom, more) => () => numbers().iterate({ resumeFrom, ...more });
    await fails(resume({ ...state, taken: 3 }), { code: 'DATA_LOSS' });
    await fails(resume(JSON.stringify(state).slice(0, -1)), { code: 'DATA_LOSS' });
    await fails(resume({ ...state, version: 2 }), { code: 'UNIMPLEMENTED' });
    await fails(resume({}), { code: 'INVALID_ARGUMENT' });
    await fails(resume(state, { epoch: 1 }), { message: /saved in epoch 0/ });
    assert.lengthOf(await numbers().toArray({ resumeFrom: localStorage.getItem('nothing saved') }), 9);
  },

  async 'a source that cannot be read again has no state'() {
    const queue = new FIFOQueue({ capacity: 1, fields: { x: 'int32' } });
    for (const dataset of [textLines(streamOf(WORDS, () => 9)), fromQueue(queue), fromIterable([{ x: 1 }].values(), { fields: { x: 'int32' } })]) {
      await fails(() => dataset.iterate().state(), { code: 'FAILED_PRECONDITION', message: /cannot be read again/ });
    }
    const url = await serve(linesOf(50));
    await fails(stateAfter(textLines(`${url}?feed=1&cut=8&everyMs=30`), 1), { code: 'FAILED_PRECONDITION', message: /cannot be read again/ });
    const small = () => textLines(`${url}?framing=chunked&validators=0`);
    assert.lengthOf(await small().toArray({ resumeFrom: await stateAfter(small(), 1) }), 49);
  },

  async 'no secret is in a state'() {
    const url = `${await serve(linesOf(5))}?token=hunter2`;
    const state = await stateAfter(textLines(url, { fetch: { headers: { authorization: 'Bearer hunter2' } } }).withKeys(), 1);
    assert.notInclude(JSON.stringify(state) + atob(state.shortcut), 'hunter2');
  },
};
