/**
 * Node's platform, on `worker_threads`.
 *
 * Nothing that runs in the background keeps the process alive: workers, ports and timers are all unreferenced.
 * One timer is referenced for as long as the user's code waits for something.
 */

import os from 'node:os';
import { isMainThread, MessagePort, parentPort, type TransferListItem, Worker } from 'node:worker_threads';
import { MillraceError } from '../../errors.js';
import type { Listener, Platform, Thread } from '../platform.js';
import { disk } from './disk.js';
import { files } from './files.js';

let holds = 0;
let anchor: NodeJS.Timeout | undefined;

function hold<T>(wait: Promise<T>): Promise<T> {
  if (holds++ === 0) (anchor ??= setInterval(() => undefined, 2 ** 30)).ref();
  return wait.finally(() => {
    if (--holds === 0) anchor?.unref();
  });
}

function adoptWorker<Message>(worker: unknown, listener: Listener<Message>): Thread {
  if (!(worker instanceof Worker)) throw new MillraceError('INVALID_ARGUMENT', 'in Node, `worker` must make a Worker of node:worker_threads');
  let onExit = (): void => listener.error('it ended before it was ready');
  worker.on('message', (message: Message) => listener.message(message));
  worker.on('messageerror', () => listener.error('a message from it could not be read'));
  worker.on('error', (error?: NodeJS.ErrnoException) => listener.error(error?.message ?? String(error), /MODULE_NOT_FOUND/.test(String(error?.code))));
  worker.on('exit', () => onExit());
  worker.unref();
  return {
    post: (message, transfer) => worker.postMessage(message, transfer as TransferListItem[]),
    watch(_lock, signal, onDeath) {
      onExit = () => { if (!signal.aborted) onDeath(); };
    },
    terminate: () => void worker.terminate(),
  };
}

/** `workerSource` is the script of `worker.ts`. */
export const nodePlatform = (workerSource: string): Platform => ({
  cores: () => os.availableParallelism(),
  canShareMemory: () => true,
  canPostBlobs: false,
  nextTask: (callback) => void setImmediate(callback),

  // The process's own flags could load a test runner's hooks, or have the script taken for a module.
  startWorker: (_source, _url, listener) => adoptWorker(new Worker(workerSource, { eval: true, execArgv: [], name: 'millrace' }), listener),
  adoptWorker,
  joinParent(receive) {
    const port = parentPort;
    if (!port) throw new MillraceError('FAILED_PRECONDITION', 'serve must be called in a worker thread');
    port.on('message', receive);
    return (message, transfer) => port.postMessage(message, transfer as TransferListItem[]);
  },
  onUncaught(crash) {
    parentPort?.on('messageerror', crash);
    process.on('unhandledRejection', crash).on('uncaughtException', crash);
  },

  lifeLock: () => Promise.resolve(undefined),
  // A thread's ports close once it has stopped running, and the event comes after its last message.
  watchPort(port, _lock, signal, onDeath) {
    if (port instanceof MessagePort) port.once('close', () => { if (!signal.aborted) onDeath(); });
  },

  hold,
  // A test runner's fake timers are plain numbers.
  letGo: (handle) => void (handle as { unref?(): void }).unref?.(),
  isWorker: () => !isMainThread,

  disk,
  files,
});
