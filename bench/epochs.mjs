// Times cached epochs of the `csv` workload against the first, and how long a consumer that takes 2 ms a batch waits. Prints JSON.
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { launchChromium, settle, startServer, withPage } from './browser.mjs';
import { ensureData } from './data.mjs';

const ROUNDS = 5;

/** Runs in a fresh page. The tables are loaded before the clock starts. */
async function measure(cache) {
  const millrace = await import('/millrace/index.js'), { BATCH, readTable, tableRows } = await import('/peers/workloads/csv.mjs');
  await millrace.clearCache();
  const rows = await tableRows(millrace, (file) => `/data/${file}`, readTable), batches = (cache ? rows.cache(cache) : rows).batch(BATCH);

  async function epoch(stepMs = 0) {
    const start = performance.now();
    let firstAt, busyMs = 0, records = 0;
    const iterator = batches.iterate();
    for await (const { label } of iterator) {
      const now = performance.now();
      firstAt ??= now;
      records += label.shape[0];
      if (stepMs === 0) continue;
      while (performance.now() < now + stepMs);
      busyMs += performance.now() - now;
    }
    const { waitedMs, elapsedMs } = iterator.stats();
    // The second share is all the time outside the consumer: waiting, making the tensors, and letting the page paint.
    return { ms: performance.now() - start, records, shares: { waitPercent: 100 * waitedMs / elapsedMs, outsidePercent: 100 * (1 - busyMs / (performance.now() - firstAt)) } };
  }
  const [first, second] = [await epoch(), await epoch()];
  if (first.records !== second.records) throw new Error('the epochs differ');
  return { firstMs: first.ms, secondMs: second.ms, ratio: first.ms / second.ms, ...(await epoch(2)).shares };
}

const here = path.dirname(fileURLToPath(import.meta.url));
const server = await startServer({ mounts: { '/peers/': here, '/millrace/': path.join(here, '../dist'), '/data/': path.join(ensureData('csv'), 'full') } });
const browser = await launchChromium(), results = {};
try {
  for (const [name, cache] of Object.entries({ uncached: undefined, memory: {}, named: { name: 'table' } })) {
    const rounds = [];
    while (rounds.length < ROUNDS) rounds.push(await withPage(browser, server.origin, (page) => settle(browser).then(() => page.evaluate(measure, cache))));
    const median = (key) => Number(rounds.map((round) => round[key]).sort((a, b) => a - b)[ROUNDS >> 1].toPrecision(3));
    results[name] = Object.fromEntries(Object.keys(rounds[0]).map((key) => [key, median(key)]));
  }
  console.log(JSON.stringify({ chromium: browser.version(), ...results }, null, 2));
} finally {
  await browser.close();
  server.close();
}
