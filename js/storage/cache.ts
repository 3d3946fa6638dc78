/**
 * Where a `cache` stage's file is kept, on the lead. `src/stage/cache.rs` has its format.
 *
 * A named cache is the file `NAME@KEY`, where the key stands for the pipeline and its data. It counts only
 * once the empty file `NAME@KEY.done` is beside it. A cache in memory is a `Blob`, which the dataset holds.
 */

import { type BlockSource, bytesSource, type Extent, ignore, later } from '../io/blocks.js';
import { openLocation } from '../io/open.js';
import { type DiskFile, fileAsBlob, listFiles, openFile, removeFile } from './disk.js';
import { DiskStore, type Store } from './store.js';

export type CachePlace = { maxBytes: number } & ({ name: string; key: string } | { blob: Blob | undefined });

export interface Cache {
  /** Gives no bytes if there is no whole file. */
  open(extent: Extent): BlockSource;
  /** Throws out the file, and starts a new one. */
  create(onSettled: () => void): Store;
  /** Resolves when what was committed is in place. */
  readonly idle: Promise<unknown>;
}

export const DONE = '.done';
export const prefixOf = (name: string): string => `${encodeURIComponent(name)}@`;

const orNothing = (blob: Blob | undefined, extent: Extent): BlockSource => (blob ? openLocation({ blob }, extent) : bytesSource(new Uint8Array(0)));

/** Small parts are joined at this size, so that the browser holds them rather than the worker. */
const PART_BYTES = 8 << 20;

function inMemory(blob: Blob | undefined, maxBytes: number, keep: (blob: Blob) => void): Cache {
  return {
    idle: Promise.resolve(),
    open: (extent) => orNothing(blob, extent),
    create() {
      const parts: Blob[] = [], fresh: Uint8Array<ArrayBuffer>[] = [];
      let total = 0;
      blob = undefined;
      return {
        isSettled: true,
        append(bytes) {
          fresh.push(bytes.slice());
          total += bytes.length;
          if (total >= (parts.length + 1) * PART_BYTES) parts.push(new Blob(fresh.splice(0)));
          return total <= maxBytes;
        },
        read: () => false,
        end: (commits) => void (commits && keep(blob = new Blob([...parts, ...fresh]))),
      };
    },
  };
}

function onDisk(name: string, key: string, maxBytes: number): Cache {
  const file = prefixOf(name) + key;
  let idle: Promise<unknown> = Promise.resolve();

  /** Fails if another tab is writing the same. Any other file of this name is stale. */
  async function claim(): Promise<DiskFile> {
    const opened = await openFile('cache', file), others = (await listFiles('cache')).filter((other) => other.startsWith(prefixOf(name)) && other !== file);
    await Promise.allSettled(others.map((other) => removeFile('cache', other)));
    opened.truncate(0);
    return opened;
  }

  const find = (): Promise<Blob | undefined> => fileAsBlob('cache', file + DONE).then(() => fileAsBlob('cache', file)).catch(() => undefined);

  return {
    get idle() { return idle; },
    open: (extent) => later(idle.then(find).then((blob) => orNothing(blob, extent))),
    create(onSettled) {
      const claimed = idle.then(claim), store = new DiskStore(claimed, maxBytes, onSettled);
      idle = Promise.all([store.closed, claimed]).then(async ([isWhole]) => {
        if (isWhole) (await openFile('cache', file + DONE)).close();
        else await removeFile('cache', file);
      }).catch(ignore);
      return store;
    },
  };
}

export const openCache = (place: CachePlace, keep: (blob: Blob) => void): Cache =>
  ('name' in place ? onDisk(place.name, place.key, place.maxBytes) : inMemory(place.blob, place.maxBytes, keep));
