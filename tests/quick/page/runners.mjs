import {
  batch, Coordinator, enqueueData, FIFOQueue, fromArrays, fromIterable, inputProducer, parallelRead, perClassQueues, prefetchQueue, QueueRunner,
  rejectionSample, shuffleBatch, stratifiedSample, stringInputProducer, textLines, where,
} from '../../../dist/index.js';
import { assert, collect, column, fails, plain, random, range, rows, serve, untilError, utf8 } from '../../support/page.mjs';
import { newWorker as worker } from '../../support/threads.mjs';

const newQueue = (capacity = 8) => new FIFOQueue({ capacity, fields: { x: 'int32' } });
const numbers = (values) => fromArrays({ x: Int32Array.from(values) });
const sorted = (values) => values.toSorted((a, b) => a - b);
const INVALID = { code: 'INVALID_ARGUMENT' };

/** 60,000 labels with shares 0.8, 0.15 and 0.05. */
const labelled = (next = random(1)) => fromArrays({ label: Int32Array.from(range(60_000), () => { const draw = next(100); return (draw >= 80) + (draw >= 95); }) });

/** Pearson's statistic for the labels against `target`. For three classes, 13.8 is its 99.9th percentile. */
async function misfit(dataset, target) {
  const labels = (await column(dataset.batch(10_000), 'label')).flat();
  const statistic = target.reduce((sum, share, label) => sum + (labels.filter((own) => own === label).length - share * labels.length) ** 2 / (share * labels.length), 0);
  return { statistic, kept: labels.length };
}

export default {
  async 'datasets, workers and functions fill one queue, which the last one closes'() {
    const queue = newQueue(), coordinator = new Coordinator();
    new QueueRunner(queue, [numbers(range(500).map((x) => 1000 + x)), { worker, name: 'count', threads: 3, args: 1000 }]).start(coordinator);
    new QueueRunner(queue, [function* () { yield { x: 1500 }; }, ({ queue }) => queue.enqueue({ x: 1501 })]).start(coordinator);
    const batches = await column(batch(queue, 100), 'x');
    await coordinator.join();
    assert.lengthOf(batches.at(-1), 2);
    assert.deepEqual(sorted(batches.flat()), range(1502));
  },

  async 'the first error stops every runner, and reaches consumers and join'() {
    const [failing, other] = [newQueue(), newQueue()], coordinator = new QueueRunner(other, numbers([1]).repeat()).start();
    new QueueRunner(failing, { worker, name: 'enqueueThenThrow', threads: 2 }).start(coordinator);
    for (const outcome of [collect(failing), collect(other), coordinator.join()].map((promise) => promise.catch((error) => error))) {
      assert.include(await outcome, { code: 'UNKNOWN', message: 'thread 0 broke' });
    }
    assert.isTrue(coordinator.signal.aborted);
    const failures = [
      [textLines('/files/absent').map(({ line }) => ({ x: line.split().size() })), { code: 'NOT_FOUND', source: '/files/absent' }],
      [{ worker, name: 'exit' }, { code: 'UNAVAILABLE', message: /"exit" died/ }],
      [{ worker, name: 'absent' }, { ...INVALID, message: /no function "absent", only count/ }],
      [{ worker: () => new Worker('/absent.js'), name: 'count' }, { code: 'UNAVAILABLE', message: /could not load/ }],
    ];
    for (const [producer, expected] of failures) {
      const queue = newQueue();
      new QueueRunner(queue, producer).start();
      await fails(collect(queue), expected);
    }
  },

  async 'a stop request, or a consumer that has had enough, ends endless producers cleanly'() {
    for (const stop of [(_, coordinator) => coordinator.requestStop(), (queue) => queue.close({ cancelPendingEnqueues: true }), (queue) => queue.release()]) {
      const queue = newQueue(), producers = [numbers([1]).repeat(), { worker, name: 'count', args: 2e9 }, () => new Promise(() => {})];
      const coordinator = new QueueRunner(queue, producers).start();
      await queue.dequeueMany(20);
      await stop(queue, coordinator);
      await coordinator.join();
    }
  },

  async "a dataset is checked against the queue's fields"() {
    await fails(() => new QueueRunner(newQueue(), fromArrays({ x: [1] })), { ...INVALID, field: 'x', message: /expects int32, but the dataset gives float32/ });
    const pairs = new FIFOQueue({ capacity: 9, fields: { n: 'int32', words: { dtype: 'string', shape: [2] } } });
    new QueueRunner(pairs, textLines(new File(['a b\nc d\ne\n'], 'f.txt')).map(({ line }) => ({ words: line.split(), n: line.split().size() }))).start();
    assert.deepEqual(plain(await pairs.dequeueMany(2)), { n: [2, 2], words: [['a', 'b'], ['c', 'd']] });
    await fails(pairs.dequeue(), { ...INVALID, source: 'f.txt', line: 3, field: 'words', message: /expected shape \[2\], found \[1\]/ });
  },

  async 'mapJs keeps the order, on this thread and in workers, by row and by batch'() {
    const data = numbers(range(3000)), fields = { y: 'float64' }, calls = [];
    const squares = [
      data.mapJs(({ x }) => ({ y: calls.push(x.data[0]) && x.data[0] ** 2 }), { fields }),
      data.mapJs(async ({ x }) => ({ y: x.data[0] ** 2 }), { fields }),
      data.mapJs(({ x }) => ({ y: Float64Array.from(x.data, (value) => value ** 2) }), { fields, batched: true }),
      data.mapJs({ worker, name: 'square', threads: 2 }, { fields }),
    ];
    for (const dataset of squares) assert.deepEqual((await column(dataset.batch(500), 'y')).flat(), range(3000).map((x) => x * x));
    assert.deepEqual(calls, range(3000));
    assert.deepEqual(await column(numbers([1, 2]).mapJs({ worker, name: 'double' }, { batched: true }).repeat(2), 'x'), [2, 4, 2, 4]);
  },

  async 'an error in mapJs comes after the rows before it, and names its row'() {
    const data = numbers(range(200).map((x) => (x === 150 ? -1 : x))), boom = new Error('boom');
    const here = await untilError(data.mapJs((row) => { if (row.x.data[0] < 0) throw boom; return row; }));
    assert.deepEqual([here.elements.length, here.error === boom], [150, true]);
    const away = await untilError(data.mapJs({ worker, name: 'square', threads: 2 }, { fields: { y: 'int32' } }));
    assert.lengthOf(away.elements, 150);
    assert.include(away.error, { detail: 'no square of -1', source: 'fromArrays', record: 150 });
    await fails(collect(data.mapJs((row) => row, { fields: { x: 'uint8' } })), { ...INVALID, record: 0, message: /dtype int32|found int32/ });
    await fails(collect(data.mapJs(({ x }) => ({ x: x.data[0] }), { fields: { x: 'uint8' } })), { ...INVALID, record: 150, field: 'x' });
    await fails(collect(data.mapJs(({ x }) => ({ x: x.data.subarray(1) }), { batched: true })), { ...INVALID, message: /as many rows/ });
  },

  async 'input producers give each value once an epoch, in a seeded order'() {
    const values = () => column(inputProducer(Int32Array.from(range(20)), { epochs: 2, seed: 3 }), 'value'), order = await values();
    assert.deepEqual([sorted(order.slice(0, 20)), sorted(order.slice(20))], [range(20), range(20)]);
    assert.notDeepEqual(order.slice(0, 20), order.slice(20));
    assert.deepEqual(await values(), order);
    const endless = stringInputProducer('f{0..1}', { shuffle: false });
    assert.deepEqual((await endless.dequeueMany(5)).value.data, ['f0', 'f1', 'f0', 'f1', 'f0']);
    endless.release();
    await fails(() => stringInputProducer([]), INVALID);
  },

  async 'parallel readers give every record once, with its key'() {
    await Promise.all(range(7).map((file) => serve(range(50).map((line) => `${file} ${line}\n`).join(''), `shard-${file}.txt`)));
    const read = (pattern, options) => parallelRead(stringInputProducer(pattern, { epochs: 1 }), (name) => textLines(name), options);
    const records = await rows(await read('/files/shard-{0..6}.txt', { readers: 3, minAfterDequeue: 20 }));
    assert.equal(new Set(records.map(({ key }) => key)).size, 350);
    for (const { key, line } of records) assert.equal(key, `/files/shard-${line[0]}.txt:${Number(line.slice(2)) + 1}`);
    await fails(collect(await read('/files/shard-{0..7}.txt')), { code: 'NOT_FOUND', source: '/files/shard-7.txt' });
  },

  async 'prefetchQueue, enqueueData, batch and shuffleBatch'() {
    const words = textLines(utf8('a\nb c\nd\n')).map(({ line }) => ({ words: line.split() }));
    assert.deepEqual(plain(await prefetchQueue(words, { threads: 2, dynamicPad: true }).dequeueUpTo(9)), { words: [['a', ''], ['b', 'c'], ['d', '']] });
    await fails(prefetchQueue(words).dequeueMany(2), { ...INVALID, message: /dynamicPad/ });
    assert.deepEqual(await column(batch(words, 3, { enqueueMany: true }), 'words'), [['a', 'b', 'c'], ['d']]);
    assert.deepEqual(await column(batch(words, 2, { dynamicPad: true, allowSmallerFinalBatch: false }), 'words'), [[['a', ''], ['b', 'c']]]);

    assert.deepEqual(await rows(enqueueData([[1], [2]], { epochs: 2 })), [0, 1, 0, 1].map((index) => ({ index, value: [index + 1] })));
    const table = await rows(enqueueData({ x: range(99), name: range(99).map(String) }, { epochs: 1, shuffle: true, capacity: 40 }));
    assert.isTrue(table.length === 99 && table.every(({ index, x, name }) => x === index && name === String(index)));
    assert.notDeepEqual(table.map(({ index }) => index), range(99));
    const mixed = (await column(shuffleBatch(enqueueData(range(99), { epochs: 1 }), 10, { minAfterDequeue: 30, seed: 1 }), 'index')).flat();
    assert.deepEqual(sorted(mixed), range(99));
    assert.notDeepEqual(mixed, range(99));
  },

  async 'batching puts `batch` before labelled axes, and enqueueMany needs it first'() {
    const of = (...axes) => fromIterable([{ x: { dtype: 'int8', shape: [1, 2], data: Int8Array.of(1, 2), axes } }]), band = { name: 'band', ticks: [440, 550] };
    const axesOf = async (dataset) => (await collect(dataset))[0].x.axes;
    assert.deepEqual(await axesOf(batch(of('time', band).map(({ x }) => ({ x: x.cast('float32') })), 2)), [{ name: 'batch' }, { name: 'time' }, band]);
    assert.deepEqual(await axesOf(shuffleBatch(of('batch', band), 2, { enqueueMany: true, minAfterDequeue: 0 })), [{ name: 'batch' }, band]);
    await fails(() => batch(of('time', band), 2, { enqueueMany: true }), { ...INVALID, field: 'x', message: /first axis must be "batch", found "time"/ });
    await fails(() => batch(of('batch', band), 2), { ...INVALID, message: /already have an axis/ });
  },

  async 'class balancing reaches its target and drops no more than it must, where a biased version does not'() {
    const target = [0.2, 0.3, 0.5], shares = [0.8, 0.15, 0.05], keep = (accept) => rejectionSample(labelled(), ({ label }) => where(label.eq(0), accept[0], where(label.eq(1), accept[1], accept[2])), { seed: 1 });
    for (const dataset of [stratifiedSample(labelled(), { label: 'label', target, shares, seed: 1 }), stratifiedSample(labelled(), { label: 'label', target, seed: 1 }), keep([0.025, 0.2, 1])]) {
      const { statistic, kept } = await misfit(dataset, target);
      assert.isBelow(statistic, 13.8);
      assert.closeTo(kept, 6000, 400);
    }
    for (const biased of [keep([0.03, 0.2, 1]), stratifiedSample(labelled(), { label: 'label', target, shares: [0.8, 0.14, 0.06], seed: 1 })]) {
      assert.isAbove((await misfit(biased, target)).statistic, 13.8);
    }
  },

  async 'random draws are the same on any workers, and new in each pass'() {
    const half = rejectionSample(numbers(range(100_000)).filter(({ x }) => x.ne(7)).repeat(2), () => 0.5, { seed: 2 }).batch(1e6);
    const [[one], [three]] = await Promise.all([1, 3].map((workers) => column(half.iterate({ workers, epoch: 0 }), 'x')));
    assert.isTrue(one.join() === three.join());
    assert.closeTo(new Set(one).size, 75_000, 600);
  },

  async 'class balancing refuses what cannot work'() {
    const sample = (options, data = labelled()) => collect(stratifiedSample(data, { label: 'label', ...options }).batch(1e5));
    await fails(() => sample({ target: [0.5, 0.4, 0.2] }), { ...INVALID, message: /target must sum to 1, found 1.1/ });
    await fails(() => sample({ target: [0.5, 0.5], shares: [1, 0] }), { ...INVALID, message: /class 1 .* never occurs/ });
    await fails(sample({ target: [0.25, 0.25, 0.25, 0.25] }), { ...INVALID, message: /class 3 .* never occurs/ });
    await fails(sample({ target: [0.25, 0.25, 0.25, 0.25] }, labelled().repeat()), { ...INVALID, message: /class 3 .* never occurs/ });
    await fails(sample({ target: [0.5, 0.5] }, fromArrays({ label: [0, 1, 2] })), { ...INVALID, record: 2, field: 'label', message: /from 0 to 1, found 2/ });
    await fails(collect(rejectionSample(numbers([1, 2]), ({ x }) => x)), { ...INVALID, record: 1, message: /probability, found 2/ });
  },

  async 'each class has its own queue, and a full one holds up no other'() {
    const queues = perClassQueues(fromArrays({ label: range(300).map((x) => Number(x % 100 === 99)), x: range(300) }), { label: 'label', classes: 2, capacity: 4 });
    assert.deepEqual(await column(queues[1], 'x'), [99, 199, 299]);
    assert.lengthOf(await collect(queues[0]), 297);
  },
};
