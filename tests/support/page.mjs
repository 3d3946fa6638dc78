// Helpers for tests that run in a page.
import { MillraceError } from '../../dist/index.js';
import { assert, config } from '../../node_modules/chai/index.js';

config.truncateThreshold = 400;
export { assert };

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const utf8 = (text) => new TextEncoder().encode(text);
export const range = (length) => Array.from({ length }, (_, i) => i);
export const collect = (iterable) => Array.fromAsync(iterable);

/** A seeded generator of integers below a bound. */
export function random(seed) {
  return (bound) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor(seed / 2 ** 32 * bound);
  };
}

/** A dense or ragged tensor as nested arrays. */
export function nested(tensor) {
  const data = Array.from(tensor.data);
  if (tensor.kind === 'ragged') {
    return tensor.rowSplits.reduceRight((items, splits) => range(splits.length - 1).map((i) => items.slice(splits[i], splits[i + 1])), data);
  }
  const build = ([size, ...rest], next) => (size === undefined ? next() : range(size).map(() => build(rest, next)));
  let at = 0;
  return build(tensor.shape, () => data[at++]);
}

export const plain = (element) => Object.fromEntries(Object.entries(element).map(([name, tensor]) => [name, nested(tensor)]));
export const rows = async (dataset) => (await collect(dataset)).map(plain);
export const column = async (dataset, name) => (await collect(dataset)).map((element) => nested(element[name]));

/** Checks that `action` fails with a MillraceError like `expected`, whose `message` is a pattern. Returns the error. */
export async function fails(action, { message = /./, ...expected }) {
  const error = await (async () => (typeof action === 'function' ? action() : action))().then(() => undefined, (thrown) => thrown);
  assert.instanceOf(error, MillraceError, 'it should fail');
  assert.match(error.message, message);
  assert.deepInclude(error, expected, error.message);
  return error;
}

/** The elements that come before an error, and that error. */
export async function untilError(iterable) {
  const elements = [];
  try {
    for await (const element of iterable) elements.push(element);
  } catch (error) {
    return { elements, error };
  }
  return assert.fail('it should fail');
}

/** Puts a file on the test server, and returns its URL. */
export async function serve(content, name = `${Math.random().toString(36).slice(2)}.txt`) {
  await fetch(`/files/${name}`, { method: 'PUT', body: content });
  return `/files/${name}`;
}

export const traffic = async (url) => (await fetch(`${url}?stats`)).json();

/** Runs this thread's garbage collector, which browser.mjs exposes. */
export const collectGarbage = async () => void await (globalThis.gc ? gc() : globalThis.TestUtils.gc());

export async function eventually(check, what) {
  for (let waited = 0; !await check(); waited += 20) {
    assert.isBelow(waited, 10_000, `waited in vain until ${what}`);
    await sleep(20);
  }
}

/** Two tasks, without a timer's delay. */
function twoTasks() {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => port1.postMessage(0);
    port2.onmessage = () => resolve(port2.close());
    port2.postMessage(0);
  });
}

/** A stream of `bytes`, cut wherever `size()` says. The pieces come too far apart to be joined again. */
export function streamOf(bytes, size) {
  let at = 0;
  return new ReadableStream({
    pull: (controller) => twoTasks().then(() => (at < bytes.length ? controller.enqueue(bytes.slice(at, at += size())) : controller.close())),
  }, { highWaterMark: 0 });
}

export const compress = async (content, format = 'gzip') =>
  new Uint8Array(await new Response(new Blob([content]).stream().pipeThrough(new CompressionStream(format))).arrayBuffer());

/** Makes the page's workers reachable, from now on. */
export function watchWorkers() {
  const workers = [];
  globalThis.Worker = class extends Worker {
    constructor(...args) {
      super(...args);
      this.messages = [];
      this.addEventListener('message', ({ data }) => this.messages.push(data.type));
      workers.push(this);
    }

    terminate() {
      this.hasEnded = true;
      super.terminate();
    }
  };
  return workers;
}
