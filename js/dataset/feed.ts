/** Turns the elements that the user's code yields into parcels. */

import { invalid, MillraceError, placed } from '../errors.js';
import { BLOCK_BYTES, type BlockSource, copyInto, ignore } from '../io/blocks.js';
import { describe } from '../options.js';
import { isPauseDue, nextTask, pause } from '../pause.js';
import { type FieldTarget, ParcelWriter } from '../tensor/write.js';

export type AnyIterator = Iterator<unknown> | AsyncIterator<unknown>;

/** Gathers elements into parcels. It never holds one back to wait for more, so a live feed has no delay. */
export class ElementFeed implements BlockSource {
  readonly #iterator: AnyIterator;
  readonly #writer: ParcelWriter;
  #spare: ArrayBuffer | undefined;
  #records = 0;
  #ended: { failed: boolean; error?: unknown } | undefined;
  #filling: Promise<void> | undefined;
  #onFirst: (() => void) | undefined;

  constructor(iterator: AnyIterator, fields: readonly FieldTarget[]) {
    this.#iterator = iterator;
    this.#writer = new ParcelWriter(fields);
  }

  async read(): Promise<Uint8Array | undefined> {
    if (isPauseDue()) await pause();
    while (this.#writer.rows === 0 && !this.#ended) {
      const first = new Promise<void>((resolve) => { this.#onFirst = resolve; });
      this.#filling ??= this.#fill().finally(() => { this.#filling = undefined; });
      await Promise.race([this.#filling, first.then(nextTask)]);
    }
    if (this.#writer.rows > 0) {
      // The copy is needed because filling may go on.
      const block = copyInto(this.#spare, this.#writer.finish());
      this.#spare = block.buffer;
      return block;
    }
    if (this.#ended?.failed) throw this.#ended.error;
    return undefined;
  }

  async #fill(): Promise<void> {
    try {
      do {
        const next = this.#iterator.next(), result = 'then' in next ? await next : next;
        if (result.done) this.#ended ??= { failed: false };
        if (this.#ended) return;
        this.#add(result.value);
        if (this.#writer.rows === 1) this.#onFirst?.();
      } while (this.#writer.byteLength < BLOCK_BYTES && !isPauseDue());
    } catch (error) {
      this.close();
      this.#ended = { failed: true, error };
    }
  }

  #add(element: unknown): void {
    try {
      this.#writer.addElement(element);
      this.#records++;
    } catch (error) {
      throw error instanceof MillraceError ? placed(error, { record: this.#records }) : error;
    }
  }

  close(): void {
    if (this.#ended) return;
    this.#ended = { failed: false };
    (async () => this.#iterator.return?.())().catch(ignore);
  }
}

export function iteratorOf(elements: unknown): AnyIterator {
  if (elements instanceof ReadableStream) {
    // A stream's own iterator would cancel it only after the next chunk, which a quiet feed never sends.
    const reader = (elements as ReadableStream<unknown>).getReader();
    return { next: () => reader.read(), return: () => reader.cancel().then(() => ({ done: true, value: undefined })) } as AnyIterator;
  }
  const iterable = Object(elements) as Partial<Iterable<unknown> & AsyncIterable<unknown>>;
  const iterator = iterable[Symbol.asyncIterator]?.() ?? iterable[Symbol.iterator]?.();
  if (!iterator) throw invalid(`expected an iterable, or a function that gives one, found ${describe(elements)}`);
  return iterator;
}
