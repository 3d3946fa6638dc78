// Runs the tests in network/ on the fetch of each browser, and on Node's in a worker thread. Isolation makes no difference to them.
import { once } from 'node:events';
import { test } from 'node:test';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { withPage } from '../support/browser.mjs';
import { startServer } from '../support/server.mjs';

async function runAll(base) {
  const results = [];
  for (const module of ['extents', 'faults']) {
    for (const [name, run] of Object.entries((await import(`${base}/network/${module}.mjs`)).default)) {
      const start = Date.now();
      results.push({ name: `${module}: ${name}`, error: await run().then(() => undefined, String), ms: Date.now() - start });
    }
  }
  return results;
}

async function runInNode() {
  const server = await startServer(), worker = new Worker(new URL(import.meta.url), { workerData: server.origin });
  const [results] = await once(worker, 'message').finally(() => Promise.all([worker.terminate(), server.close()]));
  return results;
}

if (isMainThread) {
  // Most of their time goes in waiting.
  test('network', { concurrency: true, timeout: 300_000 }, (all) => Promise.all(['node', 'chromium', 'firefox'].map((place) => all.test(place, async (parent) => {
    const results = await (place === 'node' ? runInNode() : withPage({ browser: place }, (page) => page.evaluate(runAll, '/tests/quick')));
    for (const { name, error, ms } of results) await parent.test(`${name} [${ms} ms]`, () => (error ? Promise.reject(new Error(error)) : undefined));
  }))));
} else {
  globalThis.testOrigin = workerData;
  parentPort.postMessage(await runAll('.'));
}
