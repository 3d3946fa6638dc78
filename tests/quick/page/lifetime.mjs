import { configure, FIFOQueue, fromIterable, QueueRunner, textLines } from '../../../dist/index.js';
import { assert, collect, collectGarbage, column, eventually, fails, range, serve, sleep, traffic, untilError, watchWorkers } from '../../support/page.mjs';

export const reload = true;

const LINE = 'some words on a line\n'.repeat(5000);
const sizes = (source) => textLines(source).map(({ line }) => ({ size: line.split().size() })).batch(1000);

function endless() {
  const state = { closed: false };
  state.dataset = fromIterable(function* () {
    try {
      for (;;) yield { x: 1 };
    } finally {
      state.closed = true;
    }
  });
  return state;
}

/** Each way to stop an iterator that has started. */
const STOPS = {
  async break(dataset) {
    for await (const _ of dataset) break;
  },
  async close(dataset) {
    const iterator = dataset.iterate({ workers: 2 });
    await iterator.next();
    await iterator.close();
    assert.isTrue((await iterator.next()).done);
  },
  async signal(dataset) {
    const controller = new AbortController(), iterator = dataset.iterate({ signal: controller.signal });
    await iterator.next();
    controller.abort('enough');
    await fails(iterator.next(), { code: 'CANCELLED', cause: 'enough' });
    await fails(iterator.next(), { code: 'CANCELLED' });
  },
};

/** A worker script that runs `prelude` and then the real one. */
const workerWith = (prelude) => URL.createObjectURL(new Blob([`${prelude}; importScripts('${location.origin}/dist/worker.js');`], { type: 'text/javascript' }));

export default {
  async 'stopping early ends the download and closes streams and iterators'() {
    for (const [name, stop] of Object.entries(STOPS)) {
      const url = await serve(LINE), feed = endless();
      await stop(sizes(`${url}?times=100000`));
      await eventually(async () => (await traffic(url)).open === 0, `${name} ends the download`);
      const { sent } = await traffic(url);
      await stop(feed.dataset);
      await eventually(() => feed.closed, `${name} closes the iterator`);
      let cancelled = false;
      await stop(sizes(new ReadableStream({ pull: (c) => c.enqueue(new TextEncoder().encode(LINE)), cancel() { cancelled = true; } })));
      await eventually(() => cancelled, `${name} cancels the stream`);
      assert.equal((await traffic(url)).sent, sent);
    }
  },

  async 'stopping early cancels a stream of elements that has gone quiet'() {
    let cancelled = false;
    await STOPS.break(fromIterable(new ReadableStream({ start: (c) => c.enqueue({ x: 1 }), cancel() { cancelled = true; } }), { fields: { x: 'int8' } }));
    await eventually(() => cancelled, 'the stream is cancelled');
  },

  async 'a signal ends a wait for data that never comes, and a run that filters everything out'() {
    const never = async function* () { yield await new Promise(() => {}); };
    const busy = textLines(new Blob([LINE])).repeat().filter(({ line }) => line.eq(''));
    for (const dataset of [fromIterable(never), fromIterable(never, { fields: { x: 'int8' } }), busy]) {
      await fails(collect(dataset.iterate({ signal: AbortSignal.timeout(100) })), { code: 'DEADLINE_EXCEEDED' });
    }
    await fails(collect(busy.iterate({ signal: AbortSignal.abort() })), { code: 'CANCELLED' });
  },

  async 'an iterator that is dropped is closed by the garbage collector'() {
    const feed = endless();
    await feed.dataset.iterate().next();
    await eventually(async () => await collectGarbage() ?? feed.closed, 'the iterator is closed');
  },

  async 'an iterator that was closed early is collected, and so is its source'() {
    const use = async () => {
      const bytes = new TextEncoder().encode(LINE), iterator = textLines(bytes).iterate();
      await iterator.next();
      await iterator.return();
      return [new WeakRef(iterator), new WeakRef(bytes)];
    };
    const held = await use();
    await eventually(async () => await collectGarbage() ?? held.every((item) => !item.deref()), 'both are collected');
  },

  async 'the buffers of runs and queues whose worker died are freed'({ isolated }) {
    if (!isolated) return 'there are no shared buffers';
    const workers = watchWorkers(), held = [], rows = textLines(new Blob([LINE])).repeat();
    globalThis.SharedArrayBuffer = new Proxy(SharedArrayBuffer, { construct: (type, args) => held[held.push(new WeakRef(new type(...args))) - 1].deref() });
    async function use() {
      const iterator = rows.iterate(), queue = new FIFOQueue({ capacity: 9, fields: { line: 'string' } });
      await iterator.next();
      await eventually(() => workers.every(({ messages }) => messages.includes('alive')), 'the workers are watched');
      for (const worker of workers.splice(0)) worker.terminate();
      const coordinator = new QueueRunner(queue, [rows]).start();
      await untilError(iterator);
      queue.release();
      await coordinator.join().catch(() => {});
    }
    for (const _ of range(8)) await use();
    assert.isAbove(held.length, 8);
    await eventually(async () => await collectGarbage() ?? held.filter((item) => item.deref()).length < 4, 'they are collected');
  },

  async 'iterators that are left open do not pile up, and each still goes on where it was'({ isolated }) {
    let buffers = 0;
    if (isolated) globalThis.SharedArrayBuffer = new Proxy(SharedArrayBuffer, { construct: (type, args) => (buffers++, new type(...args)) });
    const dataset = textLines(await serve(range(9).join('\n'))).shuffle(4, { seed: 1 }), expected = await column(dataset.iterate({ epoch: 0 }), 'line');
    const iterators = range(40).map(() => dataset.iterate({ epoch: 0 }));
    for (const iterator of iterators) await iterator.next();
    assert.isAtMost(buffers, 20);
    for (const iterator of iterators) assert.deepEqual(await column(iterator, 'line'), expected.slice(1));
  },

  async 'many runs use one worker and a few shared buffers'({ isolated }) {
    const workers = watchWorkers();
    let buffers = 0;
    if (isolated) globalThis.SharedArrayBuffer = new Proxy(SharedArrayBuffer, { construct: (type, args) => (buffers++, new type(...args)) });
    for (const _ of range(100)) await STOPS.break(sizes(new Blob([LINE])));
    assert.lengthOf(workers, 1);
    assert.isAtMost(buffers, 8);
    assert.equal(buffers > 0, isolated);
  },

  async 'the death of the lead or of a helper is an error, and the next run works'() {
    const workers = watchWorkers(), url = await serve(LINE);
    for (const victim of [1, 0]) {
      const iterator = sizes(`${url}?times=100000`).iterate({ workers: 2 }), before = workers.length;
      while (workers.length === before || workers.length < 2 || !workers.every((worker) => worker.messages.includes('alive'))) await iterator.next();
      workers[victim].terminate();
      const { error } = await untilError(iterator);
      assert.include(error, { name: 'MillraceError', code: 'UNAVAILABLE' });
      assert.match(error.message, /worker died/);
    }
    assert.lengthOf(await collect(sizes(url)), 5);
  },

  async 'a trap in a worker is an error'() {
    // A module whose one function is `unreachable`, called from inside the core in place of its clock.
    const trap = 'new WebAssembly.Instance(new WebAssembly.Module(Uint8Array.of(0,97,115,109,1,0,0,0,1,4,1,96,0,0,3,2,1,0,7,5,1,1,102,0,0,10,5,1,3,0,0,11))).exports.f';
    configure({ workerUrl: workerWith(`performance.now = ${trap}`) });
    await fails(collect(sizes(new Blob([LINE]))), { code: 'INTERNAL', message: /in a worker, the WebAssembly core trapped \(.*unreachable/ });
    configure({ workerUrl: '/dist/worker.js' });
    assert.lengthOf(await collect(sizes(new Blob([LINE]))), 5);
  },

  async 'a worker that cannot start is an error'() {
    configure({ workerUrl: '/no-such-worker.js' });
    await fails(collect(sizes(new Blob([LINE]))), { code: 'UNAVAILABLE', message: /could not start.*workerUrl/ });
  },

  async 'timers run while a consumer never waits for anything else'() {
    const iterator = textLines(new Blob([LINE])).repeat().iterate();
    await iterator.next();
    await sleep(100);
    let ticked = false, taken = 0;
    setTimeout(() => { ticked = true; }, 0);
    while (!ticked && taken++ < 1000) {
      await iterator.next();
      for (const until = performance.now() + 1; performance.now() < until;);
    }
    assert.isTrue(ticked);
    await iterator.close();
  },
};
