/** Decides whether a failed request is tried again, and when. */

import { MillraceError } from '../../errors.js';
import { hostOf } from './hosts.js';
import { isRepeatable, patienceOf, type UrlLocation } from './options.js';
import { closed, glance, Setback } from './reply.js';

const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 15_000;
/** A server that asks for a longer wait has refused. */
const LONGEST_RETRY_AFTER_MS = 600_000;
/** For a URL that may never work. These take about a second in all. */
const QUICK_RETRIES = 4;

function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', wake);
      if (signal.aborted) reject(closed());
      else resolve();
    };
    const timer = setTimeout(wake, signal.aborted ? 0 : ms);
    signal.addEventListener('abort', wake);
  });
}

export class Retries {
  /** Since the last progress. */
  failures = 0;
  /** Whether the URL has ever answered. */
  isReached = false;
  #expiries = 0;
  readonly #location: UrlLocation;
  readonly #signal: AbortSignal;

  constructor(location: UrlLocation, signal: AbortSignal) {
    this.#location = location;
    this.#signal = signal;
  }

  /** Resolves when it is time for another try, or rejects with the error for the user. */
  async after(thrown: unknown, position = 0): Promise<void> {
    if (!(thrown instanceof Setback)) throw thrown;
    const { kind, code, message, waitMs } = thrown, tries = ++this.failures;
    this.#expiries = (tries > 1 ? this.#expiries : 0) + Number(kind === 'expired');
    const giveUp = (why: string): MillraceError => new MillraceError(code, `${message}${position > 0 ? ` after ${position} bytes` : ''}${why}`);
    if (!isRepeatable(this.#location)) throw giveUp('; only a GET request is tried again');
    if (waitMs > LONGEST_RETRY_AFTER_MS) throw giveUp(`, and asks for a wait of ${Math.round(waitMs / 1000)} s`);
    const isHopeless = kind === 'expired' ? this.#expiries > 2 : kind === 'unreachable' && tries === QUICK_RETRIES + 1 && !await this.#isOutage();
    if (isHopeless || tries > patienceOf(this.#location.init).retries) throw giveUp(tries > 1 ? ` (tried ${tries} times)` : '');
    // Chance keeps many readers from coming back at once.
    const backOffMs = Math.min(FIRST_WAIT_MS * 2 ** (tries - 1), LONGEST_WAIT_MS) * (1 - Math.random() / 2);
    await sleep(Math.max(waitMs, backOffMs), this.#signal);
  }

  async run<T>(attempt: (isRetry: boolean) => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await attempt(this.failures > 0);
      } catch (thrown) {
        await this.after(thrown);
      }
    }
  }

  /** A wrong host and a CORS refusal look just like a network that is down. It is down if what worked before has stopped. */
  async #isOutage(): Promise<boolean> {
    const { served } = hostOf(this.#location.url);
    return this.isReached || (served !== undefined && (served.url === this.#location.url || !await glance(served)));
  }
}
