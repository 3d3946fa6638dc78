/** Opens a run's inputs for its lead: itself where it can, and otherwise by asking the user's thread. */

import { fromData } from '../errors.js';
import type { About, BlockSource, Extent } from '../io/blocks.js';
import { openLocation } from '../io/open.js';
import { openPath } from '../io/paths.js';
import type { FromRun, RemoteInput, ToRun } from '../run/messages.js';
import { type Cache, openCache } from '../storage/cache.js';
import { scratchStore, type Store } from '../storage/store.js';

export type Post = (message: FromRun, transfer?: Transferable[]) => void;

export class LeadInputs {
  readonly #inputs: readonly RemoteInput[];
  readonly #post: Post;
  readonly #caches = new Map<number, Cache>();
  readonly #readers = new Map<number, (message: ToRun & { type: 'block' }) => void>();
  #streams = 0;

  constructor(inputs: readonly RemoteInput[], post: Post) {
    this.#inputs = inputs;
    this.#post = post;
    inputs.forEach((remote, input) => {
      if ('cache' in remote) this.#caches.set(input, openCache(remote.cache, (blob) => post({ type: 'cached', input, blob })));
    });
  }

  open(input: number, extent: Extent, argument: Uint8Array<ArrayBuffer> | undefined): BlockSource {
    const remote = this.#inputs[input] as RemoteInput, cache = this.#caches.get(input);
    if ('location' in remote) return openLocation(remote.location, extent);
    if ('paths' in remote) return openPath(argument as Uint8Array, remote.paths);
    if (!cache) return this.#openOnCaller(input, extent, argument);
    const source = cache.open(extent);
    return { read: () => source.read(), close: () => source.close(), about: () => ({ size: source.about?.().size }) };
  }

  store(cache: number | undefined, onSettled: () => void): Store {
    return this.#caches.get(cache ?? -1)?.create(onSettled) ?? scratchStore(onSettled);
  }

  /** Resolves when every cache that was committed is in place. */
  idle(): Promise<unknown> {
    return Promise.all([...this.#caches.values()].map(({ idle }) => idle));
  }

  #openOnCaller(input: number, extent: Extent, argument: Uint8Array<ArrayBuffer> | undefined): BlockSource {
    const stream = this.#streams++;
    let known: About = {}, spare: ArrayBuffer | undefined;
    return {
      read: () => new Promise((resolve, reject) => {
        if (known.isSpent) return resolve(undefined);
        this.#readers.set(stream, ({ block, about, error }) => {
          [known, spare] = [about ?? known, block?.buffer];
          if (error) reject(fromData(error));
          else resolve(block);
        });
        this.#post({ type: 'read', stream, input, extent, argument, spare }, [argument?.buffer ?? [], spare ?? []].flat());
        argument = undefined;
      }),
      close: () => {
        this.#readers.delete(stream);
        if (!known.isSpent) this.#post({ type: 'close', stream });
      },
      about: () => known,
    };
  }

  receive(message: ToRun & { type: 'block' }): void {
    this.#readers.get(message.stream)?.(message);
  }
}
