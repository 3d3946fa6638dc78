// Starts, stops and breaks pipelines and queues at random, and checks every batch that comes out.
import { FIFOQueue, fromQueue, MillraceError, QueueRunner, random as noise, textLines } from '../../dist/index.js';
import { watchMemory } from './memory.mjs';
import { assert, random, range, serve, sleep } from './page.mjs';

const ROWS = 30_000, LANES = 3, HANG_MS = 120_000;
const FAULTS = ['', '', '', 'cut=4096', 'ranges=0', 'gzip=1', 'breakAt=200000', 'breakAt=200000&ranges=0', 'status=503', 'status=429', 'reset=1'];

/** Gives the counts of what happened, and the memory at each tenth of the time. `restMs` is the longest rest between two runs of a lane. */
export async function soak({ seed, runs = Infinity, ms = Infinity, restMs = 0 }) {
  const { megabytes, workers } = watchMemory(), below = random(seed), pick = (items) => items[below(items.length)];
  const url = await serve(range(ROWS).map((i) => `${i} ${'pad '.repeat(i % 9)}\n`).join('')), counts = { runs: 0, whole: 0, batches: 0, kills: 0, failures: 0 };
  const ids = (source) => textLines(source, { fetch: { retries: 9 } }).map(({ line }) => ({ id: line.split().at(0).toNumber('int32') }));
  const PIPELINES = [
    (rows) => rows,
    (rows) => rows.shuffle(500, { seed: 1 }).map(({ id }) => ({ id: id.add(noise.integer(0, 9, { seed: 2 })) })),
    (rows) => rows.shuffle('all', { seed: 1 }),
    (rows) => rows.cache().repeat(2).shard(2, 1),
    (rows) => rows.cache('soak').interleave(rows.take(5000)),
    (rows) => rows.mapJs((batch) => batch, { batched: true }),
  ];
  const expected = [];
  for (const build of PIPELINES) expected.push((await build(ids(url)).batch(1000).toArray()).map(({ id }) => id.data.join()));

  async function run() {
    const index = below(PIPELINES.length), rows = PIPELINES[index](ids(`${url}?${pick(FAULTS)}&faults=1&run=${below(1e9)}`)), control = new AbortController();
    const queue = below(4) === 0 ? new FIFOQueue({ capacity: 100 + below(5000), fields: { id: 'int32' } }) : undefined;
    const coordinator = queue && new QueueRunner(queue, [rows]).start();
    const options = { signal: control.signal, workers: 1 + below(2), memoryBytes: pick([1 << 20, 1 << 27]) }, dataset = (queue ? fromQueue(queue) : rows).batch(1000);
    const ending = pick(['whole', 'whole', 'close', 'abort', queue ? 'close' : 'abandon', queue ? 'whole' : 'resume']), stopAt = below(expected[index].length);
    let iterator = dataset.iterate({ ...options, epoch: 0 });
    try {
      for (let at = 0; ; at++) {
        if (at === stopAt && ending === 'abandon') return;
        if (at === stopAt && ending === 'abort') setTimeout(() => control.abort(), below(3));
        if (at === stopAt && ['close', 'resume'].includes(ending)) await iterator.close();
        if (at === stopAt && ending === 'close') return;
        if (at === stopAt && ending === 'resume') iterator = dataset.iterate({ ...options, resumeFrom: iterator.state() });
        const { value } = await iterator.next();
        assert.isTrue(value?.id.data.join() === expected[index][at], `seed ${seed}: pipeline ${index}, batch ${at}`);
        if (!value) return void counts.whole++;
        counts.batches++;
      }
    } catch (error) {
      // A worker that was killed earlier may be noticed only now.
      const isExpected = error instanceof MillraceError && (control.signal.aborted || (error.code === 'UNAVAILABLE' && counts.kills > 0 && /died|gone|not answer/.test(error.message)));
      if (!isExpected) throw error;
      counts.failures++;
    } finally {
      coordinator?.requestStop();
      await coordinator?.join().catch(() => {});
    }
  }

  const start = performance.now(), isOver = (share = 1) => performance.now() - start > share * ms, memory = [];
  async function lane() {
    while (!isOver() && counts.runs < runs) {
      let timer;
      await Promise.race([run(), new Promise((_, reject) => { timer = setTimeout(reject, HANG_MS, new Error(`seed ${seed}: a run hangs`)); })]).finally(() => clearTimeout(timer));
      const victim = ++counts.runs % 25 === 0 && pick(workers.filter(({ hasEnded, messages }) => !hasEnded && messages.includes('alive')));
      if (victim) counts.kills++;
      if (victim) victim.terminate();
      if (isOver((memory.length + 1) / 10)) memory[memory.push(0) - 1] = await Promise.race([megabytes(), sleep(5000)]);
      await sleep(below(restMs));
    }
  }
  await Promise.all(range(LANES).map(lane));
  return { ...counts, memory };
}
