import { withStage } from '../dataset/blueprint.js';
import { Dataset } from '../dataset/dataset.js';
import { fromData, invalid, MillraceError } from '../errors.js';
import { ignore } from '../io/blocks.js';
import { describe, isRecord } from '../options.js';
import { type Backing, Queue } from '../queue/queue.js';
import { Session } from '../run/session.js';
import type { Fields } from '../tensor/types.js';
import { Coordinator } from './coordinator.js';
import { produce, type ProducerFunction } from './functions.js';
import { checkWorkerFunction, UserWorker, type WorkerFunction } from './user-worker.js';

/** A dataset, which runs on Millrace's workers; a function in your own workers; or a function on this thread. */
export type Producer<S extends Fields = Fields> = Pick<Dataset, 'iterate'> | (WorkerFunction & { args?: unknown }) | ProducerFunction<S>;

/** One enqueue thread. It ends soon after `signal` is aborted. */
type Thread = (signal: AbortSignal) => Promise<unknown>;

/** The runners at work on each queue. */
const working = new WeakMap<Backing, number>();

const aborted = (signal: AbortSignal): Promise<undefined> => new Promise((resolve) => {
  if (signal.aborted) resolve(undefined);
  signal.addEventListener('abort', () => resolve(undefined));
});

/** @internal Runs one pass of a dataset straight into a queue. */
export async function runInto(dataset: Dataset, { backing: { end, spec } }: Queue, stop: AbortSignal, workers?: number): Promise<void> {
  const done = new AbortController(), signal = AbortSignal.any([stop, done.signal]);
  const { blueprint, ...pass } = dataset.begin(), known = await Promise.race([blueprint, aborted(signal)]);
  if (!known || signal.aborted) return;
  let session: Session | undefined;
  await new Promise<void>((resolve, reject) => {
    session = new Session(withStage(known, { conform: spec.fields }), reject, resolve);
    session.start({ ...pass, taken: 0, shortcut: new Uint8Array(0) }, { workers }, () => end.share('prompt'));
    void aborted(signal).then(resolve);
  }).finally(() => {
    session?.stop();
    done.abort();
  });
}

/** As in TensorFlow, a function may end by letting the end of a queue that it reads pass through. */
function unlessEnd(error: unknown): void {
  if (!(error instanceof MillraceError && error.code === 'OUT_OF_RANGE')) throw error;
}

function threadsOf(producer: unknown, queue: Queue): Thread[] {
  if (producer instanceof Dataset) {
    if (typeof producer.blueprint !== 'function') withStage(producer.blueprint, { conform: queue.backing.spec.fields });
    return [(signal) => runInto(producer as Dataset, queue, signal)];
  }
  if (typeof producer === 'function') {
    return [(signal) => Promise.race([produce(producer as ProducerFunction, { queue, thread: 0, threads: 1, args: undefined, signal }).catch(unlessEnd), aborted(signal)])];
  }
  if (!isRecord(producer)) throw invalid(`QueueRunner: a producer is a dataset, a function or { worker, name }, found ${describe(producer)}`);
  const spec = producer as unknown as WorkerFunction & { args?: unknown }, threads = checkWorkerFunction('QueueRunner', spec, ['args']);
  return Array.from({ length: threads }, (_, thread) => async (signal) => {
    const { error } = await new UserWorker(spec, signal).run(() => {
      const handle = queue.handle('prompt');
      return [{ kind: 'produce', name: spec.name, handle, thread, threads, args: spec.args }, handle.transfer];
    });
    if (error) unlessEnd(fromData(error));
  });
}

/** Fills a queue from several threads. The last to finish closes it, and the first error stops them all. */
export class QueueRunner<S extends Fields = Fields> {
  readonly #queue: Queue;
  readonly #threads: Thread[];
  #isStarted = false;

  constructor(queue: Queue<S>, producers: NoInfer<Producer<S>> | readonly NoInfer<Producer<S>>[]) {
    if (!(queue instanceof Queue)) throw invalid(`QueueRunner: expected a queue, found ${describe(queue)}`);
    this.#queue = queue as Queue;
    this.#threads = [producers].flat().flatMap((producer) => threadsOf(producer, this.#queue));
  }

  /** Starts the threads, and returns the coordinator that stops and joins them. */
  start(coordinator = new Coordinator()): Coordinator {
    if (this.#isStarted) throw new MillraceError('FAILED_PRECONDITION', 'this runner was already started');
    this.#isStarted = true;
    coordinator.register(this.#run(coordinator));
    return coordinator;
  }

  async #run(coordinator: Coordinator): Promise<void> {
    const queue = this.#queue, stop = new AbortController();
    const count = (change: number): number => {
      working.set(queue.backing, (working.get(queue.backing) ?? 0) + change);
      return working.get(queue.backing) ?? 0;
    };
    const interrupt = (): void => {
      (coordinator.failure ? queue.fail(coordinator.failure.error) : queue.close({ cancelPendingEnqueues: true })).catch(ignore);
      stop.abort();
    };
    const report = async (error: unknown): Promise<void> => {
      if (stop.signal.aborted) return;
      // A consumer that closes or releases the queue has had enough, which is no failure.
      const isRefusal = error instanceof MillraceError && ['CANCELLED', 'UNAVAILABLE'].includes(error.code);
      if (isRefusal && await queue.isClosed().catch(() => true)) stop.abort();
      else coordinator.requestStop(error ?? new Error('a producer failed'));
    };
    if (coordinator.signal.aborted) return interrupt();
    coordinator.signal.addEventListener('abort', interrupt);
    count(1);
    await Promise.all(this.#threads.map((thread) => thread(stop.signal).catch(report)));
    if (count(-1) === 0 && !stop.signal.aborted) await queue.close().catch(ignore);
    coordinator.signal.removeEventListener('abort', interrupt);
    stop.abort();
  }
}
