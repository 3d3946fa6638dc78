// Gives a thread in Node the few globals that the page tests use. The package itself needs none of them.
import { parentPort, Worker } from 'node:worker_threads';
import '../../dist/node/index.js';

Array.fromAsync ??= async (iterable) => {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
};

Promise.withResolvers ??= () => {
  const parts = {};
  return Object.assign(parts, { promise: new Promise((resolve, reject) => Object.assign(parts, { resolve, reject })) });
};

globalThis.Worker = class extends Worker {
  constructor(url) {
    super(url, { execArgv: ['--import', import.meta.url] });
  }

  addEventListener(type, listener) {
    this.on(type, (data) => listener({ data }));
  }
};

if (parentPort) {
  Object.assign(globalThis, {
    addEventListener: parentPort.addEventListener.bind(parentPort),
    postMessage: parentPort.postMessage.bind(parentPort),
    close: () => process.exit(),
  });
}
