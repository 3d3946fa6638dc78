import { fromArrays, fromIterable, textLines, zip } from '../../../dist/index.js';
import {
  assert, collect, column, compress, eventually, fails, range, rows, serve, sleep, streamOf, traffic, untilError, utf8,
} from '../../support/page.mjs';

const lines = (source, options) => column(textLines(source, options), 'line');
const TEXT = 'one\n\nzwölf 語 😀\n', LINES = ['one', '', 'zwölf 語 😀'];

/** 1 MB of numbered lines. 24 times that is more than a pipeline reads ahead. */
const numbered = (mark = 'x') => range(1000).map((line) => `${`${line} `.padEnd(999, mark)}\n`).join('');

async function readWithPause(url, duringPause) {
  const iterator = textLines(url).batch(1000).iterate(), first = await iterator.next();
  await duringPause();
  return [first.value, ...await collect(iterator)].flatMap((batch) => batch.line.data);
}

export default {
  async 'every kind of source gives the same lines'() {
    const handle = await (await navigator.storage.getDirectory()).getFileHandle('lines.txt', { create: true });
    await new Blob([TEXT]).stream().pipeTo(await handle.createWritable());
    const url = await serve(TEXT), padded = utf8(`??${TEXT}??`);
    const sources = [
      url, new URL(url, location), `data:,${encodeURIComponent(TEXT)}`, URL.createObjectURL(new Blob([TEXT])), new Blob([TEXT]), new File([TEXT], 'a.txt'),
      handle, utf8(TEXT), utf8(TEXT).buffer, padded.subarray(2, -2), new Blob([TEXT]).stream(), streamOf(utf8(TEXT), () => 1),
      await compress(TEXT), await serve(await compress(TEXT)), `${url}?gzip=1`,
    ];
    for (const source of sources) assert.deepEqual(await lines(source), LINES, String(source));
    assert.deepEqual(await lines([url, utf8(''), new Blob(['no end']), utf8(TEXT)]), [...LINES, 'no end', ...LINES]);
    assert.deepEqual(await lines(await compress(TEXT, 'deflate'), { compression: 'zlib' }), LINES);
  },

  async 'a range in a URL names its shards, in order'() {
    await Promise.all(range(12).map((shard) => serve(`${shard}`, `part-${String(shard).padStart(3, '0')}.txt`)));
    assert.deepEqual(await lines('/files/part-{000..011}.txt'), range(12).map(String));
    assert.deepEqual(await lines(new URL('/files/part-{009..010}.txt', location)), ['9', '10']);
    const { elements, error } = await untilError(textLines('/files/part-{010..013}.txt'));
    assert.lengthOf(elements, 2);
    assert.include(error, { code: 'NOT_FOUND', source: '/files/part-012.txt' });
  },

  async 'a BOM is dropped from each file, and any line end will do'() {
    assert.deepEqual(await lines([utf8('\ufeffa\r\nb\rc\n\ufeffd'), utf8('\ufeffe')]), ['a', 'b', 'c', '\ufeffd', 'e']);
  },

  async 'other encodings need the option, and bad bytes name their line'() {
    const latin = Uint8Array.of(...utf8('ok\nok\ncaf'), 0xe9, 10), { elements, error } = await untilError(textLines(new File([latin], 'menu.txt')));
    assert.lengthOf(elements, 2);
    assert.include(error, { code: 'INVALID_ARGUMENT', source: 'menu.txt', line: 3 });
    assert.match(error.message, /^menu.txt, line 3: .*0xe9.*`encoding`/);
    assert.deepEqual(await lines(await compress(latin), { encoding: 'latin1' }), ['ok', 'ok', 'café']);
    const utf16 = new Uint8Array(Uint16Array.from(`\ufeff${TEXT}`.split(''), (unit) => unit.charCodeAt(0)).buffer);
    assert.deepEqual(await lines(streamOf(utf16, () => 3), { encoding: 'utf-16le' }), LINES);
    await fails(lines(utf16.subarray(0, -1), { encoding: 'utf-16le' }), { code: 'INVALID_ARGUMENT', line: 3 });
    await fails(() => textLines(utf16, { encoding: 'klingon' }), { code: 'INVALID_ARGUMENT', message: /klingon/ });
  },

  async 'failed requests name the file and keep its secrets'({ closedOrigin }) {
    const error = await fails(lines('/files/absent.txt?key=hunter2'), { code: 'NOT_FOUND', source: '/files/absent.txt', message: /404/ });
    assert.notInclude(error.message, 'hunter2');
    await fails(lines(`${closedOrigin}/a.txt`), { code: 'UNAVAILABLE', source: `${closedOrigin}/a.txt`, message: /refused/ });
    const guarded = `${await serve(TEXT)}?token=t0k`;
    await fails(lines(guarded), { code: 'UNAUTHENTICATED' });
    assert.deepEqual(await lines(guarded, { fetch: { headers: new Headers({ authorization: 'Bearer t0k' }) } }), LINES);
  },

  async 'what is cut short is DATA_LOSS, not the end'() {
    await fails(lines(`${await serve(TEXT.repeat(100))}?breakAt=500`, { fetch: { retries: 1 } }), { code: 'DATA_LOSS', message: /broke off/ });
    await fails(lines((await compress(TEXT)).subarray(0, -3)), { code: 'DATA_LOSS', message: /truncated/ });
    const boom = new Error('boom');
    assert.strictEqual((await untilError(textLines(new ReadableStream({ pull: (controller) => controller.error(boom) })))).error, boom);
  },

  async 'a paused reader frees its connection and then goes on, whatever the server supports'() {
    const text = numbered(), url = await serve(text);
    for (const query of ['', 'validators=0', 'ranges=0', 'gzip=1']) {
      const got = await readWithPause(`${url}?times=24&${query}`, async () => {
        await sleep(400);
        await eventually(async () => (await traffic(url)).open === 0, 'the connection is free');
      });
      assert.isTrue(`${got.join('\n')}\n` === text.repeat(24), query);
    }
  },

  async 'a file that changes during a pause is an error'() {
    for (const query of ['', 'validators=0']) {
      const url = await serve(numbered(), 'changing.txt');
      const change = () => sleep(600).then(() => serve(numbered('y'), 'changing.txt'));
      await fails(readWithPause(`${url}?times=24&${query}`, change), { code: 'DATA_LOSS', message: /changed/ });
    }
  },

  async 'what can be read only once does not look empty the second time'() {
    function* one() { yield { x: 1 }; }
    for (const dataset of [textLines(new Blob(['a']).stream()), fromIterable(one())]) {
      assert.lengthOf(await collect(dataset), 1);
      await fails(collect(dataset), { code: 'FAILED_PRECONDITION', message: /already read/ });
    }
    assert.lengthOf(await collect(fromIterable(one).repeat(3)), 3);
  },

  async 'unequal lengths give both, and the first line without a partner'() {
    const pair = (options) => zip(textLines(utf8('a\nb\n'), { field: 'en' }), textLines(new File(['x\n'.repeat(300_000)], 'long.txt'), { field: 'vi' }), options);
    const { elements, error } = await untilError(pair({}));
    assert.lengthOf(elements, 2);
    assert.include(error, { code: 'INVALID_ARGUMENT', source: 'long.txt', line: 3 });
    assert.match(error.message, /"en" has 2 rows but "vi" has 300000\b/);
    assert.lengthOf(await collect(pair({ shortest: true })), 2);
  },

  async 'a zip with an endless or silent part fails too, and does not hang'() {
    async function* silent() {
      yield* [{ b: 1 }, { b: 2 }];
      await new Promise(() => {});
    }
    const longer = [fromArrays({ b: [1] }).repeat(), fromIterable(silent)];
    await Promise.all(longer.map((part) => fails(collect(zip(fromArrays({ a: [1] }), part)), { code: 'INVALID_ARGUMENT', message: /has at least/ })));
  },

  async 'fromArrays takes arrays, typed arrays and tensors of each kind'() {
    const dataset = fromArrays({
      number: [0.5, 2],
      id: BigInt64Array.of(2n ** 60n, -1n),
      flag: [true, false],
      word: ['\ufeff😀', '\ud83d'],
      list: [[], [1, 2]],
      image: { dtype: 'uint8', shape: [2, 1, 2], data: Uint8Array.of(1, 2, 3, 4) },
      flat: Int16Array.of(1, 2, 3, 4),
      blob: [Uint8Array.of(255), 'é'],
      ragged: { dtype: 'int32', data: Int32Array.of(1, 2, 3), rowSplits: [[0, 2, 3], [0, 1, 1, 3]] },
    }, { fields: { flat: { dtype: 'int16', shape: [2] }, blob: 'bytes' } });
    assert.deepEqual(await rows(dataset), [
      { number: 0.5, id: 2n ** 60n, flag: 1, word: '\ufeff😀', list: [], image: [[1, 2]], flat: [1, 2], blob: Uint8Array.of(255), ragged: [[1], []] },
      { number: 2, id: -1n, flag: 0, word: '\ufffd', list: [1, 2], image: [[3, 4]], flat: [3, 4], blob: utf8('é'), ragged: [[2, 3]] },
    ]);
    const sparse = { kind: 'sparse', dtype: 'float32', indices: Int32Array.of(0, 1, 2, 0, 2, 3), values: Float32Array.of(7, 8, 9), shape: [3, 4] };
    assert.deepEqual(await collect(fromArrays({ sparse }).batch(3)), [{ sparse }]);
    const many = range(200_000);
    assert.deepEqual((await column(fromArrays({ x: Int32Array.from(many) }).batch(7000), 'x')).flat(), many);
  },

  async 'bad values name their record and field, after the good ones'() {
    await fails(() => fromArrays({ a: [1, 2], b: [1] }), { code: 'INVALID_ARGUMENT', field: 'b', message: /2 rows.*found 1/ });
    await fails(() => fromArrays({ a: Uint32Array.of(1) }), { code: 'INVALID_ARGUMENT', field: 'a' });
    await fails(collect(fromArrays({ id: [1, 2 ** 24 + 1] })), { field: 'id', record: 1, message: /would round/ });
    const values = range(100).map((x) => (x === 70 ? 1.5 : x)), fields = { x: 'int32' };
    for (const dataset of [fromArrays({ x: values }, { fields }), fromIterable(values.map((x) => ({ x })), { fields })]) {
      const { elements, error } = await untilError(dataset);
      assert.lengthOf(elements, 70);
      assert.include(error, { code: 'INVALID_ARGUMENT', record: 70, field: 'x' });
    }
    await fails(collect(fromIterable([{ x: [1] }, { x: 1 }])), { record: 1, field: 'x', message: /expected shape \[null\], found \[\]/ });
    await fails(collect(fromIterable([{ x: 1 }, { y: 1 }])), { record: 1, message: /expected the fields x, found y/ });
  },

  async 'an element of another shape is found among many alike, even if it is as long'() {
    const good = { dtype: 'int32', shape: [2, 3], data: Int32Array.from(range(6)) }, fields = { x: { dtype: 'int32', shape: [2, 3] } };
    for (const odd of [{ ...good, shape: [3, 2] }, { ...good, shape: [1, 3], data: new Int32Array(3) }]) {
      const { elements, error } = await untilError(fromIterable(range(100).map((row) => ({ x: row === 70 ? odd : good })), { fields }));
      assert.deepEqual(elements.map(({ x }) => x.data), range(70).map(() => good.data));
      assert.include(error, { code: 'INVALID_ARGUMENT', record: 70, field: 'x' });
    }
  },

  async 'a stream of short and long pieces gives every line, at once if it is live, and then its error'() {
    const pieces = range(5000).map((line) => `${line}`.padEnd(line % 1000 === 500 ? 40_000 : 99, 'x')), broken = new Error('broken');
    let controller;
    const iterator = textLines(new ReadableStream({ start: (given) => { controller = given; } })).iterate();
    for (const piece of pieces) controller.enqueue(utf8(`${piece}\n`));
    for (const piece of pieces) assert.equal((await iterator.next()).value.line.data[0], piece);
    controller.enqueue(utf8('last\n'));
    assert.deepEqual((await iterator.next()).value.line.data, ['last']);
    await iterator.return();

    const left = [...pieces], pull = (given) => (left.length > 0 ? given.enqueue(utf8(`${left.shift()}\n`)) : given.error(broken));
    const { elements, error } = await untilError(textLines(new ReadableStream({ pull }, { highWaterMark: 0 })));
    assert.deepEqual(elements.map(({ line }) => line.data[0]), pieces);
    assert.equal(error, broken);
  },

  async 'a large Blob of many parts gives every line'() {
    const parts = numbered().repeat(3).split(/(?<=\n)/);
    assert.equal(`${(await column(textLines(new Blob(parts)).batch(1000), 'line')).flat().join('\n')}\n`, parts.join(''));
  },

  async 'fromIterable passes on a live element at once, copies it, and rethrows the error itself'() {
    const boom = new Error('boom'), reused = new Float32Array(1), { promise: resumed, resolve: resume } = Promise.withResolvers();
    const iterator = fromIterable(async function* () {
      for (reused[0] = 1; reused[0] < 4; reused[0]++) yield { x: reused };
      await resumed;
      throw boom;
    }).map(({ x }) => ({ y: x.cast('int32') })).iterate();
    const firsts = await Promise.all(range(3).map(() => iterator.next()));
    assert.deepEqual(firsts.map(({ value }) => value.y.data[0]), [1, 2, 3]);
    resume();
    assert.strictEqual((await untilError(iterator)).error, boom);
  },
};
