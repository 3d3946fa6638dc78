/** Runs the user's functions, on whichever thread they live. */

import type { Field } from '../core/plan.js';
import { ElementFeed, iteratorOf } from '../dataset/feed.js';
import { MillraceError } from '../errors.js';
import { type BlockSource, ignore } from '../io/blocks.js';
import type { ElementInput, Queue } from '../queue/queue.js';
import { ElementReader } from '../tensor/read.js';
import type { Element, Fields } from '../tensor/types.js';
import { ParcelWriter } from '../tensor/write.js';

/** What a `QueueRunner` gives to a producer function. */
export interface ProducerContext<S extends Fields = Fields, Args = unknown> {
  queue: Queue<S>;
  /** Which of the producer's threads this is, from 0. */
  thread: number;
  threads: number;
  args: Args;
  /** Aborted when the runner stops. A worker is simply terminated. */
  signal: AbortSignal;
}

/** It enqueues by itself, or gives elements as a generator does. It must not close the queue. */
export type ProducerFunction<S extends Fields = Fields, Args = unknown> =
  (context: ProducerContext<S, Args>) => void | Promise<unknown> | Iterable<ElementInput<S>> | AsyncIterable<ElementInput<S>>;

export async function produce(producer: ProducerFunction, context: ProducerContext): Promise<void> {
  const { queue, signal } = context, elements = await producer(context);
  if (typeof elements !== 'object' || elements === null || !(Symbol.iterator in elements || Symbol.asyncIterator in elements)) return;
  const feed = new ElementFeed(iteratorOf(elements), queue.backing.spec.fields), close = (): void => feed.close();
  signal.addEventListener('abort', close);
  try {
    for (let parcel; (parcel = await feed.read());) await queue.enqueueParcel(parcel, { signal });
  } finally {
    signal.removeEventListener('abort', close);
    close();
  }
}

export type MapFunction = (element: Element) => unknown;

/** What a `mapJs` function takes and gives. */
export interface Signature {
  takes: readonly Field[];
  gives: readonly Field[];
  batched: boolean;
}

/** The results of calling `change` on each element of a parcel. */
export function applyToParcel(change: MapFunction, { takes, gives, batched }: Signature, parcel: Uint8Array<ArrayBuffer>): BlockSource {
  const elements = new ElementReader(takes).readAll(parcel);
  // The core knows which row of which file this is; a count within the parcel would mislead.
  const blame = (error: unknown): never => {
    throw error instanceof MillraceError && error.source === undefined ? new MillraceError(error.code, `mapJs: ${error.detail}`, { field: error.field }) : error;
  };
  if (batched) {
    const read = async (): Promise<Uint8Array | undefined> => {
      const next = elements.next(), writer = new ParcelWriter(gives);
      if (next.done) return undefined;
      writer.setColumns(await change(next.value));
      return writer.finish();
    };
    return { read: () => read().catch(blame), close: ignore };
  }
  const feed = new ElementFeed({
    next() {
      const next = elements.next(), value = next.done ? undefined : change(next.value);
      return next.done ? next : value instanceof Promise ? value.then((value: unknown) => ({ value })) : { value };
    },
  } as Iterator<unknown>, gives);
  return { read: () => feed.read().catch(blame), close: () => feed.close() };
}
