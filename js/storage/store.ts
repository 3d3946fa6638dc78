/** The files that the core writes (`Store` in `src/engine/host.rs`). */

import { ignore } from '../io/blocks.js';
import { type DiskFile, listFiles, openFile, removeFile } from './disk.js';

export interface Store {
  readonly isSettled: boolean;
  append(bytes: Uint8Array): boolean;
  read(at: number, into: Uint8Array): boolean;
  /** Only the first call counts. */
  end(commits: boolean): void;
}

export class DiskStore implements Store {
  isSettled = false;
  /** Resolves once the file is closed, to whether it was committed and is whole. */
  readonly closed: Promise<boolean>;
  readonly #maxBytes: number;
  #file: DiskFile | undefined;
  #bytes = 0;
  #end: (commits: boolean) => void = ignore;

  constructor(opening: Promise<DiskFile>, maxBytes: number, onSettled: () => void) {
    const ended = new Promise<boolean>((resolve) => { this.#end = resolve; });
    this.#maxBytes = maxBytes;
    this.closed = opening.then((file) => { this.#file = file; }, ignore).then(async () => {
      this.isSettled = true;
      onSettled();
      const isWhole = await ended && this.#try((file) => (file.flush(), true));
      this.#try((file) => (file.close(), true));
      return isWhole;
    });
  }

  /** A full disk throws, or writes less than it was given. */
  #try(action: (file: DiskFile) => boolean): boolean {
    try {
      return this.#file !== undefined && action(this.#file);
    } catch {
      return false;
    }
  }

  append(bytes: Uint8Array): boolean {
    const at = this.#bytes;
    this.#bytes += bytes.length;
    return this.#bytes <= this.#maxBytes && this.#try((file) => file.write(bytes, { at }) === bytes.length);
  }

  read(at: number, into: Uint8Array): boolean {
    return this.#try((file) => file.read(into, { at }) === into.length);
  }

  end(commits: boolean): void {
    this.#end(commits);
  }
}

/** A scratch file that is not open, and older than this, was left by a page that closed. */
const STALE_MS = 10_000;

async function sweep(): Promise<void> {
  const stale = (await listFiles('scratch')).filter((name) => Date.now() - parseInt(name) > STALE_MS);
  await Promise.allSettled(stale.map((name) => removeFile('scratch', name)));
}

export function scratchStore(onSettled: () => void): Store {
  const name = `${Date.now()}-${Math.random().toString(36).slice(2)}`;
  const store = new DiskStore(sweep().then(() => openFile('scratch', name)), Infinity, onSettled);
  store.closed.then(() => removeFile('scratch', name)).catch(ignore);
  return store;
}
