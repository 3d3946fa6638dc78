// The producer of the `millrace` contenders in handoff.mjs.
import { Queue } from '/millrace/index.js';

self.onmessage = async ({ data: { handle, manifest: { records, recordBytes }, perCall } }) => {
  const queue = await Queue.attach(handle), width = recordBytes / 4, all = new Int32Array(perCall * width);
  for (let i = 0; i < records; i += perCall) {
    const size = Math.min(perCall, records - i), words = size === perCall ? all : all.subarray(0, size * width);
    for (let r = 0; r < size; r++) words.fill(i + r, r * width, (r + 1) * width);
    await (perCall === 1 ? queue.enqueue({ words }) : queue.enqueueMany({ words }));
  }
  await queue.close();
};
