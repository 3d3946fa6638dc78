// A user's worker: it serves functions, and attaches to any queue that it is sent.
import { FIFOQueue, Queue, serve } from '../../dist/index.js';

const range = (length) => Array.from({ length }, (_, i) => i);

serve({
  *count({ thread, threads, args: total }) {
    for (let x = thread; x < total; x += threads) yield { x };
  },
  async enqueueThenThrow({ queue, thread }) {
    await queue.enqueue({ x: thread });
    if (thread === 0) throw new Error('thread 0 broke');
    await new Promise(() => {});
  },
  exit: () => new Promise(() => close()),
  square({ x }) {
    if (x.data[0] === -1) throw new Error('no square of -1');
    // A slow row, so that one job gives several parcels.
    for (const end = Date.now() + 10; x.data[0] % 500 === 100 && Date.now() < end;);
    return { y: x.data[0] ** 2 };
  },
  double: ({ x }) => ({ x: x.data.map((value) => 2 * value) }),
});

/** Every word of an element's `words` is made from its producer and number, so a torn one shows. */
export const stamp = (producer, number, length) => new Int32Array(length).fill(number * 1000 + producer);

const JOBS = {
  async produce(queue, { producer, total, length = () => 4 }) {
    for (let number = 0; number < total;) {
      const size = number % 7 === 0 ? Math.min(5, total - number) : 1, numbers = range(size).map(() => number++);
      if (size === 1) await queue.enqueue({ producer, number: numbers[0], words: stamp(producer, numbers[0], length()) });
      else await queue.enqueueMany({ producer: numbers.map(() => producer), number: numbers, words: numbers.map((n) => stamp(producer, n, length())) });
    }
  },
  /** Large and small elements for ever, so that a termination often falls inside an enqueue. */
  flood: (queue, { producer }) => JOBS.produce(queue, { producer, total: 2e6, length: () => (Math.random() < 0.5 ? 4 : 100_000) }),
  async drain(queue) {
    for await (const _ of queue);
  },
  async consume(queue, { batch }) {
    const seen = [];
    for (;;) {
      const rows = await queue.dequeueUpTo(batch).catch((error) => { if (error.code !== 'OUT_OF_RANGE') throw error; });
      if (!rows) return Int32Array.from(seen);
      rows.number.data.forEach((number, row) => {
        const expected = number * 1000 + rows.producer.data[row];
        if (rows.words.data.subarray(4 * row, 4 * row + 4).some((word) => word !== expected)) throw new Error('a torn element');
        seen.push(expected);
      });
    }
  },
  byName: (_, options) => new FIFOQueue(options).enqueue({ x: 7 }),
  reshare(queue) {
    const handle = queue.share();
    postMessage({ handle }, handle.transfer);
  },
};

addEventListener('message', async ({ data: { job, handle, own, ...options } }) => {
  if (!job) return;
  try {
    const queue = own ? new FIFOQueue(own) : await Queue.attach(handle);
    postMessage({ attached: true });
    const result = await JOBS[job](queue, options);
    if (!own) queue.release();
    postMessage({ done: true, result });
  } catch (error) {
    postMessage({ done: true, error: `${error.code}: ${error.message}` });
  }
});
