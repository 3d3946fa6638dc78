// What only Node has: paths, globs, a disk, and a process that must end by itself.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import zlib from 'node:zlib';
import { clearCache, csv, files, fromArrays, listCaches, LookupTable, npz, serve, textLines } from 'millrace';
import { platform } from '../../dist/index.js';
import { npyFile, zipFile } from '../support/fixtures.mjs';
import { newFolder, write } from '../support/installed.mjs';
import { eventually, fails, range, utf8 } from '../support/page.mjs';

const folder = newFolder(), MILLRACE = JSON.stringify(import.meta.resolve('millrace'));
process.chdir(folder);
after(() => fs.rmSync(folder, { recursive: true }));

const values = async (dataset, name, options) => (await dataset.batch(1e5).toArray(options)).flatMap((batch) => [...batch[name].data]);
const lines = (source, options) => values(textLines(source), 'line', options);
const LONG = range(12_000).map((line) => `${line} `.padEnd(999, 'x')).join('\n');

/** What a script prints. It must end by itself, and without a warning. */
async function printed(script) {
  const code = `import * as m from ${MILLRACE}; import { Worker } from 'node:worker_threads';\n${script}`, file = `script-${Math.random()}.mjs`;
  write(folder, { [file]: code });
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [file], { timeout: 25_000 });
  assert.equal(stderr, '');
  return stdout.trim();
}

test('paths, file URLs, ranges, buffers and blobs are sources', async () => {
  const name = 'a #1 ü%20.txt';
  write(folder, { [name]: 'one\ntwo', 'a.gz': zlib.gzipSync('one\ntwo'), 'p-0': 'one', 'p-1': 'two', 'empty': '', 't.csv': 'x\n1\n' });
  const sources = [
    name, path.resolve(name), pathToFileURL(name), pathToFileURL(name).href, 'a.gz', 'p-{0..1}', ['empty', name], Buffer.from('one\ntwo'), 'data:,one%0Atwo',
    new File([await fs.openAsBlob(name)], 'f'), URL.createObjectURL(new Blob(['one\ntwo'])), new Blob(['one\ntwo']).stream(),
  ];
  for (const source of sources) assert.deepEqual(await lines(source), ['one', 'two'], String(source));
  assert.deepEqual(await values(csv('t.csv'), 'x'), ['1']);
  assert.equal((await LookupTable.fromFile(name)).id('two'), 1);
  await fails(lines('absent.txt'), { code: 'NOT_FOUND', source: 'absent.txt', message: /looked for \/.*absent.txt/ });
  await fails(lines('.'), { code: 'INVALID_ARGUMENT', message: /folder.*glob/ });
});

test('npz reads a path, and a Blob that stands for a file', async () => {
  write(folder, { 'a.npz': await zipFile({ 'x.npy': npyFile('<i4', [2], Int32Array.of(7, 8)) }) });
  for (const source of ['a.npz', await fs.openAsBlob('a.npz')]) assert.deepEqual(await values(npz(source), 'x'), [7, 8]);
});

test('a glob gives its files in order, and no match is an error', async () => {
  write(folder, Object.fromEntries(['b.txt', 'a.txt', 'a.csv', 'atxt', '.hidden.txt', 'x.txt/c.txt', '[id]/d/e.txt', '.git/f.txt'].map((name) => [`g/${name}`, ''])));
  fs.symlinkSync('..', 'g/x.txt/loop');
  const cases = {
    'g/*.txt': 'g/a.txt g/b.txt', 'g/?.{csv,txt}': 'g/a.csv g/a.txt g/b.txt', 'g/[!a].txt': 'g/b.txt', 'g/.*.txt': 'g/.hidden.txt', 'g/*/c.txt': 'g/x.txt/c.txt',
    'g/**/*.txt': 'g/[id]/d/e.txt g/a.txt g/b.txt g/x.txt/c.txt', 'g/[id]/**': 'g/[id]/d/e.txt', 'g/[id]/d/e.txt': 'g/[id]/d/e.txt',
  };
  for (const [pattern, names] of Object.entries(cases)) assert.equal((await values(files(pattern), 'name')).join(' '), names, pattern);
  assert.deepEqual(await values(files(new URL('g/*.csv', pathToFileURL(`${folder}/`))), 'name'), [path.resolve('g/a.csv')]);
  await fails(() => textLines('g/*.json'), { code: 'NOT_FOUND', source: 'g/*.json', message: /no file matches in \// });
  await fails(() => textLines('g/[z-a]'), { code: 'INVALID_ARGUMENT' });
});

test('any extent of a path can be read', async () => {
  write(folder, { digits: '0123456789' });
  for (const [extent, text] of [[{ start: 2, end: 5 }, '234'], [{ start: -3 }, '789'], [{ start: -30 }, '0123456789'], [{ start: 8, end: 99 }, '89'], [{ start: 11 }, '']]) {
    const source = platform.files.open({ path: path.resolve('digits') }, extent);
    assert.deepEqual([await source.read() ?? utf8(''), await source.read(), source.about().size], [utf8(text), undefined, 10]);
    source.close();
  }
});

test('a pass resumes, and notices a file that has changed or is changing', async () => {
  write(folder, { 'long.txt': LONG });
  const iterator = textLines('long.txt').iterate();
  for (const _ of range(3)) await iterator.next();
  const resumeFrom = JSON.stringify(iterator.state()), rest = () => textLines('long.txt').iterate({ resumeFrom });
  const resumed = rest();
  assert.match((await resumed.next()).value.line.data[0], /^3 /);
  await resumed.close();
  write(folder, { 'long.txt': `${LONG.slice(0, -1)}y` });
  await fails(rest().next(), { code: 'FAILED_PRECONDITION', source: 'long.txt', message: /changed/ });
  await fails(async () => { for await (const _ of iterator); }, { code: 'DATA_LOSS', message: /changed/ });
});

test('passes that stop early leave no file open', { skip: !fs.existsSync('/proc/self/fd') }, async () => {
  write(folder, { 'open.txt': LONG });
  for (const _ of range(5)) await textLines('open.txt').take(1).toArray();
  const target = (fd) => fs.promises.readlink(`/proc/self/fd/${fd}`).catch(() => '');
  await eventually(async () => !(await Promise.all(fs.readdirSync('/proc/self/fd').map(target))).includes(path.resolve('open.txt')), 'it is closed');
});

test('readFile stays inside its directory', async () => {
  write(folder, { 'base/sub/a*.txt': 'a', 'base/..b': 'b', 'base-secret': 's' });
  const read = async (paths, options) => (await values(fromArrays({ path: paths }).readFile('path', { base: 'base', ...options }), 'path')).map((bytes) => Buffer.from(bytes).toString());
  assert.deepEqual(await read(['sub/a*.txt', 'sub\\a*.txt', 'sub/../..b', path.resolve('base/..b')]), ['a', 'a', 'b', 'b']);
  assert.deepEqual(await read(['..b'], { base: pathToFileURL('base') }), ['b']);
  for (const outside of ['../base-secret', '..\\base-secret', path.resolve('base-secret')]) {
    await fails(read([outside]), { code: 'PERMISSION_DENIED', message: /allowOutside/ });
    assert.deepEqual(await read([outside], { allowOutside: true }), ['s']);
  }
  await fails(read(['absent']), { code: 'NOT_FOUND', record: 0 });
  await fails(() => read(['a'], { base: [new File([], 'a')] }), { code: 'INVALID_ARGUMENT', message: /in Node/ });
});

test('a named cache serves a later process, until its file changes', async () => {
  const pass = () => printed(`let calls = 0;
    const rows = await m.textLines('cached.txt').mapJs((row) => (calls++, row)).cache('rows').toArray();
    console.log(calls, rows.map((row) => row.line.data[0]).join());`);
  write(folder, { 'cached.txt': 'a\nb' });
  assert.deepEqual([await pass(), await pass()], ['2 a,b', '0 a,b']);
  write(folder, { 'cached.txt': 'a\nc' });
  assert.equal(await pass(), '2 a,c');
  const [{ name, bytes }, ...others] = await listCaches();
  assert.deepEqual([name, bytes > 0, others], ['rows', true, []]);
  await clearCache();
  assert.deepEqual(await listCaches(), []);
});

test('a cache has one writer, and one that a process left half written is built again', async () => {
  write(folder, { 'half.txt': LONG });
  const dataset = () => textLines('half.txt').cache('half'), writer = dataset().iterate();
  await writer.next();
  assert.equal((await values(dataset(), 'line')).length, 12_000);
  assert.deepEqual(await listCaches(), []);
  await fails(clearCache('half'), { code: 'FAILED_PRECONDITION' });
  await writer.close();
  await eventually(() => clearCache('half').then(() => true, () => false), 'the writer lets go');
  await printed("await m.textLines('half.txt').cache('half').iterate().next();");
  for (const _ of range(2)) assert.ok((await values(dataset(), 'line')).join('\n') === LONG);
  assert.deepEqual((await listCaches()).map(({ name }) => name), ['half']);
});

test("shuffle('all') goes beyond its memory", async () => {
  write(folder, { 'all.txt': LONG });
  const shuffled = await values(textLines('all.txt').shuffle('all', { seed: 1 }), 'line', { memoryBytes: 2 ** 20 }), numbers = shuffled.map((line) => parseInt(line));
  assert.notDeepEqual(numbers, range(12_000));
  assert.deepEqual(numbers.sort((a, b) => a - b), range(12_000));
});

test('the process waits for whatever is awaited, and for nothing that is abandoned', async () => {
  write(folder, {
    'served.mjs': `import { serve } from ${MILLRACE};
      serve({ *ones() { for (;;) yield { x: 1 }; }, same: (row) => row, async late({ queue }) { await new Promise((done) => setTimeout(done, 100)); await queue.enqueue({ x: 2 }); } });`,
  });
  assert.equal(await printed(`
    const worker = () => new Worker('./served.mjs'), newQueue = () => new m.FIFOQueue({ capacity: 2, fields: { x: 'float32' } }), endless = m.fromArrays({ x: [1] }).repeat();
    globalThis.kept = [endless.iterate({ workers: 2 }), endless.mapJs({ worker, name: 'same' }).iterate(), m.fromIterable(function* () { for (;;) yield { x: 1 }; }).iterate()];
    for (const iterator of kept) await iterator.next();
    const [full, late] = [newQueue(), newQueue()];
    new m.QueueRunner(full, [endless, { worker, name: 'ones' }, function* () { for (;;) yield { x: 1 }; }]).start();
    await full.dequeueMany(9);
    await new m.QueueRunner(late, { worker, name: 'late' }).start().join();
    const error = await newQueue().dequeue({ signal: AbortSignal.timeout(50) }).catch((thrown) => thrown);
    console.log((await late.dequeue()).x.data[0], error.code);
    const start = Date.now();
    process.on('exit', () => console.log(Date.now() - start < 8000));`), '2 DEADLINE_EXCEEDED\ntrue');
});

test('a worker thread runs pipelines, and stays for as long as its queue has guests', async () => {
  write(folder, {
    'owner.mjs': `import * as m from ${MILLRACE}; import { parentPort } from 'node:worker_threads';
      const queue = new m.FIFOQueue({ capacity: 9, fields: { x: 'float32' } });
      await new m.QueueRunner(queue, m.fromArrays({ x: [1, 2, 3] })).start().join();
      const handle = queue.share();
      parentPort.postMessage(handle, handle.transfer);`,
  });
  assert.equal(await printed(`
    const queue = await m.Queue.attach(await new Promise((resolve) => new Worker('./owner.mjs').once('message', resolve)));
    await new Promise((resolve) => setTimeout(resolve, 200));
    console.log((await queue.dequeueUpTo(9)).x.data.join());
    queue.release();`), '1,2,3');
});

test('a Feeder serves another thread', async () => {
  write(folder, { 'feeds.mjs': `const queue = await (await import(${MILLRACE})).Feeder.connect('lab'); await queue.enqueue({ x: 7 });` });
  assert.equal(await printed(`
    const queue = new m.FIFOQueue({ capacity: 1, fields: { x: 'int8' } }), feeder = new m.Feeder('lab', queue);
    new Worker('./feeds.mjs');
    console.log((await queue.dequeue()).x.data[0]);
    feeder.close();`), '7');
});

test('serve on the main thread is an error', () => fails(() => serve({}), { code: 'FAILED_PRECONDITION', message: /worker thread/ }));
