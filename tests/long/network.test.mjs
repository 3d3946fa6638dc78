import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { withPage } from '../support/browser.mjs';

/** The resident memory of a process and all its descendants. */
function memoryMB(pid) {
  const all = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,rss='], { encoding: 'utf8' }).trim().split('\n').map((line) => line.trim().split(/\s+/).map(Number));
  const under = (id) => all.reduce((sum, [own, parent, rss]) => sum + (own === id ? rss : parent === id ? under(own) : 0), 0);
  return under(pid) / 1024;
}

/** Serves 1 MB of lines, which `times` multiplies, and starts the workers. */
async function setUp() {
  const { textLines } = await import('/dist/index.js'), { range, serve, traffic } = await import('/tests/support/page.mjs');
  const url = await serve(range(1000).map((line) => `${String(line).padEnd(999)}\n`).join(''), 'lines');
  // The lines stay in the rows, or the pipeline would have room to read most of the file ahead.
  const numbers = (source) => textLines(source).map(({ line }) => ({ line, n: line.strip().toNumber('int32') }));
  const sumOf = async (batches) => {
    let sum = 0;
    for await (const { n } of batches) sum += n.data.reduce((a, b) => a + b, 0);
    return sum;
  };
  Object.assign(globalThis, { numbers, sumOf, range, sentMB: async () => (await traffic(url)).sent / 1e6 });
  await sumOf(numbers(`${url}?times=30`).batch(1000));
}

const SUM_PER_MB = 499_500;

for (const browser of ['chromium', 'firefox']) {
  for (const url of ['/files/lines?', '/hub/lines?', '/files/lines?ranges=0&']) {
    test(`${browser}: memory is bounded while the consumer of ${url} pauses, and nothing is lost`, (context) => withPage({ browser }, async (page, own) => {
      await page.evaluate(setUp);
      const before = memoryMB(own.browser.process().pid);
      await page.evaluate(async (source) => {
        globalThis.iterator = globalThis.numbers(source).batch(1000).iterate();
        await globalThis.iterator.next();
      }, `${url}times=600`);
      await sleep(5000);
      const grownMB = Math.round(memoryMB(own.browser.process().pid) - before), pausedMB = await page.evaluate(() => globalThis.sentMB()) - 30;
      const sum = await page.evaluate(() => globalThis.sumOf(globalThis.iterator));
      context.diagnostic(JSON.stringify({ grownMB, pausedMB, sentMB: await page.evaluate(() => globalThis.sentMB()) - 30 }));
      assert.equal(sum, 599 * SUM_PER_MB);
      assert.ok(grownMB < 300 && pausedMB < 300);
    }));
  }

  test(`${browser}: 32 interleaved shards all arrive, without much extra traffic`, (context) => withPage({ browser }, async (page) => {
    await page.evaluate(setUp);
    for (const [url, mostMB] of [['/files/lines?', 2], ['/hub/lines?', 2], ['/files/lines?ranges=0&', 4]]) {
      const result = await page.evaluate(async (base) => {
        const { numbers, sumOf, range, sentMB } = globalThis, shards = range(32).map((shard) => `${base}times=10&shard=${shard}`), results = {};
        for (const [name, dataset] of Object.entries({ inTurn: numbers(shards), interleaved: numbers(shards).interleave({ cycleLength: 32 }) })) {
          const before = await sentMB(), start = performance.now(), sum = await sumOf(dataset.batch(1000));
          results[name] = { sum, ms: Math.round(performance.now() - start), MB: Math.round(await sentMB() - before) };
        }
        return results;
      }, url);
      context.diagnostic(`${url} ${JSON.stringify(result)}`);
      assert.equal(result.interleaved.sum, 320 * SUM_PER_MB);
      assert.ok(result.interleaved.MB < 320 * mostMB);
    }
  }));
}
