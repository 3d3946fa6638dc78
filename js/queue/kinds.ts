/** The four kinds of queue. They differ only in what they tell the core. */

import { randomSeed } from '../core/generated/millrace.js';
import { withCore } from '../core/module.js';
import type { Field, Order, Spec } from '../core/plan.js';
import { checkOptions, count, integer } from '../options.js';
import { declaredFields } from '../tensor/fields.js';
import type { Declared, FieldSpec } from '../tensor/types.js';
import { type Backing, openQueue, Queue } from './queue.js';

type Specs = Record<string, FieldSpec>;

/** The options that every kind of queue has. */
export interface QueueOptions<F extends Specs = Specs> {
  /** The most elements that it holds before enqueues wait. `Infinity`, or a negative number, is no limit. */
  capacity: number;
  fields: F;
  /** Opening this name again on this thread gives the same queue. */
  sharedName?: string;
}

/** The options of a `RandomShuffleQueue`. */
export interface RandomShuffleQueueOptions<F extends Specs = Specs> extends QueueOptions<F> {
  /** Until the queue is closed, dequeues leave at least this many elements in it, which keeps the order mixed. */
  minAfterDequeue?: number;
  seed?: number;
  /** Allow `null` in shapes, and pad batches as a `PaddingFIFOQueue` does. */
  dynamicPad?: boolean;
}

/** The options of a `PriorityQueue`. */
export interface PriorityQueueOptions<F extends Specs = Specs> extends QueueOptions<F> {
  /** The field, one number for each element, whose lowest value comes out first. */
  priorityField: NoInfer<keyof F & string>;
  /** Allow `null` in shapes, and pad batches as a `PaddingFIFOQueue` does. */
  dynamicPad?: boolean;
}

export const specOf = (fields: readonly Field[], order: Order, capacity: number, pads = false): Spec =>
  ({ policy: { order, capacity: capacity === Infinity || capacity < 0 ? null : integer('capacity', capacity, 0), slackBytes: 0, limitBytes: null }, fields: [...fields], pads });

export const randomOrder = (minAfterDequeue = 0, seed?: number): Order =>
  ({ random: { minAfterDequeue: integer('minAfterDequeue', minAfterDequeue, 0), seed: seed === undefined ? withCore(randomSeed) : count('seed', seed) } });

function open(kind: string, options: QueueOptions, extra: readonly string[], describe: () => [Order, pads?: boolean | undefined]): Backing {
  checkOptions(kind, options, ['capacity', 'fields', 'sharedName', ...extra]);
  const [order, pads] = describe();
  return openQueue(specOf(declaredFields(options.fields), order, options.capacity, pads), options.sharedName, true);
}

/** First in, first out. */
export class FIFOQueue<const F extends Specs> extends Queue<Declared<F>> {
  constructor(options: QueueOptions<F>) {
    super(open('FIFOQueue', options, [], () => ['fifo']));
  }
}

/** First in, first out, with `null` allowed in shapes. A batch is padded to its longest element with zeros or empty strings. */
export class PaddingFIFOQueue<const F extends Specs> extends Queue<Declared<F>> {
  constructor(options: QueueOptions<F>) {
    super(open('PaddingFIFOQueue', options, [], () => ['fifo', true]));
  }
}

/** Each dequeue takes elements at random. */
export class RandomShuffleQueue<const F extends Specs> extends Queue<Declared<F>> {
  constructor(options: RandomShuffleQueueOptions<F>) {
    super(open('RandomShuffleQueue', options, ['minAfterDequeue', 'seed', 'dynamicPad'], () => [randomOrder(options.minAfterDequeue, options.seed), options.dynamicPad]));
  }
}

/** The lowest priority comes out first, and equal ones in the order in which they came. */
export class PriorityQueue<const F extends Specs> extends Queue<Declared<F>> {
  constructor(options: PriorityQueueOptions<F>) {
    super(open('PriorityQueue', options, ['priorityField', 'dynamicPad'], () => [{ priority: { field: String(options.priorityField) } }, options.dynamicPad]));
  }
}
