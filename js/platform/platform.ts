/**
 * All that differs between a browser and Node. The core is built for browsers, and the entry under the `node`
 * export condition (`node/entry.ts`) puts Node's parts in place before anything runs.
 */

import type { BlockSource, Extent, Location } from '../io/blocks.js';
import type { Port } from '../queue/protocol.js';
import type { DiskFile, Folder } from '../storage/disk.js';
import { web } from './web.js';

/** A worker, as the thread that started it sees it. It does not keep a process alive. */
export interface Thread {
  post(message: unknown, transfer?: Transferable[]): void;
  /** Calls `onDeath` when it is gone, unless `signal` is aborted first. `lock` is what its `lifeLock` gave. */
  watch(lock: string | undefined, signal: AbortSignal, onDeath: () => void): void;
  terminate(): void;
}

export interface Listener<Message> {
  message(message: Message): void;
  error(cause: string, isScriptMissing?: boolean): void;
}

export interface Disk {
  open(folder: Folder, name: string): Promise<DiskFile>;
  asBlob(folder: Folder, name: string): Promise<Blob>;
  remove(folder: Folder, name: string): Promise<void>;
  list(folder: Folder): Promise<string[]>;
}

/** The file system that users' paths lead into. */
export interface Files {
  /** What a path, glob or local URL stands for, or `undefined` for a URL to fetch. */
  find(source: string): { name: string; location: Location }[] | undefined;
  /** A folder's absolute path, or `undefined` for a URL to fetch. */
  folder(base: string): string | undefined;
  resolve(folder: string, path: string): { path: string; isInside: boolean };
  /** `undefined` if `location` is not in the file system. */
  open(location: Location, extent: Extent): BlockSource | undefined;
}

export interface Platform {
  cores(): number;
  canShareMemory(): boolean;
  /** Node aborts the process if a `Blob` that stands for a file is read on another thread, and nothing tells such a one apart. */
  canPostBlobs: boolean;
  /** Calls back in a later task. Unlike a timer, it is not throttled in a hidden tab. */
  nextTask(callback: () => void): void;

  /** Starts a pool worker. In a browser it runs the script at `url`, or else `source`. */
  startWorker<Message>(source: string, url: unknown, listener: Listener<Message>): Thread;
  /** Takes charge of a worker that the user made. */
  adoptWorker<Message>(worker: unknown, listener: Listener<Message>): Thread;
  /** In a worker: hears the thread that started it, and gives the way to answer. */
  joinParent<Message>(receive: (message: Message) => void): Thread['post'];
  /** In a pool worker: hears of whatever nothing caught. */
  onUncaught(crash: (thrown: unknown) => void): void;

  /** What lets another thread watch this one, once it is ready. */
  lifeLock(): Promise<string | undefined>;
  /** As `Thread.watch`, for the thread at the other end of `port`. */
  watchPort(port: Port, lock: string | undefined, signal: AbortSignal, onDeath: () => void): void;

  /** Keeps this thread alive until a wait of the user's is over. */
  hold<T>(wait: Promise<T>): Promise<T>;
  /** Lets this thread end in spite of a timer, or of a port that already has its listener. */
  letGo(handle: Port | ReturnType<typeof setTimeout>): void;
  /** Whether other threads can outlive this one. */
  isWorker(): boolean;

  disk: Disk;
  files?: Files;
}

export const platform: Platform = web;
