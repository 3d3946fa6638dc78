import { clearCache, configure, fromIterable, listCaches, random, textLines, zip } from '../../../dist/index.js';
import { assert, column, eventually, fails, range, rows, serve, streamOf, utf8 } from '../../support/page.mjs';

export const reload = true;

const LINES = range(30_000).map((i) => `line ${i}`), TEXT = LINES.join('\n');
const folder = async (name = 'cache') => (await navigator.storage.getDirectory()).getDirectoryHandle(`millrace-${name}`, { create: true });

/** The lines of one pass, as text, and whether it read its source. */
async function pass(dataset) {
  const iterator = dataset.batch(5000).iterate(), lines = [];
  for await (const { line } of iterator) lines.push(...line.data);
  return [lines.join('\n'), iterator.stats().stages[0].records > 0];
}

const [COMPUTED, CACHED] = [[TEXT, true], [TEXT, false]];

async function rewriteCache(change) {
  const file = (await Array.fromAsync((await folder()).values())).find(({ name }) => !name.endsWith('.done'));
  const bytes = change(new Uint8Array(await (await file.getFile()).arrayBuffer())), stream = await file.createWritable();
  await stream.write(bytes);
  await stream.close();
}

/** Starts the workers with some code run first. */
function patchWorkers(code) {
  configure({ workerUrl: URL.createObjectURL(new Blob([`${code}; importScripts('${location.origin}/dist/worker.js');`], { type: 'text/javascript' })) });
}

export default {
  async 'a cache in memory serves later passes, even of a stream'() {
    const cached = textLines(streamOf(utf8(TEXT), () => 9999)).cache();
    assert.deepEqual([await pass(cached), await pass(cached)], [COMPUTED, CACHED]);
    assert.deepEqual(await column(textLines(streamOf(utf8('a\nb'), () => 1)).cache().repeat(2), 'line'), ['a', 'b', 'a', 'b']);
  },

  async 'a pass that stops early, or is over budget, caches nothing'() {
    await clearCache();
    for (const name of [undefined, 'short']) {
      const cached = textLines(new Blob([TEXT])).cache({ name }), tight = textLines(new Blob([TEXT])).cache({ name, maxBytes: 200_000 });
      assert.deepEqual([await pass(tight), await pass(tight)], [COMPUTED, COMPUTED]);
      await cached.take(3).toArray();
      assert.deepEqual([await pass(cached), await pass(cached)], [COMPUTED, CACHED]);
    }
  },

  async 'a named cache serves a dataset built afresh, until its data, pipeline or version changes'() {
    await clearCache();
    const url = await serve(TEXT), build = (version) => textLines(url).cache({ name: 'a/b@c', version });
    assert.deepEqual([await pass(build()), await pass(build()), await pass(build(2)), await pass(build(2))], [COMPUTED, CACHED, COMPUTED, CACHED]);
    const [entry, ...others] = await listCaches();
    assert.deepEqual([entry.name, entry.bytes > TEXT.length, others], ['a/b@c', true, []]);
    await serve(TEXT.replace('line 29999', 'line 99992'), url.slice('/files/'.length));
    assert.deepEqual(await pass(build(2)), [TEXT.replace('line 29999', 'line 99992'), true]);
    assert.match((await pass(textLines(url).map(({ line }) => ({ line: line.upper() })).cache({ name: 'a/b@c', version: 2 })))[0], /^LINE 0/);
    await clearCache('a');
    assert.lengthOf(await listCaches(), 1);
    await clearCache('a/b@c');
    assert.deepEqual(await Array.fromAsync((await folder()).keys()), []);
  },

  async 'a damaged or half-written cache is not served'() {
    await clearCache();
    const build = () => textLines(new Blob([TEXT])).cache('damaged');
    await pass(build());
    for (const change of [(bytes) => bytes.with(-300, 0), (bytes) => bytes.slice(0, -8), () => 'rubbish']) {
      await rewriteCache(change);
      assert.deepEqual([(await pass(build()))[0], (await pass(build()))[0], await pass(build())], [TEXT, TEXT, CACHED]);
    }
    await (await folder()).removeEntry((await Array.fromAsync((await folder()).keys())).find((name) => name.endsWith('.done')));
    assert.deepEqual([await listCaches(), await pass(build()), await pass(build())], [[], COMPUTED, CACHED]);
  },

  async 'rows from a cache keep their origins, wherever it stands in a pipeline'() {
    const cached = textLines(new File(['1\nx'], 'numbers.txt')).cache();
    await cached.toArray();
    const zipped = zip(textLines(utf8('a\nb'), { field: 'other' }), cached);
    await fails(rows(zipped.map(({ line }) => ({ x: line.toNumber() }))), { source: 'numbers.txt', line: 2 });
  },

  async 'what a cache would get wrong is refused'() {
    await fails(() => textLines(utf8('a')).shuffle(2).cache(), { message: /before shuffling/ });
    await fails(() => textLines(utf8('a')).map(() => ({ x: random.uniform() })).cache(), { message: /random draws/ });
    await fails(() => fromIterable(() => [{ x: 1 }], { fields: { x: 'int8' } }).cache('rows'), { message: /give a `version`/ });
    await fails(() => textLines(utf8('a')).mapJs(((row) => row).bind(null)).cache('rows'), { message: /give a `version`/ });
  },

  async 'a new version of an inner cache renews an outer one'() {
    await clearCache();
    const build = (version) => textLines(utf8('a')).mapJs(() => ({ line: version })).cache({ version }).cache('outer');
    assert.deepEqual([await column(build('one'), 'line'), await column(build('two'), 'line')], [['one'], ['two']]);
  },

  async "without storage, a cache is passed over and shuffle('all') says why it cannot go on"() {
    patchWorkers('navigator.storage.getDirectory = () => Promise.reject(new DOMException("", "SecurityError"))');
    const cached = textLines(new Blob([TEXT])).cache('nowhere');
    assert.deepEqual([await pass(cached), await pass(cached)], [COMPUTED, COMPUTED]);
    await fails(cached.repeat(3).shuffle('all').toArray({ memoryBytes: 1 << 20 }), { code: 'RESOURCE_EXHAUSTED', message: /memoryBytes/ });
  },

  async 'when storage fills up, the run goes on and leaves nothing behind'() {
    await clearCache();
    patchWorkers(`const { write } = FileSystemSyncAccessHandle.prototype;
      FileSystemSyncAccessHandle.prototype.write = function (bytes, options) {
        if (options.at > 100_000) throw new DOMException('', 'QuotaExceededError');
        return write.call(this, bytes, options);
      }`);
    const cached = textLines(new Blob([TEXT])).cache('full');
    assert.deepEqual([await pass(cached), await pass(cached)], [COMPUTED, COMPUTED]);
    await fails(cached.repeat(3).shuffle('all').toArray({ memoryBytes: 1 << 20 }), { code: 'RESOURCE_EXHAUSTED' });
    for (const name of ['cache', 'scratch']) await eventually(async () => (await Array.fromAsync((await folder(name)).keys())).length === 0, `${name} is empty`);
  },
};
