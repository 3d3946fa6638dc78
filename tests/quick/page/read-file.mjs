import { fromArrays, textLines, where } from '../../../dist/index.js';
import { assert, column, fails, range, rows, serve, traffic, untilError } from '../../support/page.mjs';

const texts = (dataset, field = 'path') => column(dataset.map((row) => ({ text: row[field].cast('string') })), 'text');
const read = (paths, options) => fromArrays({ path: paths }).readFile('path', { base: '/files/set', ...options });

export default {
  async 'files come in the order of their rows, whatever their sizes and names'() {
    const names = [...range(40).map((i) => `${i}.txt`), 'a b#1?%20.txt', 'é/x.txt'], contents = names.map((name, i) => name.repeat(i % 7 ? i : 20_000));
    await Promise.all(names.map((name, i) => serve(contents[i], `set/${name.split('/').map(encodeURIComponent).join('/')}`)));
    assert.deepEqual(await texts(read(names)), contents);
    assert.deepEqual(await texts(read([' ./1.txt ', 'é\\x.txt', 'é/../2.txt', `${location.origin}/files/set/3.txt`], { concurrency: 1 })), [1, 41, 2, 3].map((i) => contents[i]));
  },

  async 'a field may hold a path or base64'() {
    await serve('from a file', 'set/one.txt');
    const isPath = (row) => row.path.contains('.'), dataset = read(['one.txt', 'Pz8/Pz8/'], { into: 'bytes', where: isPath });
    assert.deepEqual(await texts(dataset.map((row) => ({ path: where(isPath(row), row.bytes, row.path.decodeBase64()) }))), ['from a file', '??????']);
  },

  async 'an error names the list, its line and the file, after the rows before it'() {
    await serve('fine', 'set/good.txt');
    await serve(Uint8Array.of(255), 'set/binary.txt');
    const list = (last) => textLines(new File([`good.txt\n${last}`], 'list.txt')).readFile('line', { base: '/files/set/' });
    const { elements, error } = await untilError(list('gone.txt'));
    assert.deepEqual([elements.length, error.code, error.source, error.line], [1, 'NOT_FOUND', 'list.txt', 2]);
    assert.match(error.message, /gone\.txt: the server answered 404/);
    await fails(texts(list('binary.txt').shuffle(2).batch(2), 'line'), { source: 'list.txt', message: /\.txt: cast/ });
    await fails(texts(list('binary.txt').shuffle(2), 'line'), { line: 2, message: /binary\.txt: cast/ });
    await fails(rows(list('\n')), { line: 2, message: /path is empty/ });
  },

  async 'a path stays under its base unless that is allowed, and headers never leave it'() {
    const secret = await serve('outside', 'settle.txt'), fetch = { headers: { authorization: 'Bearer hunter2' } };
    for (const path of ['../settle.txt', '..\\settle.txt', secret, `/${secret}`, location.origin + secret, `${location.origin}/files/set/..%2Fsettle.txt`, `${location.origin}/files/set/%2e%2e/settle.txt`]) {
      await fails(rows(read([path], { fetch })), { code: 'PERMISSION_DENIED', message: /allowOutside/ });
    }
    assert.strictEqual((await traffic(secret)).requests, 0);
    assert.deepEqual(await texts(read(['../settle.txt'], { allowOutside: true })), ['outside']);
    await serve('inside', 'set/in.txt');
    assert.deepEqual(await texts(read(['in.txt'], { base: '/files/set?token=hunter2', fetch })), ['inside']);
    const error = await fails(rows(read([`${location.origin + secret}?token=hunter2`], { allowOutside: true, fetch })), { code: 'UNAUTHENTICATED' });
    await serve(Uint8Array.of(255), 'set/signed');
    const later = await fails(texts(read([`${location.origin}/files/set/signed?key=hunter2`])), { message: /set\/signed: cast/ });
    assert.notInclude(error.message + later.message, 'hunter2');
  },

  async 'the base may be a picked folder'() {
    const folder = await (await navigator.storage.getDirectory()).getDirectoryHandle('picked', { create: true });
    const stream = await (await (await folder.getDirectoryHandle('cats', { create: true })).getFileHandle('é.txt', { create: true })).createWritable();
    await stream.write('purr');
    await stream.close();
    const listed = Object.defineProperty(new File(['purr'], 'e\u0301.txt'), 'webkitRelativePath', { value: 'picked/cats/e\u0301.txt' });
    for (const base of [folder, [listed]]) {
      assert.deepEqual(await texts(read(['cats/é.txt', 'cats\\é.txt'], { base })), ['purr', 'purr']);
      await fails(rows(read(['dogs/é.txt'], { base })), { code: 'NOT_FOUND', message: /dogs\/é\.txt/ });
      await fails(rows(read(['../x'], { base })), { code: 'PERMISSION_DENIED' });
    }
  },
};
