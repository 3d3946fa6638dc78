// Runs the page tests of the network layer on Node's own fetch, in a worker thread.
import { once } from 'node:events';
import { test } from 'node:test';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { startServer } from '../support/server.mjs';

if (isMainThread) {
  for (const module of ['extents', 'network']) {
    test(`node: ${module}`, async (parent) => {
      const server = await startServer(), worker = new Worker(new URL(import.meta.url), { workerData: { module, origin: server.origin } });
      parent.after(() => Promise.all([worker.terminate(), server.close()]));
      const [results] = await once(worker, 'message');
      for (const [name, error] of results) await parent.test(name, () => (error ? Promise.reject(new Error(error)) : undefined));
    });
  }
} else {
  globalThis.testOrigin = workerData.origin;
  const { default: tests } = await import(`./page/${workerData.module}.mjs`), results = [];
  for (const [name, run] of Object.entries(tests)) results.push([name, await run().then(() => undefined, String)]);
  parentPort.postMessage(results);
}
