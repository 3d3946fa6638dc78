import assert from 'node:assert/strict';
import { test } from 'node:test';
import { withPage } from '../support/browser.mjs';

/** Runs the main job on `times` copies of 4 MB. Memory is every wasm heap and shared buffer, none of which can shrink. */
async function measure(times) {
  const millrace = await import('/dist/index.js'), { corpus, mainJob } = await import('/tests/support/main-job.mjs');
  const { serve, watchWorkers } = await import('/tests/support/page.mjs');
  const spy = () => {
    const held = [];
    WebAssembly.Instance = new Proxy(WebAssembly.Instance, { construct: (type, args) => held[held.push(new type(...args)) - 1] });
    if (globalThis.SharedArrayBuffer) globalThis.SharedArrayBuffer = new Proxy(SharedArrayBuffer, { construct: (type, args) => held[held.push(new type(...args)) - 1] });
    return () => held.reduce((sum, item) => sum + (item.exports?.memory.buffer ?? item).byteLength, 0);
  };
  const script = `const bytes = (${spy})(); addEventListener('message', ({ data }) => data.port?.postMessage(bytes())); importScripts('${location.origin}/dist/worker.js');`;
  millrace.configure({ workerUrl: URL.createObjectURL(new Blob([script], { type: 'text/javascript' })) });
  const ownBytes = spy(), workers = watchWorkers(), data = corpus(20_000);
  const [texts, vocabularies] = await Promise.all([data.texts, data.vocabularies].map((files) => Promise.all(files.map((file) => serve(file)))));

  const start = performance.now();
  let rows = 0;
  for await (const { src } of await mainJob(millrace, texts.map((url) => `${url}?times=${times}`), vocabularies)) rows += src.shape[0];
  const ms = performance.now() - start;
  const inWorkers = await Promise.all(workers.map((worker) => new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => resolve(data);
    worker.postMessage({ port: port2 }, [port2]);
  })));
  const inputMB = times * new Blob(data.texts).size / 1e6;
  return { rows, inputMB, ms: Math.round(ms), memoryMB: inWorkers.reduce((sum, bytes) => sum + bytes, ownBytes()) / 1e6 };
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
