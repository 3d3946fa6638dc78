/** The platform of a page or a Web Worker. */

import type { DiskFile, Folder } from '../storage/disk.js';
import type { Disk, Listener, Platform, Thread } from './platform.js';

/** A thread holds a Web Lock for life, which tells when it is gone, however it went. Insecure pages have no locks. */
const locks = (): LockManager | undefined => (globalThis.navigator as Partial<Navigator> | undefined)?.locks;

let ownLock: Promise<string | undefined> | undefined;

function lifeLock(): Promise<string | undefined> {
  return ownLock ??= new Promise((resolve) => {
    const manager = locks(), name = manager && `millrace-${crypto.randomUUID()}`;
    if (!manager || !name) return resolve(undefined);
    manager.request(name, () => new Promise(() => resolve(name))).catch(() => resolve(undefined));
  });
}

function watch(lock: string | undefined, signal: AbortSignal, onDeath: () => void): void {
  if (lock === undefined) return;
  locks()?.request(lock, { mode: 'shared', signal }, () => { if (!signal.aborted) onDeath(); }).catch(() => undefined);
}

function adoptWorker<Message>(given: unknown, listener: Listener<Message>): Thread {
  const worker = given as Worker;
  worker.addEventListener('message', ({ data }: MessageEvent<Message>) => listener.message(data));
  worker.addEventListener('messageerror', () => listener.error('a message from it could not be read'));
  worker.addEventListener('error', (event) => {
    event.preventDefault();
    listener.error(event.message || 'its script did not load', !event.message);
  });
  return { post: (message, transfer = []) => worker.postMessage(message, transfer), watch, terminate: () => worker.terminate() };
}

interface TrustedTypes {
  createPolicy(name: string, rules: { createScriptURL(): string }): { createScriptURL(input: string): unknown };
}

let ownScript: unknown;

/** The Trusted Types policy can give this one URL and no other. */
function scriptOf(source: string): unknown {
  const url = URL.createObjectURL(new Blob([source], { type: 'text/javascript' })), { trustedTypes } = globalThis as { trustedTypes?: TrustedTypes };
  try {
    return trustedTypes?.createPolicy('millrace', { createScriptURL: () => url }).createScriptURL('') ?? url;
  } catch {
    // The page's default policy may still let it through.
    return url;
  }
}

const folderOf = async (folder: Folder): Promise<FileSystemDirectoryHandle> =>
  (await navigator.storage.getDirectory()).getDirectoryHandle(`millrace-${folder}`, { create: true });

/** The origin's private file system. */
const disk: Disk = {
  async open(folder, name) {
    const handle = await (await folderOf(folder)).getFileHandle(name, { create: true });
    return (handle as unknown as { createSyncAccessHandle(): Promise<DiskFile> }).createSyncAccessHandle();
  },
  asBlob: async (folder, name) => (await (await folderOf(folder)).getFileHandle(name)).getFile(),
  remove: async (folder, name) => (await folderOf(folder)).removeEntry(name),
  async list(folder) {
    const names = [];
    for await (const name of (await folderOf(folder)).keys()) names.push(name);
    return names;
  },
};

let tasks: MessageChannel | undefined;
const waiting: (() => void)[] = [];

export const web: Platform = {
  cores: () => navigator.hardwareConcurrency || 1,
  canShareMemory: () => globalThis.crossOriginIsolated,
  canPostBlobs: true,
  nextTask(callback) {
    tasks ??= new MessageChannel();
    tasks.port1.onmessage ??= () => waiting.shift()?.();
    tasks.port2.postMessage(null);
    waiting.push(callback);
  },

  startWorker: (source, url, listener) => adoptWorker(new Worker((url ?? (ownScript ??= scriptOf(source))) as string, { name: 'millrace' }), listener),
  adoptWorker,
  joinParent<Message>(receive: (message: Message) => void) {
    addEventListener('message', ({ data }: MessageEvent<Message>) => receive(data));
    return (message, transfer = []) => postMessage(message, { transfer });
  },
  onUncaught(crash) {
    addEventListener('messageerror', () => crash(new Error('a message to a worker could not be read')));
    addEventListener('unhandledrejection', (event) => crash(event.reason));
    addEventListener('error', (event) => {
      event.preventDefault();
      crash(event.error ?? event.message);
    });
  },

  lifeLock,
  watchPort: (_port, lock, signal, onDeath) => watch(lock, signal, onDeath),

  hold: (wait) => wait,
  letGo: () => undefined,
  isWorker: () => !globalThis.document,

  disk,
};
