/**
 * One request and its response, watched for stalls.
 *
 * No error quotes the platform or the server, since either may repeat the URL or a header, secrets and all.
 */

import { type ErrorCode, invalid, MillraceError } from '../../errors.js';
import { type BlockSource, ignore, streamSource } from '../blocks.js';
import { type Host, hostOf } from './hosts.js';
import { isRepeatable, patienceOf, type UrlLocation } from './options.js';
import { watchTimings } from './timing.js';

/** A failure that another try may get past. */
export class Setback extends Error {
  constructor(readonly kind: 'unreachable' | 'cut' | 'stalled' | 'busy' | 'expired', readonly code: ErrorCode, message: string, readonly waitMs = 0) {
    super(message);
  }
}

export const cut = (): Setback => new Setback('cut', 'DATA_LOSS', 'the download broke off');
export const closed = (): MillraceError => new MillraceError('CANCELLED', 'the download was closed');

const REFUSALS: Record<number, [ErrorCode, string]> = {
  401: ['UNAUTHENTICATED', ' Unauthorized'], 403: ['PERMISSION_DENIED', ' Forbidden'], 404: ['NOT_FOUND', ' Not Found'], 410: ['NOT_FOUND', ' Gone'],
};

function refusalOf({ status, headers, redirected }: Response): Error {
  const [code, meaning] = REFUSALS[status] ?? ['INVALID_ARGUMENT', ''], message = `the server answered ${status}${meaning}`;
  if (status === 408 || status === 429 || (status >= 500 && status !== 501)) {
    const after = headers.get('retry-after') ?? '', waitMs = /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now();
    return new Setback('busy', 'UNAVAILABLE', message, waitMs || 0);
  }
  // The redirect may have led to a signed URL that is out of date. Stores say so in each of these ways.
  return redirected && [400, 401, 403, 410].includes(status) ? new Setback('expired', code, message) : new MillraceError(code, message);
}

function failureOf(thrown: unknown, url: string, init: RequestInit): Error {
  try {
    new Request(url, init);
  } catch {
    return invalid('the `fetch` options are not valid together, or the URL holds a user name or password');
  }
  const { code } = (thrown as { cause?: { code?: unknown } } | undefined)?.cause ?? {};
  const why = typeof code === 'string' && /^[A-Z_]+$/.test(code) ? ` (${code})` : ', or CORS forbids it';
  return new Setback('unreachable', 'UNAVAILABLE', `the request failed: the server refused the connection or cannot be reached${why}`);
}

export interface Ask {
  /** The first byte and the one after the last, which may be `Infinity`. These forms need no CORS preflight. */
  range?: [number, number] | undefined;
  isHead?: boolean;
  /** Keeps the browser from answering with what it has stored, such as an old redirect. */
  isRetry?: boolean;
}

/** Silence is counted in ticks of a timer, not by the clock, because a busy thread also keeps bytes from reaching it. */
const TICKS = 4;

const countIn = (text: string | null | undefined): number | undefined => (text && /^\d+$/.test(text) ? Number(text) : undefined);

export class Reply {
  isAnswered = false;
  status = 0;
  headers!: Headers;
  /** Content-Length, which counts the bytes before any decoding. */
  length: number | undefined;
  /** Across origins, a missing Content-Encoding may only be hidden. */
  encoding: 'none' | 'some' | 'unknown' = 'unknown';
  /** Bytes of the body so far, decoded. */
  received = 0;
  /** Asked when the body falls silent. Without it, silence is a stall. */
  isStall: (() => Promise<boolean>) | undefined;

  readonly #aborter = new AbortController();
  readonly #signal: AbortSignal;
  readonly #host: Host;
  #isOpen = true;
  #body: BlockSource | undefined;
  /** Blocks that have been received and not yet read. `undefined` is the end. */
  readonly #ahead: (Uint8Array | undefined)[] = [];
  #timer: ReturnType<typeof setInterval> | undefined;
  /** `undefined` while nobody waits. */
  #silentTicks: number | undefined = 0;
  #stall: Setback | undefined;

  private constructor(readonly ask: Ask, url: string, signal: AbortSignal) {
    this.#signal = signal;
    this.#host = hostOf(url);
    this.#host.requests.add(this);
    signal.addEventListener('abort', this.close);
  }

  /** Resolves with a success, or with 416 for a range. The caller reads it to its end or closes it. */
  static async to(location: UrlLocation, ask: Ask, signal: AbortSignal): Promise<Reply> {
    const { url, init, isPiece } = location, { stallMs } = patienceOf(init);
    if (signal.aborted) throw closed();
    const reply = new Reply(ask, url, signal);
    // A stored copy is checked with the server first, or it could be of another version than the stamp or the next range.
    const options: RequestInit = { cache: ask.isRetry ? 'reload' : isPiece ? 'default' : 'no-cache', ...init, signal: reply.#aborter.signal };
    if (ask.isHead) Object.assign(options, { method: 'HEAD', integrity: '' });
    if (ask.range) options.headers = [...new Headers(init.headers), ['range', `bytes=${ask.range[0]}-${ask.range[1] < Infinity ? ask.range[1] - 1 : ''}`]];
    // A query may take long to answer, and with `integrity` the headers come only after the whole body.
    if (init.stallMs === undefined && (init.integrity || !isRepeatable(location))) reply.#silentTicks = undefined;
    if (stallMs < Infinity) reply.#timer = setInterval(() => reply.#tick(stallMs), stallMs / TICKS);
    watchTimings();
    let response;
    try {
      response = await fetch(url, options);
    } catch (thrown) {
      throw reply.#fail(failureOf(thrown, url, options));
    }
    if (!response.ok && !(ask.range && response.status === 416)) throw reply.#fail(refusalOf(response));
    reply.#take(response);
    if (isRepeatable(location)) reply.#host.served = location;
    return reply;
  }

  #take({ status, headers, type, body }: Response): void {
    const encoding = headers.get('content-encoding') ?? 'identity';
    this.isAnswered = true;
    this.#silentTicks = undefined;
    this.status = status;
    this.headers = headers;
    this.length = status === 204 ? 0 : countIn(headers.get('content-length'));
    this.encoding = encoding !== 'identity' ? 'some' : type === 'cors' && 'location' in globalThis ? 'unknown' : 'none';
    if (body) this.#body = streamSource(body);
  }

  /** Whether it is the range that we asked for. One that the user's own header asked for counts as the file. */
  get isPartial(): boolean {
    return this.status === 206 && this.ask.range !== undefined;
  }

  /** What Content-Range says, if it can be seen. */
  get span(): { start: number | undefined; total: number | undefined } {
    const [, start, total] = /^bytes (?:(\d+)-\d+|\*)\/(\d+|\*)$/.exec(this.headers.get('content-range') ?? '') ?? [];
    return { start: countIn(start), total: countIn(total) };
  }

  /** Whether the body has had just as many bytes as were announced, or else asked for. */
  get isFull(): boolean {
    const [from, until] = (this.isPartial && this.ask.range) || [0, Infinity];
    return this.received === (this.length ?? until - from);
  }

  /** As `BlockSource.read`. */
  async read(): Promise<Uint8Array | undefined> {
    if (this.#ahead.length > 0) return this.#ahead.shift();
    let block = await this.#receive();
    if (block && this.isFull && this.encoding !== 'none') {
      // The length may be that of a compressed copy, which the decoded bytes are only passing. The next read tells.
      block = block.slice();
      this.#ahead.push(await this.#receive());
    }
    if (this.received === this.length) this.#host.requests.delete(this);
    return block;
  }

  async #receive(): Promise<Uint8Array | undefined> {
    let block;
    this.#silentTicks = 0;
    try {
      block = await this.#body?.read();
    } catch {
      throw this.#fail(cut());
    }
    this.#silentTicks = undefined;
    if (this.#aborter.signal.aborted) throw this.#fail(cut());
    if (block) this.received += block.length;
    else this.#leave();
    return block;
  }

  /** Waits for the first block, and leaves it for `read`. */
  async peek(): Promise<void> {
    this.#ahead.unshift(await this.read());
  }

  readonly close = (): void => {
    if (!this.#isOpen) return;
    this.#leave();
    this.#body?.close();
    this.#aborter.abort();
  };

  #leave(): void {
    this.#isOpen = false;
    clearInterval(this.#timer);
    this.#signal.removeEventListener('abort', this.close);
    this.#host.requests.delete(this);
  }

  #fail(error: Error): Error {
    this.close();
    return this.#signal.aborted ? closed() : this.#stall ?? error;
  }

  #tick(stallMs: number): void {
    if (this.#silentTicks === undefined) return;
    this.#silentTicks = !this.isAnswered && this.#host.mayQueue(this) ? 0 : this.#silentTicks + 1;
    if (this.#silentTicks !== TICKS + 1) return;
    const { received } = this;
    (this.isStall?.() ?? Promise.resolve(true)).then((isStall) => {
      if (!isStall || this.received > received) return;
      this.#stall = new Setback('stalled', 'DEADLINE_EXCEEDED', `the download stalled for ${stallMs} ms (\`fetch.stallMs\`)`);
      this.close();
    }, ignore);
  }
}

/** A reply of which only the headers are wanted. */
export async function headersOf(location: UrlLocation, ask: Ask, signal: AbortSignal): Promise<Reply> {
  const reply = await Reply.to(location, ask, signal);
  reply.close();
  return reply;
}

/** A failure counts as no, since servers often leave the CORS headers off a 416. */
export const hasByteAt = (location: UrlLocation, at: number, signal: AbortSignal): Promise<boolean> =>
  headersOf(location, { range: [at, at + 1] }, signal).then(({ isPartial }) => isPartial, () => false);

const GLANCE_MS = 2000;

/** One HEAD request, for a question that can go unanswered. */
export const glance = (location: UrlLocation, range?: Ask['range']): Promise<Reply | undefined> =>
  headersOf(location, { isHead: true, isRetry: true, range }, AbortSignal.timeout(GLANCE_MS)).catch(() => undefined);
