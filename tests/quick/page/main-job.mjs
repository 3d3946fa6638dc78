import * as millrace from '../../../dist/index.js';
import { actualPairs, corpus, expectedPairs, fingerprint, mainJob } from '../../support/main-job.mjs';
import { assert, collect, compress, random, range, serve, streamOf, utf8, watchWorkers } from '../../support/page.mjs';

export const reload = true;

/** The order that seed 1 gives. It is the same in every browser and on every page, and must stay so across releases. */
const ORDER = 1911234245;

async function setUp(pairs = 20_000) {
  const data = corpus(pairs);
  return { data, texts: await Promise.all(data.texts.map((text) => serve(text))), vocabularies: await Promise.all(data.vocabularies.map((text) => serve(text))) };
}

export default {
  async 'gives every pair once, shuffled and padded'({ isolated }) {
    assert.equal(crossOriginIsolated, isolated);
    const { data, texts, vocabularies } = await setUp(), expected = expectedPairs(data);
    const pairs = await actualPairs(await mainJob(millrace, texts, vocabularies));
    assert.notDeepEqual(pairs.slice(0, 128), expected.slice(0, 128));
    assert.isTrue(pairs.toSorted().join() === expected.toSorted().join());
    assert.equal(fingerprint(pairs), ORDER);
  },

  async 'gives the same batches on 1, 2 and 4 workers, wherever the bytes are cut'() {
    const workers = watchWorkers(), { data, texts, vocabularies } = await setUp(), next = random(3);
    const cuts = [
      () => texts,
      () => texts.map((url, side) => `${url}?cut=${[4093, 65_537][side]}`),
      () => data.texts.map((text) => streamOf(utf8(text), () => 1 + next(next(4) ? 9 : 60_000))),
      () => Promise.all(data.texts.map((text) => compress(text.replaceAll('\n', '\r\n')))),
    ];
    for (const count of [1, 2, 4]) {
      for (const cut of cuts) {
        const batches = await mainJob(millrace, await cut(), vocabularies);
        assert.equal(fingerprint(await actualPairs(batches.iterate({ workers: count }))), ORDER, `${count} workers, ${cut}`);
      }
      assert.lengthOf(workers, count);
    }
  },

  async 'each epoch has its own order, which `epoch` repeats'() {
    const { texts, vocabularies } = await setUp(1000), batches = await mainJob(millrace, texts, vocabularies);
    const order = async (iterable) => fingerprint(await actualPairs(iterable));
    batches.iterate();
    const [first, second] = [await order(batches), await order(batches)];
    assert.notEqual(first, second);
    assert.equal(await order(batches.iterate({ epoch: 0 })), first, 'an iterator that never starts takes no epoch');
    assert.equal(await order(batches.iterate({ epoch: 1, reuseBuffers: true })), second);
  },

  async 'each tensor owns its buffer, unless buffers are reused'() {
    const { texts, vocabularies } = await setUp(1000), batches = await mainJob(millrace, texts, vocabularies);
    const arrays = (await collect(batches)).flatMap((batch) => Object.values(batch).map((tensor) => tensor.data));
    assert.equal(new Set(arrays.map((array) => array.buffer)).size, arrays.length);
    assert.isTrue(arrays.every((array) => array.buffer instanceof ArrayBuffer && array.buffer.byteLength === array.byteLength));
    const reused = await collect(batches.iterate({ reuseBuffers: true }));
    assert.equal(new Set(reused.map((batch) => batch.src.data.buffer)).size, 1);
  },

  async 'with seven pipelines paused on one worker, an eighth runs to its end'() {
    const workers = watchWorkers();
    millrace.configure({ maxWorkers: 1 });
    const { texts, vocabularies } = await setUp(), large = texts.map((url) => `${url}?times=200`);
    const paused = await Promise.all(range(7).map(async () => (await mainJob(millrace, large, vocabularies)).iterate()));
    for (const iterator of paused) await iterator.next();
    assert.equal(fingerprint(await actualPairs(await mainJob(millrace, texts, vocabularies))), ORDER);
    assert.lengthOf(workers, 1);
    for (const iterator of paused) assert.equal((await iterator.next()).value.src.shape[0], 128);
  },
};
