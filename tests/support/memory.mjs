// Measures a page's memory that cannot shrink: every wasm heap and shared buffer that has not been collected, in the page and in its workers.
import { configure } from '../../dist/index.js';
import { watchWorkers } from './page.mjs';

function spy() {
  const held = [], watched = (type) => new Proxy(type, { construct: (_, args) => held[held.push(new WeakRef(new type(...args))) - 1].deref() });
  WebAssembly.Instance = watched(WebAssembly.Instance);
  if (globalThis.SharedArrayBuffer) globalThis.SharedArrayBuffer = watched(SharedArrayBuffer);
  return async () => {
    // What the first collection finalizes, the second frees.
    for (let round = 0; round < 2; round++) {
      await (globalThis.gc ? globalThis.gc() : globalThis.TestUtils.gc());
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
    return held.map((item) => item.deref()).reduce((sum, item) => sum + (item ? (item.exports?.memory.buffer ?? item).byteLength : 0), 0);
  };
}

/** Call it before Millrace starts. Gives a function that gives the megabytes, and the workers. */
export function watchMemory() {
  const script = `const bytes = (${spy})(); addEventListener('message', async ({ data }) => data.port?.postMessage(await bytes())); importScripts('${location.origin}/dist/worker.js');`;
  configure({ workerUrl: URL.createObjectURL(new Blob([script], { type: 'text/javascript' })) });
  const ownBytes = spy(), workers = watchWorkers();
  const ask = (worker) => new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => resolve(data);
    worker.postMessage({ port: port2 }, [port2]);
  });
  const megabytes = async () => (await Promise.all(workers.filter(({ hasEnded }) => !hasEnded).map(ask))).reduce((sum, bytes) => sum + bytes, await ownBytes()) / 1e6;
  return { megabytes, workers };
}
