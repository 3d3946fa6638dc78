/**
 * Reads a URL.
 *
 * One plain request is fastest, and may be compressed. But a response that nobody reads holds one of the six
 * connections to its host, and Firefox goes on buffering it without limit. So once the reader has fallen
 * behind, the response is dropped and the rest comes as ranges, each downloaded whole.
 */

import { type ErrorCode, messageOf, MillraceError } from '../errors.js';
import { type BlockSource, bytesSource, type Extent, ignore, streamSource } from './blocks.js';

/** How long in all a response may go unread before it is dropped. */
const PATIENCE_MS = 250;
const RANGE_BYTES = 4 << 20;
/** Each range starts with this much that was read already. It shows a changed file even if headers are hidden. */
const OVERLAP_BYTES = 64;

const STATUS_CODES: Record<number, ErrorCode> = { 401: 'UNAUTHENTICATED', 403: 'PERMISSION_DENIED', 404: 'NOT_FOUND', 410: 'NOT_FOUND', 429: 'UNAVAILABLE' };

const changed = (): MillraceError => new MillraceError('DATA_LOSS', 'the file changed on the server while it was being read');

/** What identifies a version of a file. Servers mark the ETag of a compressed response in these two ways. */
const versionOf = ({ headers }: Response): (string | null)[] =>
  [headers.get('last-modified'), headers.get('etag')?.replace(/^W\/|-(gzip|br|zstd)(?="$)/g, '') ?? null];

export class HttpSource implements BlockSource {
  readonly #url: string;
  readonly #init: RequestInit;
  readonly #closed = new AbortController();
  /** Bytes handed out, and the last few of them. */
  #position = 0;
  #tail: Uint8Array = new Uint8Array(0);
  #version: (string | null)[] | undefined;
  /** False for what may differ each time, such as a live feed. Its response is never dropped. */
  #isFile = false;
  #takesRanges = true;

  /** Where the blocks come from now, the offset that it has reached, and whether it is a range. */
  #body: BlockSource | undefined;
  #bodyAt = 0;
  #inRange = false;
  #nextRange: Promise<void> | undefined;
  #fetched: { body: BlockSource; at: number; bytes: number } | undefined;

  #unreadMs = 0;
  #unreadSince = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor({ url, init }: { url: string; init: RequestInit }, _extent: Extent) {
    this.#url = url;
    this.#init = init;
  }

  async read(): Promise<Uint8Array | undefined> {
    if (this.#unreadSince) this.#unreadMs += performance.now() - this.#unreadSince;
    this.#unreadSince = 0;
    if (this.#unreadMs > PATIENCE_MS && this.#takesRanges) this.#drop();
    for (;;) {
      if (!this.#body && !await this.#open()) return undefined;
      const block = await this.#body?.read().catch((cause: unknown) => { throw this.#brokeOff(cause); });
      if (block) {
        const fresh = this.#skipSeen(block);
        if (fresh.length > 0) return this.#handOut(fresh);
      } else if (this.#bodyAt < this.#position) {
        throw changed();
      } else if (this.#inRange) {
        this.#body = undefined;
      } else {
        return undefined;
      }
    }
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#closed.abort();
  }

  #brokeOff(cause: unknown): MillraceError {
    return new MillraceError('DATA_LOSS', `the download broke off after ${this.#position} bytes (${messageOf(cause)})`);
  }

  /** The part of a block that is new. The part that overlaps the last bytes handed out must equal them. */
  #skipSeen(block: Uint8Array): Uint8Array {
    const start = this.#bodyAt, tailAt = this.#position - this.#tail.length;
    this.#bodyAt += block.length;
    for (let at = Math.max(start, tailAt); at < Math.min(this.#bodyAt, this.#position); at++) {
      if (block[at - start] !== this.#tail[at - tailAt]) throw changed();
    }
    return block.subarray(this.#position - start);
  }

  #handOut(block: Uint8Array): Uint8Array {
    this.#position += block.length;
    this.#tail = block.length >= OVERLAP_BYTES ? block.slice(-OVERLAP_BYTES) : Uint8Array.of(...this.#tail, ...block).slice(-OVERLAP_BYTES);
    if (this.#isFile && !this.#inRange) {
      this.#unreadSince = performance.now();
      this.#timer ??= setTimeout(this.#checkIdle, PATIENCE_MS);
    }
    return block;
  }

  readonly #checkIdle = (): void => {
    // Without ranges, going on means downloading all that was read again, so only a long pause is worth it.
    const leftMs = (this.#takesRanges ? 1 : 8) * PATIENCE_MS - (performance.now() - this.#unreadSince);
    this.#timer = this.#unreadSince && leftMs > 0 ? setTimeout(this.#checkIdle, leftMs) : undefined;
    if (this.#unreadSince && leftMs <= 0) this.#drop();
  };

  #drop(): void {
    if (this.#inRange) return;
    this.#body?.close();
    this.#body = undefined;
  }

  /** Finds the next body. Returns false at the end of the file. */
  async #open(): Promise<boolean> {
    if (this.#version && this.#takesRanges) {
      await (this.#nextRange ?? this.#fetchRange(this.#position - this.#tail.length));
      this.#nextRange = undefined;
    }
    const range = this.#takesRanges ? this.#fetched : undefined;
    this.#inRange = range !== undefined;
    if (!range) {
      this.#bodyAt = 0;
      this.#body = this.#stream(await this.#request());
      return true;
    }
    const end = range.at + range.bytes;
    if (end < this.#position) throw changed();
    // A server may send less than was asked for, so only a range with nothing new is the end.
    if (end === this.#position) return false;
    [this.#body, this.#bodyAt] = [range.body, range.at];
    this.#nextRange = this.#fetchRange(Math.max(0, end - OVERLAP_BYTES));
    this.#nextRange.catch(ignore);
    return true;
  }

  #stream(response: Response): BlockSource {
    return response.body ? streamSource(response.body) : bytesSource(new Uint8Array(0));
  }

  /** Sets `#fetched`, or finds that the server does not do ranges. */
  async #fetchRange(at: number): Promise<void> {
    const response = await this.#request(`bytes=${at}-${at + RANGE_BYTES - 1}`).catch((error: unknown) => {
      // Chromium refuses a range that comes compressed. Any other trouble shows again in the plain request.
      if (!(error instanceof MillraceError) || error.code === 'DATA_LOSS') throw error;
    });
    if (response?.status !== 206 || response.headers.has('content-encoding')) {
      this.#takesRanges = false;
      return void response?.body?.cancel().catch(ignore);
    }
    const bytes = new Uint8Array(await response.arrayBuffer().catch((cause: unknown) => { throw this.#brokeOff(cause); }));
    this.#fetched = { body: bytesSource(bytes), at, bytes: bytes.length };
  }

  async #request(range?: string): Promise<Response> {
    const headers = new Headers(this.#init.headers), isRepeatable = (this.#init.method ?? 'GET').toUpperCase() === 'GET' && !headers.has('range');
    if (range) headers.set('range', range);
    const response = await fetch(this.#url, { ...this.#init, headers, signal: this.#closed.signal }).catch(() => {
      // The browser's own message may quote the URL, secrets and all, and says no more than this.
      throw new MillraceError('UNAVAILABLE', 'the request failed: the server refused the connection or cannot be reached, or CORS forbids it');
    });
    if (!response.ok) {
      response.body?.cancel().catch(ignore);
      const code = STATUS_CODES[response.status] ?? (response.status >= 500 ? 'UNAVAILABLE' : 'INVALID_ARGUMENT');
      throw new MillraceError(code, `the server answered ${response.status} ${response.statusText}`.trim());
    }
    const version = versionOf(response);
    if (!this.#version) {
      const looksStatic = version.some(Boolean) || response.headers.has('content-length');
      this.#isFile = isRepeatable && looksStatic && this.#url.startsWith('http');
    }
    this.#version ??= version;
    if (this.#version.some((part, i) => part && version[i] && part !== version[i])) throw changed();
    return response;
  }
}
