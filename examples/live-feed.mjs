// Batches the messages of a WebSocket as they arrive.
import { fromIterable } from 'millrace';

/**
 * The JSON messages of a socket. It is not a generator, which could not be stopped while it waits for a message.
 * A WebSocket cannot slow its sender down, so more than `maxWaiting` unread messages are an error.
 */
export function listen(url, maxWaiting = 100_000) {
  const socket = new WebSocket(url);
  const hangUp = () => {
    socket.onmessage = socket.onclose = null;
    socket.close();
  };
  const events = new ReadableStream({
    start(controller) {
      socket.onmessage = socket.onclose = (event) => {
        const isFull = event.type === 'message' && controller.desiredSize <= 0;
        controller.enqueue(isFull ? { reason: `more than ${maxWaiting} messages are waiting` } : event);
        if (isFull) hangUp();
      };
    },
    cancel: hangUp,
  }, { highWaterMark: maxWaiting }).getReader();
  return {
    async next() {
      const { done, value: event } = await events.read();
      if (event?.type === 'message') return { done: false, value: JSON.parse(event.data) };
      // 1000 is a normal close, and 1005 one that gave no code. A lost connection must not look like the end.
      if (done || event.code === 1000 || event.code === 1005) return { done: true };
      throw new Error(`the feed broke off: ${event.reason || `code ${event.code}`}`);
    },
    return: () => events.cancel().then(() => ({ done: true })),
    [Symbol.asyncIterator]() { return this; },
  };
}

export default async function main(print) {
  const batches = fromIterable(() => listen(`ws://${location.host}/feed`), { fields: { tick: 'int32', celsius: 'float32' } })
    .map((row) => ({ tick: row.tick, fahrenheit: row.celsius.mul(1.8).add(32) }))
    .batch(5);

  for await (const { tick, fahrenheit } of batches) {
    print(`From tick ${tick.data[0]}: ${Array.from(fahrenheit.data, (value) => value.toFixed(1)).join(' ')}`);
  }
}
