import assert from 'node:assert/strict';
import http from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { test } from 'node:test';
import { withPage } from '../support/browser.mjs';

/** Runs the main job on `times` copies of 4 MB. */
async function measure(times) {
  const millrace = await import('/dist/index.js'), { corpus, mainJob } = await import('/tests/support/main-job.mjs');
  const { serve } = await import('/tests/support/page.mjs'), { megabytes } = (await import('/tests/support/memory.mjs')).watchMemory(), data = corpus(20_000);
  const [texts, vocabularies] = await Promise.all([data.texts, data.vocabularies].map((files) => Promise.all(files.map((file) => serve(file)))));

  const start = performance.now();
  let rows = 0;
  for await (const { src } of await mainJob(millrace, texts.map((url) => `${url}?times=${times}`), vocabularies)) rows += src.shape[0];
  return { rows, inputMB: times * new Blob(data.texts).size / 1e6, ms: Math.round(performance.now() - start), memoryMB: await megabytes() };
}

for (const [browser, isolated, sizes] of [['chromium', true, [10, 100, 1000]], ['chromium', false, [10, 100]], ['firefox', true, [10, 100]]]) {
  test(`${browser}, ${isolated ? 'isolated' : 'plain'}: memory does not grow with the input`, async (context) => {
    for (const times of sizes) {
      const result = await withPage({ browser, isolated }, (page) => page.evaluate(measure, times));
      context.diagnostic(JSON.stringify(result));
      assert.equal(result.rows, times * 20_000);
      assert.ok(result.memoryMB < 64);
    }
  });
}

async function resumeLate() {
  const { textLines } = await import('/dist/index.js'), { range, serve, traffic } = await import('/tests/support/page.mjs');
  const text = range(100_000).map((i) => `${i}`.padEnd(99, '.')).join('\n') + '\n', url = await serve(text);
  const build = () => textLines(`${url}?times=100`).withKeys().shuffle(10_000).map(({ key }) => ({ key: key.hashBucket(2 ** 30) })).batch(1000);
  const iterator = build().iterate();
  for (let taken = 0; taken < 9000; taken++) await iterator.next();
  const resumeFrom = iterator.state(), rest = (await Array.fromAsync(iterator)).map(({ key }) => key.data.join());
  const { sent } = await traffic(url), start = performance.now(), resumed = build().iterate({ resumeFrom }), first = await resumed.next();
  const ms = Math.round(performance.now() - start), again = [first.value, ...await Array.fromAsync(resumed)].map(({ key }) => key.data.join());
  // The last tenth has to be read in any case.
  return { isSame: String(again) === String(rest), batches: rest.length, extraShare: ((await traffic(url)).sent - sent) / 1e9 - 0.1, ms, stateBytes: JSON.stringify(resumeFrom).length };
}

const ROWS = 20_000_000, LABELS = 10;

/** 2 GB of CSV, sorted by label. */
function* sortedByLabel() {
  const pad = '.'.repeat(88);
  yield 'label,id,pad\n';
  for (let first = 0; first < ROWS; first += 10_000) {
    yield Array.from({ length: 10_000 }, (_, i) => `${Math.floor(first * LABELS / ROWS)},${String(first + i).padStart(8)},${pad}\n`).join('');
  }
}

async function shuffleAll({ url, rows, labels }) {
  const { csv } = await import('/dist/index.js'), { megabytes } = (await import('/tests/support/memory.mjs')).watchMemory();
  const seen = new Uint8Array(rows), size = 1000, start = performance.now();
  let chiSquared = 0, batches = 0;
  for await (const { label, id } of csv(url, { columns: { label: 'uint8', id: 'int32', pad: 'string' } }).shuffle('all').batch(size)) {
    const counts = new Array(labels).fill(0);
    for (let row = 0; row < size; row++) {
      seen[id.data[row]]++;
      counts[label.data[row]]++;
    }
    for (const count of counts) chiSquared += (count - size / labels) ** 2 / (size / labels);
    batches++;
  }
  const freedom = batches * (labels - 1);
  return { isEachOnce: seen.every((count) => count === 1), deviations: (chiSquared - freedom) / Math.sqrt(2 * freedom), memoryMB: await megabytes(), ms: Math.round(performance.now() - start) };
}

async function churn() {
  const { LookupTable, textLines } = await import('/dist/index.js'), { collectGarbage, range, serve } = await import('/tests/support/page.mjs');
  const { megabytes } = (await import('/tests/support/memory.mjs')).watchMemory(), url = await serve(range(30_000).map((i) => `a b c ${i}`).join('\n'));
  const dataset = textLines(url).map(({ line }) => ({ ids: line.split().lookup(LookupTable.fromArray(['a'])) })).shuffle('all').paddedBatch(100), readings = {};
  async function repeat(name, count, action) {
    readings[name] = [];
    for (let done = 1; done <= count; done++) {
      await action();
      if (done % 10 === 0) await collectGarbage();
      if (done % (count / 4) === 0) readings[name].push(await megabytes());
    }
  }
  await repeat('epochs', 200, () => dataset.toArray());
  await repeat('abandoned', 1000, () => dataset.iterate().next());
  return readings;
}

for (const browser of ['chromium', 'firefox']) {
  test(`${browser}: resuming at 90% of 1 GB reads under 5% of it besides the rest`, async (context) => {
    const result = await withPage({ browser }, (page) => page.evaluate(resumeLate));
    context.diagnostic(JSON.stringify(result));
    assert.ok(result.isSame && result.batches === 1000 && result.extraShare < 0.05);
  });

  test(`${browser}: shuffle('all') mixes 2 GB evenly in under 256 MB`, async (context) => {
    const server = http.createServer((_, response) => pipeline(Readable.from(sortedByLabel()), response.setHeader('Access-Control-Allow-Origin', '*')).catch(() => {}));
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    context.after(() => server.close().closeAllConnections());
    const result = await withPage({ browser }, (page) => page.evaluate(shuffleAll, { url: `http://127.0.0.1:${server.address().port}/`, rows: ROWS, labels: LABELS }));
    context.diagnostic(JSON.stringify(result));
    assert.ok(result.isEachOnce && Math.abs(result.deviations) < 4 && result.memoryMB < 256);
  });

  test(`${browser}: memory is flat over 200 epochs and 1,000 abandoned iterators`, async (context) => {
    const readings = await withPage({ browser }, (page) => page.evaluate(churn));
    context.diagnostic(JSON.stringify(readings));
    for (const megabytes of Object.values(readings)) assert.ok(megabytes[3] < 1.2 * megabytes[0] + 4);
  });
}
