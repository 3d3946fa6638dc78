import { dynamicPartition, FIFOQueue, MillraceError, PaddingFIFOQueue, PriorityQueue, RandomShuffleQueue } from '../../../dist/index.js';
import { canonical, dtypeFor, isBinary, named, tensorOf } from '../codec.mjs';
import { playPriorityScript } from '../priority-model.mjs';
import { INVALID } from '../reference.mjs';

const KINDS = { fifo: FIFOQueue, padding_fifo: PaddingFIFOQueue, priority: PriorityQueue, random_shuffle: RandomShuffleQueue };

function create({ kind, capacity, dtypes, shapes, min_after_dequeue, shared_name }, binary) {
  const specs = dtypes.map((dtype, i) => ({ dtype: dtypeFor(dtype, binary), shape: shapes ? shapes[i] : null }));
  return new KINDS[kind]({
    capacity,
    sharedName: shared_name,
    fields: named(kind === 'priority' ? ['int64', ...specs] : specs),
    ...kind === 'priority' && { priorityField: 'c0' },
    ...kind === 'random_shuffle' && { minAfterDequeue: min_after_dequeue },
  });
}

const rowsOf = (batch) => Array.from({ length: batch[0].shape[0] }, (_, row) => batch.map(({ dtype, shape: [size, ...shape], data }) =>
  ({ dtype, shape, data: data.slice(row * data.length / size, (row + 1) * data.length / size) })));

/** A result may be held back for a task, to let the page paint. */
const quiet = async () => {
  for (let turn = 0; turn < 2; turn++) await scheduler.postTask(() => {}, { priority: 'background' });
};

async function play(args) {
  const binary = isBinary(args), queues = new Map(), outcomes = [], drawn = [];
  let finished = [];
  async function perform(step) {
    const label = step.queue ?? 'q', queue = queues.get(label), element = named((step.value ?? []).map((tensor) => tensorOf(tensor, binary)));
    const value = await {
      create: () => void queues.set(label, create(step, binary)),
      enqueue: () => queue.enqueue(element),
      enqueue_many: () => queue.enqueueMany(element),
      dequeue: () => queue.dequeue().then(Object.values),
      dequeue_many: () => queue.dequeueMany(step.n).then(Object.values),
      dequeue_up_to: () => queue.dequeueUpTo(step.n).then(Object.values),
      size: () => queue.size(),
      is_closed: () => queue.isClosed(),
      close: () => queue.close({ cancelPendingEnqueues: step.cancel_pending_enqueues }),
    }[step.do]();
    if (!(queue instanceof RandomShuffleQueue && step.do.startsWith('dequeue'))) return { value: value ?? null };
    drawn.push(...step.do === 'dequeue' ? [value] : rowsOf(value));
    return { shapes: value.map((tensor) => tensor.shape) };
  }
  for (const [index, step] of args.steps.entries()) {
    if (step.do !== 'create' && !queues.has(step.queue ?? 'q')) break;
    perform(step).catch((error) => ({ error: error instanceof MillraceError ? error.code : String(error) })).then((outcome) => finished.push({ step: index, ...outcome }));
    await quiet();
    const { step: _, ...own } = finished.find((outcome) => outcome.step === index) ?? { blocks: true };
    const resolves = finished.filter((outcome) => outcome.step !== index).sort((a, b) => a.step - b.step);
    outcomes.push({ ...own, ...resolves.length > 0 && { resolves } });
    finished = [];
  }
  for (const queue of queues.values()) queue.release();
  return { steps: outcomes, dequeued_multiset: drawn };
}

const script = {
  play,
  /** The order of a multiset means nothing. */
  normalize: ({ steps, dequeued_multiset = [] }) => ({ steps, drawn: dequeued_multiset.map((element) => JSON.stringify(canonical(element))).sort() }),
  rules: {
    'a capacity of 0 is refused': ({ steps: [first] }) => first.capacity === 0 && { expect: { steps: [INVALID] } },
    'a field without a shape is a scalar': ({ steps }) =>
      steps.length === 1 && steps[0].shapes?.length > 0 && steps[0].shapes.length < steps[0].dtypes.length && { expect: { steps: [{ value: null }] } },
    'a priority queue is stable, serves any batch and loses nothing': ({ steps }, tf) =>
      steps[0].kind === 'priority' && (tf.hazard || steps.some((step) => step.do === 'dequeue_up_to')) && { expect: { steps: playPriorityScript(steps, tf.expect.steps) } },
  },
};

export default {
  fifo_queue: script,
  padding_fifo_queue: script,
  priority_queue: script,
  random_shuffle_queue: script,
  shared_queue: script,
  dynamic_partition: { play: (args) => dynamicPartition(tensorOf(args.data), tensorOf(args.partitions), args.num_partitions) },
};
