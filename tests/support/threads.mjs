// Queues under load from real workers. The quick and the long tests differ only in size.
import { FIFOQueue, PaddingFIFOQueue } from '../../dist/index.js';
import { assert, random, range, sleep } from './page.mjs';

export const newWorker = () => new Worker(new URL('worker.mjs', import.meta.url), { type: 'module' });

/** Starts one of the jobs in worker.mjs. `next(key)` waits for a message that has that key. */
export function startJob(job, queue, options = {}) {
  const worker = newWorker(), handle = queue?.share();
  const next = (key) => new Promise((resolve) => worker.addEventListener('message', ({ data }) => data[key] && resolve(data)));
  const done = next('done').then(({ result, error }) => (error ? Promise.reject(new Error(error)) : result));
  worker.postMessage({ job, handle, ...options }, handle?.transfer);
  return { worker, next, attached: next('attached'), done };
}

export async function passExactlyOnce(total) {
  const queue = new FIFOQueue({ capacity: 256, fields: { producer: 'int32', number: 'int32', words: { dtype: 'int32', shape: [4] } } });
  const start = performance.now(), consumers = [1, 17].map((batch) => startJob('consume', queue, { batch }));
  const producers = range(4).map((producer) => startJob('produce', queue, { producer, total: total / 4 }));
  await Promise.all(producers.map((job) => job.done));
  await queue.close();
  const counts = new Uint8Array(total);
  for (const seen of await Promise.all(consumers.map((job) => job.done))) {
    const last = [-1, -1, -1, -1];
    assert.isAbove(seen.length, 0);
    for (const stamp of seen) {
      const producer = stamp % 1000, number = Math.floor(stamp / 1000);
      if (number <= last[producer]) assert.fail(`producer ${producer}: ${number} came after ${last[producer]}`);
      last[producer] = number;
      counts[number * 4 + producer]++;
    }
  }
  assert.isTrue(counts.every((count) => count === 1));
  for (const job of [...producers, ...consumers]) job.worker.terminate();
  return `${total} elements in ${Math.round(performance.now() - start)} ms`;
}

/** The page consumes while producers, and every eighth time a consumer, are terminated at random moments. */
export async function surviveTerminations(count) {
  const queue = new PaddingFIFOQueue({ capacity: 16, fields: { producer: 'int32', number: 'int32', words: { dtype: 'int32', shape: [null] } } });
  const next = random(11), seen = new Set();
  let longestStallMs = 0, tick = performance.now();
  const heartbeat = setInterval(() => {
    longestStallMs = Math.max(longestStallMs, performance.now() - tick);
    tick = performance.now();
  }, 10);
  const consumed = (async () => {
    for await (const { producer: { data: [producer] }, number: { data: [number] }, words: { data } } of queue) {
      if (![4, 100_000].includes(data.length) || data.some((word) => word !== number * 1000 + producer)) assert.fail('a torn element');
      // Order is not checked: rows that a dead consumer never read go back, behind later ones that the page has had.
      if (seen.has(data[0])) assert.fail('an element came twice');
      seen.add(data[0]);
    }
  })();
  await queue.enqueue({ producer: 999, number: 0, words: new Int32Array(4).fill(999) });
  await Promise.race([consumed, Promise.all([0, 1].map(async (lane) => {
    for (let producer = lane; producer < count; producer += 2) {
      const job = startJob(producer % 8 === 7 ? 'drain' : 'flood', queue, { producer });
      if (next(10) > 0) await job.attached;
      await sleep(next(30));
      job.worker.terminate();
    }
  }))]);
  await queue.close();
  await consumed;
  clearInterval(heartbeat);
  assert.isAbove(new Set([...seen].map((stamp) => stamp % 1000)).size, count / 4);
  return `${count} terminations, ${seen.size} elements, longest stall of the page ${Math.round(longestStallMs)} ms`;
}
