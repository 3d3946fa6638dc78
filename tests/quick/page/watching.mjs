import { csv, fromArrays, LookupTable, textLines } from '../../../dist/index.js';
import { assert, collect, compress, range, serve, sleep, utf8 } from '../../support/page.mjs';

const TEXT = range(20_000).map((i) => `a b c ${i}\n`).join('');
const numbers = (count) => fromArrays({ x: Int32Array.from(range(count)) });

async function statsOf(dataset, { each, ...options } = {}) {
  const iterator = dataset.iterate(options);
  for await (const element of iterator) await each?.(element);
  return iterator.stats();
}

export default {
  async 'stats count each stage and table, on any number of workers'() {
    const table = LookupTable.fromArray(['a', 'b', 'c']), blob = new Blob(range(5).map(() => TEXT));
    const dataset = textLines(blob).map(({ line }) => ({ ids: line.split().lookup(table) })).shard(2, 0).shuffle(100).paddedBatch(1000);
    for (const workers of [1, 3]) {
      const stats = await statsOf(dataset, { workers });
      assert.deepEqual(stats.stages.map(({ name, records }) => [name, records]), [['read', 1e5], ['map', 1e5], ['shard', 5e4], ['shuffle', 5e4], ['batch', 50], ['prefetch', 50]]);
      assert.deepEqual(stats.tables, [{ table, words: 4e5, unknown: 1e5, unknownShare: 0.25 }]);
      assert.deepInclude(stats, { elements: 50, progress: 1, skipped: 0, workers });
      assert.closeTo(stats.stages[1].bytes, 2e6, 1e4);
      assert.isAbove(stats.stages.reduce((sum, { busyMs }) => sum + busyMs, 0), 0);
    }
  },

  async 'stats name what limits the run'() {
    assert.strictEqual(numbers(1).iterate().stats().limit, 'nothing');
    assert.match((await statsOf(numbers(30), { each: () => sleep(20) })).bottleneck, /^The consumer limits the run/);
    const slow = numbers(10).mapJs((row) => sleep(30).then(() => row));
    assert.match((await statsOf(slow)).bottleneck, /^The mapJs stage limits the run/);
    assert.match((await statsOf(textLines(`${await serve(TEXT.slice(0, 30_000))}?cut=2`).batch(500))).bottleneck, /^The network limits the run/);
  },

  async 'progress follows the elements taken'() {
    const url = await serve(`a\n${TEXT}`), gzip = new Blob([await compress(TEXT)]), lines = () => textLines(utf8(TEXT));
    for (const dataset of [
      csv(url, { delimiter: ';' }), textLines(gzip).shuffle(5000), textLines([url, url]).interleave(), lines().shuffle('all'), numbers(5000).repeat(4), lines().repeat().take(20_000),
      lines().concat(lines()),
    ]) {
      const heard = [], { length } = await dataset.batch(1000).toArray({ onProgress: (fraction) => heard.push(fraction) });
      assert.deepEqual([heard, heard.at(-1)], [heard.toSorted((a, b) => a - b), 1]);
      assert.closeTo(heard[length >> 1], 0.5, 0.12);
    }
    await lines().repeat().filter(({ line }) => line.ne('')).iterate({ onProgress: assert.fail }).next();
  },

  async 'prefetch stays within the memory budget'() {
    const iterator = numbers(20_000).map(({ x }) => ({ wide: x.mod(9).oneHot(10_000) })).prefetch(20_000).iterate({ memoryBytes: 32 << 20, workers: 1 });
    await iterator.next();
    await sleep(600);
    const { stages } = iterator.stats();
    assert.isBelow(stages[1].bytes, 32 << 20);
    await iterator.close();
  },

  async 'a pass can be a stream, be disposed of, or be previewed'() {
    assert.deepEqual((await collect(numbers(3).toReadableStream())).map(({ x }) => x.data[0]), [0, 1, 2]);
    const reader = numbers(3).repeat().toReadableStream().getReader();
    await reader.read();
    await reader.cancel();
    const iterator = numbers(3).iterate();
    await iterator.next();
    await iterator[Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose')]();
    assert.isTrue((await iterator.next()).done);
    const preview = await textLines(utf8('a b\nc')).map(({ line }) => ({ line, words: line.split(), long: line.length().gt(1) })).preview(1);
    assert.deepEqual(preview, [{ line: 'a b', words: 'string [2]: "a", "b"', long: true }]);
  },
};
