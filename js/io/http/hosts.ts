/** What this thread is doing with each origin. Browsers give an HTTP/1.1 host six connections, and queue the rest. */

import type { UrlLocation } from './options.js';

const CONNECTIONS = 6;
const MAX_HOSTS = 256;

interface Request {
  isAnswered: boolean;
}

export class Host {
  /** Open requests, oldest first. */
  readonly requests = new Set<Request>();
  /** Sources that have more to download. */
  readers = 0;
  /** What it last served. */
  served: UrlLocation | undefined;

  get isCrowded(): boolean {
    return this.readers > CONNECTIONS;
  }

  /** Whether `request` may not even have been sent, because others have every connection. */
  mayQueue(request: Request): boolean {
    let ahead = 0, isOlder = true;
    for (const other of this.requests) {
      if (other === request) isOlder = false;
      else if (isOlder || other.isAnswered) ahead++;
    }
    return ahead >= CONNECTIONS;
  }
}

const hosts = new Map<string, Host>();

export function hostOf(url: string): Host {
  const origin = url.slice(0, url.indexOf('/', 'https://'.length));
  let host = hosts.get(origin);
  if (host) return host;
  // Paths in the data may name any number of hosts.
  if (hosts.size >= MAX_HOSTS) for (const [name, old] of hosts) if (old.readers + old.requests.size === 0) hosts.delete(name);
  hosts.set(origin, host = new Host());
  return host;
}
