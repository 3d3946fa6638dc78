/**
 * Reads an extent of a URL at its consumer's pace.
 *
 * One request is fastest, and may be compressed. But a response that nobody reads holds one of the six connections to
 * its host, and Firefox goes on buffering it without limit. So once the consumer has fallen behind, the rest comes in
 * windows: each is downloaded whole while the one before it is read, and then the connection is free.
 */

import { MillraceError } from '../../errors.js';
import { blobSource, fileSource } from '../blob.js';
import { type About, BLOCK_BYTES, type BlockSource, bytesSource, type Extent, ignore, joined } from '../blocks.js';
import { IS_FIREFOX, WAITS_FOR_READER } from '../engine.js';
import { LIVE } from '../stamp-text.js';
import { Download } from './download.js';
import { RemoteFile } from './file.js';
import { type Host, hostOf } from './hosts.js';
import { patienceOf, type UrlLocation } from './options.js';
import { HEAD_BYTES, sizeOf, stampFor } from './survey.js';

/** How long in all a response may go unread: as a rule, when others want its connection, and when it has no ranges. */
const UNREAD_MS = 250, CROWDED_UNREAD_MS = 20, RANGELESS_UNREAD_MS = 2000;
/** How long a response with no length or validator has to give its head, or else count as a live feed. */
const HEAD_WAIT_MS = 100;
/** The most for one window, and for one of each reader of a host. */
const WINDOW_BYTES = 4 << 20, ALL_WINDOWS_BYTES = 16 << 20;
/** The same for windows in blobs, which browsers can move to disk. */
const ALL_SPOOLS_BYTES = 1 << 30;

/** A `data:` or `blob:` URL has no server. */
export const isLocal = (url: string): boolean => url.startsWith('data:') || url.startsWith('blob:');

export const blobAt = (url: string): Promise<Blob> => fetch(url).then((response) => response.blob()).catch(() => {
  throw new MillraceError('NOT_FOUND', 'the URL is malformed, or has been revoked');
});

export class HttpSource implements BlockSource {
  readonly #file: RemoteFile;
  readonly #extent: Extent;
  readonly #isWhole: boolean;
  readonly #host: Host;
  readonly #closed = new AbortController();
  readonly #local: BlockSource | undefined;
  #download: Download | undefined;
  #isCounted = false;
  #head: Uint8Array | undefined;
  /** A read that the first one did not wait for. */
  #overdue: Promise<Uint8Array | undefined> | undefined;

  #isBehind = false;
  /** The window that is being read, and the one after it. */
  #window: BlockSource | undefined;
  #nextWindow: Promise<BlockSource> | undefined;
  /** Buffers of windows that have been read. New ones would pile up faster than they are collected. */
  readonly #spares: Uint8Array[] = [];
  /** What ended a window early. It is thrown after the bytes before it. */
  #failure: { thrown: unknown } | undefined;

  /** In all, or where the platform waits for its reader, since the download passed `#countedFrom`. */
  #unreadMs = 0;
  #countedFrom = 0;
  /** 0 unless a connection waits for the consumer. */
  #unreadSince = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(location: UrlLocation, extent: Extent) {
    patienceOf(location.init);
    if (isLocal(location.url)) this.#local = fileSource(blobAt(location.url), extent);
    this.#extent = extent;
    this.#isWhole = extent.start === 0 && extent.end === undefined;
    this.#file = RemoteFile.for(location, this.#isWhole);
    this.#host = hostOf(this.#local ? '' : location.url);
  }

  async read(): Promise<Uint8Array | undefined> {
    if (this.#local) return this.#local.read();
    const overdue = this.#overdue;
    this.#overdue = undefined;
    try {
      const block = await (overdue ?? (this.#download ? this.#next(this.#download) : this.#first()));
      if (!block) this.#count(false);
      return block;
    } catch (thrown) {
      this.close();
      throw thrown;
    }
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#count(false);
    this.#local?.close();
    this.#window?.close();
    // Aborting makes an exception with a stack, which adds up over thousands of small files.
    if (!this.#download?.isDone) this.#closed.abort();
  }

  about(): About {
    if (this.#local) return this.#local.about?.() ?? {};
    const file = this.#file, hasStamp = !file.location.isPiece && (this.#head !== undefined || this.#extent.start < 0);
    return { size: file.size ?? (this.#isWhole ? file.validators.negotiated?.length : undefined), stamp: hasStamp ? stampFor(file, this.#head) : this.#overdue && LIVE };
  }

  #count(isReading: boolean): void {
    this.#host.readers += Number(isReading) - Number(this.#isCounted);
    this.#isCounted = isReading;
  }

  async #first(): Promise<Uint8Array | undefined> {
    const file = this.#file, { signal } = this.#closed, { start, end = Infinity } = this.#extent;
    this.#count(true);
    if (file.sample && file.takesRanges) await this.#checkSample(file.sample);
    const from = start < 0 ? Math.max(0, await sizeOf(file, signal) + start) : start;
    const download = this.#download = new Download(file, from, end, signal);
    // A run that resumes may want only a little of the rest.
    this.#isBehind = start > 0 && end === Infinity;
    if (this.#isBehind) this.#nextWindow = this.#fill(download, BLOCK_BYTES);
    let block = await this.#next(download);
    if (from === 0 && end >= HEAD_BYTES && !file.location.isPiece) {
      // A live feed's first rows must not wait long for more.
      const late = download.looksStatic ? [] : [new Promise<'late'>((resolve) => setTimeout(resolve, HEAD_WAIT_MS, 'late'))];
      while (block && block.length < HEAD_BYTES) {
        const before = block.slice(), next = this.#next(download), more = await Promise.race([next, ...late]);
        if (more === 'late') {
          (this.#overdue = next).catch(ignore);
          return before;
        }
        block = more ? joined([before, more]) : before;
        if (!more) break;
      }
      if (!block || block.length >= HEAD_BYTES || download.isDone) this.#head = block?.slice(0, HEAD_BYTES) ?? new Uint8Array(0);
    }
    if (block && !this.#isWhole && !file.hasValidators && from >= (file.sample?.at ?? 0)) file.sample = { at: from, bytes: block.slice(0, HEAD_BYTES) };
    return block;
  }

  async #checkSample({ at, bytes }: { at: number; bytes: Uint8Array }): Promise<void> {
    const found = await new Download(this.#file, at, at + bytes.length, this.#closed.signal).all();
    if (bytes.some((byte, i) => byte !== found[i])) throw this.#file.changed();
  }

  async #next(download: Download): Promise<Uint8Array | undefined> {
    for (;;) {
      const held = this.#window && await this.#window.read();
      if (held) return held;
      this.#window?.close();
      this.#window = undefined;
      if (this.#unreadSince) this.#unreadMs += performance.now() - this.#unreadSince;
      this.#unreadSince = 0;
      // A consumer this fast holds a connection no longer than a slow network would.
      if (WAITS_FOR_READER && !this.#host.isCrowded && download.position > this.#countedFrom + WINDOW_BYTES) [this.#unreadMs, this.#countedFrom] = [0, download.position];
      this.#isBehind ||= this.#unreadMs > UNREAD_MS && download.looksStatic && await download.isFile();
      this.#planWindow(download);
      if (!this.#nextWindow) break;
      this.#window = await this.#nextWindow;
      this.#nextWindow = undefined;
      this.#planWindow(download);
    }
    if (this.#failure) throw this.#failure.thrown;
    const block = await download.read();
    this.#watch(download);
    return block;
  }

  /** Without ranges, each window means downloading all that came before it again, so there must be a need. */
  get #wantsWindows(): boolean {
    return this.#isBehind && (this.#file.takesRanges !== false || this.#host.isCrowded || IS_FIREFOX);
  }

  #planWindow(download: Download): void {
    if (!this.#wantsWindows || this.#nextWindow || this.#failure || download.isDone || this.#closed.signal.aborted) return;
    const isRangeless = this.#file.takesRanges === false, mostBytes = ALL_SPOOLS_BYTES / Math.max(1, this.#host.readers);
    // Windows that grow fourfold keep the traffic under two and a half times the file's size.
    this.#nextWindow = isRangeless ? this.#spool(download, Math.max(WINDOW_BYTES, Math.min(3 * download.position, mostBytes))) : this.#fill(download, this.#windowBytes);
    this.#nextWindow.catch(ignore);
  }

  get #windowBytes(): number {
    return Math.max(BLOCK_BYTES, Math.min(WINDOW_BYTES, Math.floor(ALL_WINDOWS_BYTES / this.#host.readers)));
  }

  /** The next blocks, until there are `bytes` in them, or up to a block more. */
  async* #blocksOf(download: Download, bytes: number, frees: boolean): AsyncGenerator<Uint8Array, undefined> {
    const until = download.position + bytes;
    this.#unreadSince = 0;
    try {
      for (let block; download.position < until && (block = await download.read(until));) yield block;
    } catch (thrown) {
      this.#failure = { thrown };
    }
    if (frees || this.#wantsWindows) download.release();
    this.#watch(download);
  }

  async #fill(download: Download, bytes: number, frees = false): Promise<BlockSource> {
    const room = Math.max(0, Math.min(bytes + BLOCK_BYTES, (this.#file.size ?? Infinity) - download.position));
    const spare = this.#spares.pop(), buffer = spare && spare.length >= room ? spare : new Uint8Array(room);
    let length = 0;
    for await (const block of this.#blocksOf(download, bytes, frees)) {
      buffer.set(block, length);
      length += block.length;
    }
    return { ...bytesSource(buffer.subarray(0, length)), close: () => void (download.isDone || this.#spares.push(buffer)) };
  }

  async #spool(download: Download, bytes: number): Promise<BlockSource> {
    const blocks = this.#blocksOf(download, bytes, true);
    const stream = new ReadableStream<Uint8Array>({
      pull: (controller) => blocks.next().then(({ value }) => (value ? controller.enqueue(value.slice()) : controller.close())),
    });
    const blob = await new Response(stream).blob().catch(() => {
      throw new MillraceError('RESOURCE_EXHAUSTED', 'the server does not take Range requests, and the browser has no room to hold the download');
    });
    return blobSource(blob);
  }

  get #patienceMs(): number {
    if (!this.#download?.looksStatic) return RANGELESS_UNREAD_MS;
    return this.#host.isCrowded ? CROWDED_UNREAD_MS : this.#file.takesRanges === false && !IS_FIREFOX ? RANGELESS_UNREAD_MS : UNREAD_MS;
  }

  /** Starts the clock on a connection that now waits for the consumer. */
  #watch(download: Download): void {
    if (download.isDone) this.#count(false);
    if (!download.isConnected || this.#closed.signal.aborted) return;
    this.#unreadSince = performance.now();
    this.#timer ??= setTimeout(() => void this.#checkUnread(download), this.#patienceMs);
  }

  async #checkUnread(download: Download): Promise<void> {
    const since = this.#unreadSince, leftMs = this.#patienceMs - (performance.now() - since);
    this.#timer = since && leftMs > 0 ? setTimeout(() => void this.#checkUnread(download), leftMs) : undefined;
    if (!since || leftMs > 0 || !await download.isFile() || this.#unreadSince !== since) return;
    this.#isBehind = true;
    this.#unreadSince = 0;
    // Much of the next window has arrived already, and it may be all that is left.
    if (this.#nextWindow) download.release();
    else this.#nextWindow = this.#fill(download, this.#windowBytes, true);
  }
}
