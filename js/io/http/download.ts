/** The bytes of one extent, in order, through as many requests as that takes. */

import { MillraceError } from '../../errors.js';
import { joined } from '../blocks.js';
import { IS_FIREFOX } from '../engine.js';
import type { RemoteFile } from './file.js';
import { isRepeatable } from './options.js';
import { type Ask, cut, glance, hasByteAt, headersOf, Reply, Setback } from './reply.js';
import { Retries } from './retries.js';
import { encodedBytesOf } from './timing.js';

/** Each new request starts with this much that was read already. It shows a changed file even if headers are hidden. */
const OVERLAP_BYTES = 256;

/** How a server that is up can fail a range. Browsers refuse one that comes compressed, as if the network had failed. */
const mayRefuseRange = (thrown: unknown): boolean =>
  (thrown instanceof Setback ? thrown.kind === 'unreachable' || thrown.kind === 'cut' : thrown instanceof MillraceError && thrown.code === 'INVALID_ARGUMENT');

export class Download {
  /** Of the next byte to hand out. */
  position: number;
  /** Whether a reply has had a length or a validator. One without may be a live feed, which differs each time. */
  looksStatic = false;

  readonly #file: RemoteFile;
  readonly #end: number;
  readonly #signal: AbortSignal;
  readonly #retries: Retries;
  /** The last bytes handed out. */
  #tail: Uint8Array = new Uint8Array(0);
  #isAtEnd = false;
  #probe: Promise<boolean> | undefined;

  #reply: Reply | undefined;
  /** The offset that the reply has reached, and `position` when it was asked for. */
  #replyAt = 0;
  #askedAt = 0;
  /** Where a reply ended that may have been cut short. The next one settles that. */
  #doubtedAt: number | undefined;

  constructor(file: RemoteFile, start: number, end: number, signal: AbortSignal) {
    this.position = start;
    this.#file = file;
    this.#end = end;
    this.#signal = signal;
    this.#retries = new Retries(file.location, signal);
    this.#retries.isReached = Object.keys(file.validators).length > 0;
  }

  get isDone(): boolean {
    return this.#isAtEnd || this.position >= this.#end;
  }

  /** Whether a reply with more to come holds a connection. */
  get isConnected(): boolean {
    return this.#reply !== undefined && this.#reply.received !== this.#reply.length;
  }

  /** As `BlockSource.read`. A new request asks for no more than the bytes before `until`. */
  async read(until = Infinity): Promise<Uint8Array | undefined> {
    while (!this.isDone) {
      try {
        const reply = this.#reply ?? await this.#connect(Math.min(until, this.#end));
        if (!reply) continue;
        const block = await reply.read(), fresh = block && this.#freshPartOf(block);
        if (fresh?.length) return this.#handOut(fresh);
        if (!block) await this.#finish(reply);
      } catch (thrown) {
        await this.#recover(thrown);
      }
    }
    return undefined;
  }

  /** Frees the connection. The next read makes a new request. */
  release(): void {
    this.#reply?.close();
    this.#reply = undefined;
  }

  /** Whether asking again gives the same bytes. */
  async isFile(): Promise<boolean> {
    const { location } = this.#file;
    if (!isRepeatable(location)) return false;
    // A second GET could take messages from a feed.
    return this.looksStatic || (this.#probe ??= glance(location, [0, Infinity]).then((head) =>
      head !== undefined && (head.isPartial || Boolean(head.length) || head.headers.get('accept-ranges') === 'bytes')));
  }

  async #recover(thrown: unknown): Promise<void> {
    const wasPartial = this.#reply?.isPartial;
    this.release();
    if (this.#signal.aborted) throw thrown;
    if (thrown instanceof MillraceError && this.#doubtedAt === this.position && !wasPartial) {
      // The URL works only once, or gives other content each time, so nothing can show that more was to come.
      this.#isAtEnd = true;
      return;
    }
    if (thrown instanceof Setback && this.#tail.length > 0 && isRepeatable(this.#file.location) && !await this.isFile()) {
      throw new MillraceError(thrown.code, `${thrown.message} after ${this.position} bytes, and cannot go on: the URL may be a live feed`);
    }
    await this.#retries.after(thrown, this.#tail.length > 0 ? this.position : 0);
  }

  /** Gives nothing if it has learnt something instead, such as that the file has ended. */
  async #connect(until: number): Promise<Reply | undefined> {
    const file = this.#file, from = this.position - this.#tail.length;
    if (this.position > 0 && this.position >= (file.size ?? Infinity)) return void (this.#isAtEnd = true);
    const wantsRange = (this.position > 0 || until < Infinity) && file.takesRanges !== false && isRepeatable(file.location);
    const reply = this.#reply = await (wantsRange ? this.#askForRange([from, until]) : this.#ask());
    if (!reply) return undefined;
    if (reply.status === 416) return void await this.#passedEnd(from);
    if (!file.admits(reply)) {
      this.release();
      return void await file.reconcile(reply);
    }
    this.#askedAt = this.position;
    this.#replyAt = reply.isPartial ? reply.span.start ?? from : 0;
    if (this.#replyAt > from) throw new MillraceError('DATA_LOSS', 'the server sent another range than was asked for');
    if (!reply.isPartial) {
      if (wantsRange) file.takesRanges = false;
      if (reply.encoding === 'none') file.noteSize(reply.length);
      if (this.#doubtedAt === this.position && reply.length === this.position) return void this.#reachEnd(this.position);
    } else if (from > 0 || reply.encoding === 'none' || reply.isFull) {
      this.#trust(reply);
    }
    this.looksStatic ||= reply.isPartial || reply.length !== undefined || file.hasValidators;
    if (!this.looksStatic) reply.isStall = () => this.isFile();
    return reply;
  }

  async #ask(range?: Ask['range']): Promise<Reply> {
    const reply = await Reply.to(this.#file.location, { range, isRetry: this.#retries.failures > 0 }, this.#signal);
    this.#retries.isReached = true;
    return reply;
  }

  /** Gives nothing if ranges are of no use with this server. */
  async #askForRange(range: [number, number]): Promise<Reply | undefined> {
    const file = this.#file;
    for (let isUp = false; ; isUp = true) {
      try {
        const reply = await this.#ask(range);
        if (!reply.isPartial) return reply;
        if (reply.encoding === 'some') {
          reply.close();
          break;
        }
        await reply.peek();
        return reply;
      } catch (thrown) {
        if (file.takesRanges || !mayRefuseRange(thrown)) throw thrown;
        if (isUp) break;
      }
      await headersOf(file.location, { isHead: true }, this.#signal).catch((thrown: unknown) => {
        // Some servers refuse HEAD, and not in a way that CORS lets us see.
        if (thrown instanceof Setback) return headersOf(file.location, {}, this.#signal);
      });
    }
    file.takesRanges = false;
    return undefined;
  }

  /** For a range that is known not to be one of a compressed copy. Only the start of such a copy can be decoded. */
  #trust(reply: Reply): void {
    this.#file.takesRanges = true;
    this.#file.noteSize(reply.span.total);
  }

  /** The server has no byte at `from`, but it may have counted those of a compressed copy. */
  async #passedEnd(from: number): Promise<void> {
    const file = this.#file;
    this.release();
    if (from > 0 && !file.takesRanges) {
      await new Download(file, 0, OVERLAP_BYTES, this.#signal).all();
      if (file.takesRanges === false) return;
    }
    if (this.#tail.length > 0 || from < (file.size ?? 0)) throw file.changed();
    if (from === 0) file.noteSize(0);
    this.#isAtEnd = true;
  }

  /** The part that overlaps the last bytes handed out must equal them. */
  #freshPartOf(block: Uint8Array): Uint8Array {
    const start = this.#replyAt, tailAt = this.position - this.#tail.length;
    this.#replyAt += block.length;
    for (let at = Math.max(start, tailAt); at < Math.min(this.#replyAt, this.position); at++) {
      if (block[at - start] !== this.#tail[at - tailAt]) throw this.#file.changed();
    }
    if (this.#replyAt > (this.#file.size ?? Infinity)) throw this.#file.changed();
    return block.subarray(this.position - start, this.#end - start);
  }

  #handOut(block: Uint8Array): Uint8Array {
    const reply = this.#reply as Reply;
    this.position += block.length;
    this.#tail = (block.length >= OVERLAP_BYTES ? block : joined([this.#tail, block])).slice(-OVERLAP_BYTES);
    this.#retries.failures = 0;
    if (this.isDone) {
      if (reply.isPartial && reply.isFull) this.#trust(reply);
      else if (reply.isPartial && this.#replyAt > this.#end) this.#file.takesRanges ??= false;
      this.release();
    }
    return block;
  }

  #reachEnd(size: number): void {
    this.release();
    this.#file.noteSize(size);
    this.#isAtEnd = true;
  }

  /** A body has ended without an error, which need not mean that the file has. */
  async #finish(reply: Reply): Promise<void> {
    const file = this.#file, at = this.#replyAt, { length, received } = reply;
    if (reply.isPartial && length !== undefined && length !== received) {
      // Chromium works out a length for a range that has none.
      if (received < length && !IS_FIREFOX) throw cut();
      // It came compressed, with the header hidden.
      file.takesRanges = false;
      return this.release();
    }
    const arrived = length === undefined ? undefined : length === received || !IS_FIREFOX ? length : await encodedBytesOf(file.location.url, received);
    if (arrived !== undefined && arrived < (length ?? 0)) throw cut();
    const isWhole = length === undefined ? reply.headers.has('transfer-encoding') : arrived === length;
    if (this.#tail.length > 0 && at < this.position) throw isWhole ? file.changed() : cut();
    if (reply.isPartial) {
      this.#trust(reply);
      // A server may send less than was asked for, so only a range with nothing new is the end.
      if (this.position > this.#askedAt) return this.release();
      if (!isWhole && file.size === undefined && await hasByteAt(file.location, this.position, this.#signal)) throw cut();
    }
    if (at < (file.size ?? 0)) throw isWhole ? file.changed() : cut();
    if (isWhole || reply.isPartial || at === file.size || at === this.#doubtedAt || !await this.isFile()) return this.#reachEnd(at);
    this.#doubtedAt = at;
    this.release();
  }

  /** The rest of a small extent. */
  async all(): Promise<Uint8Array> {
    const blocks = [];
    for (let block; (block = await this.read());) blocks.push(block.slice());
    return joined(blocks);
  }
}
