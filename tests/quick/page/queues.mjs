import { Feeder, FIFOQueue, fromQueue, PaddingFIFOQueue, PriorityQueue, Queue, RandomShuffleQueue } from '../../../dist/index.js';
import { assert, collect, column, fails, plain, random, range, sleep } from '../../support/page.mjs';
import { passExactlyOnce, startJob, surviveTerminations } from '../../support/threads.mjs';

const numbers = (capacity, options) => new FIFOQueue({ capacity, fields: { x: 'int32' }, ...options });
const drain = async (queue) => (await queue.close({ cancelPendingEnqueues: true }), column(queue, 'x'));
const INVALID = { code: 'INVALID_ARGUMENT' };

/** Runs a test on the owner's end of a queue, and on an attached one, which on a plain page goes by port. */
const onBothEnds = (test) => async () => {
  await test(async (queue) => queue);
  await test((queue) => Queue.attach(queue.share()));
};

export default {
  async 'stats gives the fill, and the waits of every end'() {
    const queue = numbers(1), guest = await Queue.attach(queue.share());
    await queue.enqueue({ x: 1 });
    assert.deepEqual(await guest.stats(), { size: 1, capacity: 1, closed: false, producerWaitMs: 0, consumerWaitMs: 0 });
    const blocked = guest.enqueue({ x: 2 });
    await guest.size();
    await sleep(60);
    await Promise.all([queue.dequeue(), blocked]);
    await queue.dequeue();
    assert.isAbove((await queue.stats()).producerWaitMs, 50);
    assert.isBelow((await queue.stats()).consumerWaitMs, 50);
    await Promise.all([queue.dequeue(), sleep(60).then(() => queue.enqueue({ x: 3 }))]);
    assert.isAbove((await guest.stats()).consumerWaitMs, 50);
  },

  'every dtype and kind goes in and out, singly and in batches': onBothEnds(async (reach) => {
    const scalars = { float32: 0.5, float64: 0.1, int8: -8, int16: -16, int32: -32, int64: -(2n ** 63n), uint8: 255, uint16: 65535, bool: true, string: '語😀', bytes: Uint8Array.of(0, 255) };
    const fields = { ...Object.fromEntries(Object.keys(scalars).map((dtype) => [dtype, dtype])), ragged: { dtype: 'string', kind: 'ragged' }, sparse: { dtype: 'int8', kind: 'sparse' } };
    const sparse = (size) => ({ kind: 'sparse', dtype: 'int8', indices: Int32Array.of(size - 1), values: Int8Array.of(size), shape: [size] });
    for (const Kind of [FIFOQueue, PaddingFIFOQueue, PriorityQueue]) {
      const queue = await reach(new Kind({ capacity: Infinity, fields, ...Kind === PriorityQueue && { priorityField: 'float64' } }));
      for (const size of [1, 2, 5]) await queue.enqueue({ ...scalars, ragged: [['a'], range(size).map(String)], sparse: sparse(size) });
      const { sparse: one, ...rest } = await queue.dequeue();
      assert.deepEqual([one, plain(rest)], [sparse(1), { ...scalars, bool: 1, ragged: [['a'], ['0']] }]);
      const batch = await queue.dequeueMany(2);
      assert.deepEqual(batch.sparse, { kind: 'sparse', dtype: 'int8', indices: Int32Array.of(0, 1, 1, 4), values: Int8Array.of(2, 5), shape: [2, 5] });
      assert.deepEqual(batch.ragged.rowSplits, [Int32Array.of(0, 2, 4), Int32Array.of(0, 1, 3, 4, 9)]);
      await queue.enqueueMany(batch);
      assert.deepEqual(await queue.dequeueUpTo(2), batch);
    }
  }),

  'a refusal says what was expected and what came, and changes nothing': onBothEnds(async (reach) => {
    const queue = await reach(new FIFOQueue({ capacity: 4, fields: { x: { dtype: 'float32', shape: [2] }, y: 'string' } }));
    await fails(queue.enqueue({ x: [1, 2] }), { ...INVALID, message: /expected the fields x, y, found x$/ });
    await fails(queue.enqueue({ x: new Float64Array(2), y: '' }), { ...INVALID, field: 'x', message: /expected dtype float32, found float64/ });
    await fails(queue.enqueue({ x: [1, 2, 3], y: '' }), { ...INVALID, field: 'x', message: /expected shape \[2\], found \[3\]/ });
    await fails(queue.enqueueMany({ x: [[1, 2], [3]], y: ['a', 'b'] }), { ...INVALID, field: 'x', enqueued: 0 });
    await fails(queue.enqueueMany({ x: new Float32Array(4), y: ['a'] }), { ...INVALID, field: 'y', message: /expected 2 rows.*found 1/ });
    await fails(queue.dequeueMany(1.5), INVALID);
    assert.equal(await queue.size(), 0);
    await fails(() => new FIFOQueue({ capacity: 1, fields: { x: { dtype: 'int8', shape: [null] } } }), { ...INVALID, message: /PaddingFIFOQueue/ });
  }),

  'an aborted call loses and duplicates nothing': onBothEnds(async (reach) => {
    const queue = await reach(numbers(3)), soon = () => ({ signal: AbortSignal.timeout(20) });
    await fails(queue.enqueueMany({ x: range(5) }, soon()), { code: 'DEADLINE_EXCEEDED', enqueued: 3 });
    await fails(queue.dequeueMany(4, soon()), { code: 'DEADLINE_EXCEEDED' });
    await fails(queue.dequeue({ signal: AbortSignal.abort() }), { code: 'CANCELLED' });
    assert.deepEqual(await drain(queue), [0, 1, 2]);

    const racing = await reach(numbers(4)), next = random(5), received = [];
    const impatient = () => {
      const controller = new AbortController();
      const when = [queueMicrotask, setTimeout, () => {}][next(3)];
      when(() => controller.abort());
      return { signal: controller.signal };
    };
    const produce = async () => {
      for (let sent = 0; sent < 600;) {
        const x = range(Math.min(1 + next(9), 600 - sent)).map((i) => sent + i);
        sent += await racing.enqueueMany({ x }, impatient()).then(() => x.length, (error) => error.enqueued);
      }
      await racing.close();
    };
    const consume = async () => {
      while (received.length < 600) received.push(...await racing.dequeueUpTo(1 + next(9), impatient()).then(({ x }) => x.data, () => []));
    };
    await Promise.all([produce(), consume()]);
    assert.deepEqual(received, range(600));
  }),

  "a producer's failure comes after its elements, to every consumer": onBothEnds(async (reach) => {
    const own = numbers(9), queue = await reach(own), boom = new RangeError('boom');
    await queue.enqueueMany({ x: [1, 2, 3] });
    await queue.fail(boom);
    assert.deepEqual(plain(await own.dequeue()), { x: 1 });
    assert.strictEqual(await collect(queue).catch((error) => error), boom);
    assert.match(await collect(fromQueue(own)).catch((error) => error.message), /boom/);
    await fails(queue.enqueue({ x: 4 }), { code: 'CANCELLED' });
  }),

  async 'an unbounded queue grows, keeps its rows when it is shared, and serves a seeded order'() {
    const queue = numbers(Infinity);
    for (const start of range(200)) await queue.enqueueMany({ x: Int32Array.from(range(1000), (i) => 1000 * start + i) });
    const attached = await Queue.attach(queue.share());
    assert.equal(await attached.size(), 200_000);
    await attached.close();
    assert.deepEqual((await column(fromQueue(attached).batch(50_000), 'x')).flat(), range(200_000));

    const shuffled = async (seed) => {
      const mixer = new RandomShuffleQueue({ capacity: 50, fields: { x: 'int32' }, seed });
      await mixer.enqueueMany({ x: range(50) });
      return drain(mixer);
    };
    assert.deepEqual(await shuffled(1), await shuffled(1));
    assert.notDeepEqual(await shuffled(), await shuffled());
    const urgent = new PriorityQueue({ capacity: 9, fields: { x: 'float32' }, priorityField: 'x' });
    await urgent.enqueueMany({ x: [0.5, -Infinity, -0.25, 3, -2] });
    await fails(urgent.enqueue({ x: NaN }), INVALID);
    assert.deepEqual(await drain(urgent), [-Infinity, -2, -0.25, 0.5, 3]);
  },

  'rows of any size stay whole when a queue reorders them': onBothEnds(async (reach) => {
    for (const width of [1, 3, 100, 129, 1000]) {
      const options = { capacity: 300, fields: { x: { dtype: 'int32', shape: [width] }, rank: 'int32' } }, rank = range(300).map((row) => row * 7 % 300);
      for (const owned of [new RandomShuffleQueue(options), new PriorityQueue({ ...options, priorityField: 'rank' })]) {
        const queue = await reach(owned), seen = [];
        await queue.enqueueMany({ x: rank.map((row) => range(width).map((i) => row * width + i)), rank });
        for (const count of [1, 2, 97, 200]) {
          const { x, rank: ranks } = await queue.dequeueMany(count);
          assert.isTrue(x.data.every((value, i) => value === ranks.data[Math.floor(i / width)] * width + i % width));
          seen.push(...ranks.data);
        }
        assert.deepEqual(owned instanceof PriorityQueue ? seen : seen.sort((a, b) => a - b), range(300));
        await queue.close();
      }
    }
  }),

  async 'large elements come out whole, each on a buffer of its own'() {
    const queue = new FIFOQueue({ capacity: 1, fields: { x: { dtype: 'int32', shape: [100_000] } } }), arrays = [];
    for (const value of range(60)) {
      await queue.enqueue({ x: new Int32Array(100_000).fill(value) });
      arrays.push((await queue.dequeue()).x.data);
      await sleep(2);
    }
    assert.isTrue(arrays.every((array, value) => array.buffer.byteLength === 400_000 && array.every((word) => word === value)));
  },

  async 'a shared name gives the same queue, in a worker too, or names the mismatch'() {
    const options = { capacity: 2, fields: { x: 'int32' }, sharedName: 'inbox' }, queue = new FIFOQueue(options), job = startJob('byName', queue, options);
    assert.deepEqual(plain(await new FIFOQueue(options).dequeue()), { x: 7 });
    job.worker.terminate();
    await fails(() => new PaddingFIFOQueue(options), { ...INVALID, message: /"inbox".*kind FIFOQueue, but PaddingFIFOQueue/ });
    await fails(() => new FIFOQueue({ ...options, capacity: 3 }), { message: /capacity 2, but 3/ });
    await fails(() => new FIFOQueue({ ...options, fields: { x: 'int8' } }), { message: /dtypes of "x".*int32.*int8/ });
    await fails(() => new FIFOQueue({ ...options, fields: { x: { dtype: 'int32', shape: [1] } } }), { message: /shapes of "x"/ });
    queue.release();
    new PaddingFIFOQueue(options).release();
  },

  async 'labelled axes come out again, and batches gain `batch`'() {
    const axes = [{ name: 'channel', ticks: ['r', 'g'] }], pixel = { dtype: 'uint8', shape: [2], data: Uint8Array.of(1, 2), axes };
    const queue = new FIFOQueue({ capacity: 9, fields: { pixel: { dtype: 'uint8', shape: [2], axes } } });
    await queue.enqueue({ pixel });
    const batch = await queue.dequeueMany(1);
    assert.deepEqual(batch.pixel.axes, [{ name: 'batch' }, ...axes]);
    await queue.enqueueMany(batch);
    assert.deepEqual((await queue.dequeue()).pixel, { kind: 'dense', ...pixel });
    await fails(queue.enqueueMany({ pixel: { ...batch.pixel, axes: ['time', ...axes] } }), { ...INVALID, message: /first axis must be "batch"/ });
    await fails(queue.enqueue({ pixel: { ...pixel, axes: ['band'] } }), { ...INVALID, field: 'pixel', message: /expected the axes \(channel/ });
  },

  '4 producers and 2 consumers pass each element once, in order': () => passExactlyOnce(20_000),
  'terminated workers cause no hang and no torn element': () => surviveTerminations(12),

  async 'when its owner goes, a queue is UNAVAILABLE, even through a second hand'() {
    const owner = startJob('reshare', undefined, { own: { capacity: 1, fields: { x: 'int32' } } }), { handle } = await owner.next('handle');
    const first = await Queue.attach(handle), second = await Queue.attach(first.share());
    await fails(Queue.attach(handle), { code: 'FAILED_PRECONDITION' });
    await first.enqueue({ x: 1 });
    first.release();
    assert.deepEqual(plain(await second.dequeue()), { x: 1 });
    const waiting = second.dequeue();
    owner.worker.terminate();
    await fails(waiting, { code: 'UNAVAILABLE' });
    await fails(second.size(), { code: 'UNAVAILABLE' });

    const own = numbers(1), guest = await Queue.attach(own.share()), blocked = guest.dequeue(), late = own.share();
    own.release();
    await fails(blocked, { code: 'UNAVAILABLE' });
    await fails(Queue.attach(late), { code: 'UNAVAILABLE' });
  },

  async 'when the only producer or consumer dies, the other side is told, and the queue still works'() {
    const fields = { producer: 'int32', number: 'int32', words: { dtype: 'int32', shape: [null] } }, element = { producer: 0, number: 0, words: [] };
    await Promise.all([['flood', (queue) => queue.dequeue()], ['drain', (queue) => queue.enqueue(element)]].map(async ([name, use]) => {
      const queue = new PaddingFIFOQueue({ capacity: 1, fields }), job = startJob(name, queue, { producer: 1 });
      for (const _ of range(3)) await use(queue);
      job.worker.terminate();
      await fails(async () => { for (;;) await use(queue); }, { code: 'UNAVAILABLE', message: /has died/ });
      const replacement = startJob(name, queue, { producer: 2 });
      for (const _ of range(3)) await use(queue);
      replacement.worker.terminate();
    }));
  },

  async 'a loop that never has to wait lets timers run'() {
    const queue = numbers(1);
    let ticked = false;
    void sleep(1).then(() => { ticked = true; });
    for (let turns = 0; !ticked; turns++) {
      assert.isBelow(turns, 2e6);
      await queue.enqueue({ x: 1 });
      await queue.dequeue();
    }
  },

  async 'a Feeder serves another document, which may come first'() {
    const frame = Object.assign(document.createElement('iframe'), { src: '/page' });
    await new Promise((resolve) => { document.body.append(frame); frame.onload = resolve; });
    const sent = frame.contentWindow.eval(`import('/dist/index.js').then(async ({ Feeder }) => {
      const queue = await Feeder.connect('lab');
      await queue.enqueueMany({ x: [1, 2, 3, 4, 5] });
      await queue.close();
    })`);
    await sleep(200);
    const queue = numbers(2), feeder = new Feeder('lab', queue);
    assert.deepEqual(await column(queue, 'x'), [1, 2, 3, 4, 5]);
    await sent;
    feeder.close();
    frame.remove();
    await fails(Feeder.connect('lab', { signal: AbortSignal.timeout(50) }), { code: 'DEADLINE_EXCEEDED' });
  },
};
