import { csv, files, fixedLengthRecords, inferColumns, jsonLines, libsvm, readBatchExamples, textLines, tfExamples, tfRecords, zip } from '../../../dist/index.js';
import { damaged, example, join, tfRecordFile, tfRecordHeader, zstdFrame } from '../../support/fixtures.mjs';
import { assert, collect, column, compress, fails, plain, range, rows, serve, streamOf, utf8 } from '../../support/page.mjs';

const file = (content, name = 'data') => new File([content], name);
const json = (text, columns) => rows(jsonLines(file(text), { columns }));
const texts = async (dataset, name) => (await column(dataset, name)).map((bytes) => new TextDecoder().decode(bytes));
const list = (dtype, more) => ({ dtype, shape: [null], ...more });

/** Each reader, with a file of two rows whose field `n` is 1 and 2. */
const READERS = {
  csv: [utf8('n\n1\n2\n'), (source, options) => csv(source, { columns: { n: 'int32' }, ...options })],
  jsonLines: [utf8('{"n":1}\n{"n":2}\n'), (source, options) => jsonLines(source, { columns: { n: 'int32' }, ...options })],
  libsvm: [utf8('1 1:1\n2 1:1\n'), (source, options) => libsvm(source, options).map((row) => ({ n: row.label }))],
  tfExamples: [tfRecordFile([example({ n: [1] }), example({ n: [2] })]), (source, options) => tfExamples(source, { features: { n: 'float32' }, ...options })],
};

export default {
  async 'JSON Lines: paths, lists and escapes'() {
    const text = '\ufeff{"id":1,"user":{"name":"a\\n\\u00e9\\ud83d\\ude00"},"tags":["x","y"],"box":[[1,2],[3,4]],"other":[{}]}\r\n\n'
      + '{"box":[[5,6],[7,8e0]],"tags":[],"user":{"name":"b"},"id":"9007199254740993"}';
    const columns = { id: 'int64', name: { dtype: 'string', from: ['user', 'name'] }, tags: list('string'), box: { dtype: 'int32', shape: [2, 2] } };
    assert.deepEqual(await json(text, columns), [
      { id: 1n, name: 'a\né😀', tags: ['x', 'y'], box: [[1, 2], [3, 4]] },
      { id: 9007199254740993n, name: 'b', tags: [], box: [[5, 6], [7, 8]] },
    ]);
    const turns = '{"turns":[{"text":"hi"},{"text":"yo"}]}';
    assert.deepEqual(await json(turns, { all: list('string', { from: ['turns', 'text'] }) }), [{ all: ['hi', 'yo'] }]);
    assert.deepEqual(await json(turns, { second: { dtype: 'string', from: ['turns', '1', 'text'] } }), [{ second: 'yo' }]);
    assert.deepEqual(await json('{"x":[NaN,Infinity,-Infinity]}', { x: list('float32') }), [{ x: [NaN, Infinity, -Infinity] }]);
  },

  async 'JSON Lines: missing values need a default'() {
    const text = '{"x":1}\n{"x":null}\n{}\n{"x":-99.0}\n';
    await fails(json(text, { x: 'int32' }), { source: 'data', line: 2, field: 'x', message: /`default`/ });
    assert.deepEqual((await json(text, { x: { dtype: 'int32', default: 0, nullValues: ['-99'] } })).map((row) => row.x), [1, 0, 0, 0]);
  },

  async 'JSON Lines: inferred columns read their file'() {
    const text = '{"id":1,"user":{"name":"a"},"xs":[0.5],"n":2}\n{"id":2,"user":{"name":"b"},"xs":[]}\n';
    assert.deepEqual(await json(text, await inferColumns(file(text))), [{ id: 1, 'user.name': 'a', xs: [0.5], n: 2 }, { id: 2, 'user.name': 'b', xs: [], n: NaN }]);
  },

  async 'JSON Lines: a bad line is explained'() {
    const causes = [
      ['[{"x":1}]', /JSON array/], ['{', /indented JSON/], ['{"x":1,}', /not one JSON value/], ['{"x":1}{"x":2}', /not one JSON value/],
      ['// note', /expected a JSON object/], ['{"x":[1]}', /`shape`/], ['{"x":1.5}', /int32/], ['{"x":1,"x":2}', /twice/],
    ];
    for (const [line, message] of causes) await fails(json(`{"x":0}\n\n${line}\n`, { x: 'int32' }), { code: 'INVALID_ARGUMENT', line: 3, message });
    await fails(json('{"x":[1]}', { x: { dtype: 'int32', shape: [2] } }), { field: 'x', message: /list of 2/ });
    await fails(json(`{"y":${'['.repeat(100_000)}`, { x: 'int32' }), { code: 'RESOURCE_EXHAUSTED', line: 1 });
  },

  async 'libsvm keeps ids as written'() {
    const text = '# note\n+1 qid:7 9:0.5  2:-1e1 2:3 # tail\r\n\n-1\tqid:8 \n';
    assert.deepEqual(await rows(libsvm(file(text))), [{ label: 1, ids: [9, 2, 2], values: [0.5, -10, 3] }, { label: -1, ids: [], values: [] }]);
    assert.deepEqual(await column(libsvm(file(text), { qid: true }), 'qid'), [7n, 8n]);
    await fails(rows(libsvm(file(`${text}1 3:x\n`))), { source: 'data', line: 5, field: 'values' });
    await fails(rows(libsvm(file('1 3:1\n'), { qid: true })), { line: 1, field: 'qid' });
  },

  async 'TFRecord checks lengths and checksums'() {
    const bytes = tfRecordFile(['one', '', 'three']), read = (content) => texts(tfRecords(file(content)), 'record');
    assert.deepEqual(await read(bytes), ['one', '', 'three']);
    await fails(read(damaged(bytes, -6)), { code: 'DATA_LOSS', source: 'data', message: /checksum/ });
    await fails(read(bytes.slice(0, -1)), { code: 'DATA_LOSS', message: /truncated/ });
    await fails(read('name,age,score\n1,2,3\n'), { code: 'DATA_LOSS', message: /is this a TFRecord/ });
    await fails(read(tfRecordHeader(2 ** 31)), { code: 'RESOURCE_EXHAUSTED', message: /64 MiB/ });
    assert.lengthOf(await read(tfRecordFile(['x'.repeat(0x8b1f)])), 1, 'a length that looks like gzip');
  },

  async 'tf.Example and SequenceExample'() {
    const bytes = tfRecordFile([example({ id: [-1n], word: ['é'], xs: [0.5, 2], other: [1] }), example({ id: [2n], word: [], xs: [1] })]);
    const features = { id: 'int64', word: { dtype: 'string', default: '?' }, xs: list('float32') };
    assert.deepEqual(await rows(tfExamples(bytes, { features })), [{ id: -1n, word: 'é', xs: [0.5, 2] }, { id: 2n, word: '?', xs: [1] }]);
    const missing = await fails(rows(tfExamples(file(bytes), { features: { word: 'string' } })), { source: 'data', field: 'word' });
    const mistyped = await fails(rows(tfExamples(bytes, { features: { id: 'float32' } })), { field: 'id', message: /int64_list/ });
    assert.equal(missing.record, mistyped.record + 1);
    const sequence = tfRecordFile([example({ id: [1n] }, { steps: [[1n, 2n], [3n]] })]);
    assert.deepEqual(await rows(tfExamples(sequence, { features: { id: 'int32' }, sequences: { steps: { dtype: 'int32', shape: [null, null] } } })), [{ id: 1, steps: [[1, 2], [3]] }]);
  },

  async 'readBatchExamples gives batches with keys'() {
    const source = file(READERS.tfExamples[0], 'train.tfrecord'), options = { features: { n: 'float32' }, batchSize: 3, epochs: 2, shuffle: false };
    const [first, second] = ['train.tfrecord:0', 'train.tfrecord:1'];
    assert.deepEqual(await rows(readBatchExamples(source, options)), [{ n: [1, 2, 1], key: [first, second, first] }, { n: [2], key: [second] }]);
  },

  async 'fixed-length records and whole files'() {
    const read = (text) => texts(fixedLengthRecords(file(text), { recordBytes: 2, headerBytes: 1, footerBytes: 3 }), 'record');
    assert.deepEqual(await read('HaabbEND'), ['aa', 'bb']);
    await fails(read('HaabEND'), { code: 'DATA_LOSS', message: /recordBytes/ });
    const whole = files([file('one', 'a.txt'), file('', 'b.txt')]);
    assert.deepEqual([await column(whole, 'name'), await texts(whole, 'bytes')], [['a.txt', 'b.txt'], ['one', '']]);
  },

  async 'readers take gzip, zlib and zstd, and notice truncation'() {
    for (const [name, [bytes, reader]] of Object.entries(READERS)) {
      const halves = [bytes.slice(0, 3), bytes.slice(3)], gzip = join(...await Promise.all(halves.map((half) => compress(half)))), zstd = join(...halves.map(zstdFrame));
      assert.deepEqual(await column(reader([gzip, zstd, streamOf(gzip, () => 1)]), 'n'), [1, 2, 1, 2, 1, 2], name);
      assert.deepEqual(await column(reader(await compress(bytes, 'deflate'), { compression: 'zlib' }), 'n'), [1, 2], name);
      for (const packed of [gzip, zstd]) await fails(rows(reader(packed.slice(0, -2))), { code: 'DATA_LOSS' });
    }
  },

  async 'an HTML page is named as such'() {
    const pages = ['<!DOCTYPE html>\n<p>Sign in', '\ufeff\n <HTML lang="en">', '<?xml version="1.0"?>\n<!-- a, b -->\n<html>'];
    for (const page of pages) {
      const source = await serve(page), expected = { code: 'INVALID_ARGUMENT', source, message: /HTML page/ };
      for (const reader of [textLines, csv, tfRecords, ...Object.values(READERS).map(([, reader]) => reader)]) await fails(rows(reader(source)), expected);
      await fails(inferColumns(source), expected);
      await fails(rows(textLines(streamOf(utf8(page), () => 1), { onError: 'skip' })), { message: /HTML page/ });
    }
    assert.lengthOf(await rows(textLines(file(pages[0]), { html: true })), 2);
    for (const line of ['<htmlish> text', '<!-- note --> text', '<!-- open', '<']) assert.deepEqual(await column(textLines(file(line)), 'line'), [line]);
  },

  async 'skipped records are counted and reported in order'() {
    const isBad = (i) => i % 997 === 0, ids = range(60_000), skipped = [];
    const text = `n,pad\n${ids.map((i) => `${isBad(i) ? 'x' : i},0123456789`).join('\n')}`;
    const iterator = csv(file(text), { columns: { n: 'int32' }, onError: 'skip', onSkip: (error) => skipped.push(error) }).batch(5000).iterate();
    assert.deepEqual((await collect(iterator)).flatMap((batch) => [...batch.n.data]), ids.filter((i) => !isBad(i)));
    assert.equal(iterator.stats().skipped, ids.filter(isBad).length);
    assert.deepEqual(skipped.map(({ source, line, field }) => [source, line, field]), ids.filter(isBad).map((i) => ['data', i + 2, 'n']));
  },

  async 'each reader can skip a bad record, but not a truncated file'() {
    const bad = { csv: 'x\n', jsonLines: '{\n', libsvm: '1 x\n', tfExamples: damaged(tfRecordFile([example({ n: [3] })]), -1) };
    for (const [name, [bytes, reader]] of Object.entries(READERS)) {
      assert.deepEqual(await column(reader([join(bytes, bad[name]), bytes], { onError: 'skip', onSkip() {} }), 'n'), [1, 2, 1, 2], name);
      await fails(rows(reader((await compress(bytes)).slice(0, -4), { onError: 'skip' })), { code: 'DATA_LOSS' });
    }
  },

  async 'skipping keeps a zip aligned'() {
    const ids = range(20_000), skip = { onError: 'skip', onSkip() {} };
    const left = csv(file(`a\n${ids.map((i) => (i % 101 ? i : 'x')).join('\n')}`), { columns: { a: 'int32' }, ...skip });
    const right = jsonLines(file(ids.map((i) => (i % 303 === 0 || i % 77 === 1 ? '{' : `{"b":${i}}`)).join('\n')), { columns: { b: 'int32' }, ...skip });
    const lines = textLines(file(ids.join('\n'))), kept = ids.filter((i) => i % 101 && i % 77 !== 1);
    const [batch] = await collect(zip(left.map((row) => ({ a: row.a })), zip(right, lines)).batch(ids.length));
    assert.deepEqual(plain(batch), { a: kept, b: kept, line: kept.map(String) });
  },

  async 'shuffled files keep their rows together'() {
    const shards = range(12).map((i) => utf8(`n\n${2 * i}\n${2 * i + 1}\n`));
    const values = await column(READERS.csv[1](shards, { shuffleFiles: true }), 'n');
    assert.sameMembers(values, range(24));
    assert.notDeepEqual(values, range(24));
    assert.isTrue(values.every((value, at) => at % 2 === 0 || value === values[at - 1] + 1));
  },
};
