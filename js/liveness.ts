/** Tells when a thread is gone, however it went: it holds a Web Lock for life. Insecure pages have no locks. */

let own: Promise<string | undefined> | undefined;

const locks = (): LockManager | undefined => (globalThis.navigator as Partial<Navigator> | undefined)?.locks;

/** The name of this thread's lock, once it holds it. */
export function lifeLock(): Promise<string | undefined> {
  return own ??= new Promise((resolve) => {
    const manager = locks(), name = manager && `millrace-${crypto.randomUUID()}`;
    if (!manager || !name) return resolve(undefined);
    manager.request(name, () => new Promise(() => resolve(name))).catch(() => resolve(undefined));
  });
}

/** Calls `onDeath` when the thread that holds `lock` is gone, unless `signal` is aborted first. */
export function watchLife(lock: string | undefined, signal: AbortSignal, onDeath: () => void): void {
  if (lock === undefined) return;
  locks()?.request(lock, { mode: 'shared', signal }, () => { if (!signal.aborted) onDeath(); }).catch(() => undefined);
}
