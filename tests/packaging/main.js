// An app for bundlers.
import { fromArrays } from 'millrace';
import { job } from './job.js';

const worker = () => new Worker(new URL('./worker.js', import.meta.url), { type: 'module' });

const inWorker = (text) => new Promise((resolve, reject) => {
  Object.assign(worker(), { onmessage: ({ data }) => data.result && resolve(data.result), onerror: reject }).postMessage({ text });
});

async function run() {
  const text = new URL('/text.txt', location).href;
  const [{ x }] = await fromArrays({ x: [2, 3] }).mapJs({ worker, name: 'square' }).batch(2).toArray();
  return { page: await job('/text.txt'), worker: await inWorker(text), squares: [...x.data] };
}

globalThis.result = run();
