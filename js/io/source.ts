/** What users give as a source, and the list of inputs that it stands for. */

import { hashOf } from '../core/instance.js';
import type { Compression } from '../core/plan.js';
import { type InputName, invalid, MillraceError } from '../errors.js';
import { describe, oneOf } from '../options.js';
import { platform } from '../platform/platform.js';
import type { Stamps } from '../run/stamps.js';
import type { CachePlace } from '../storage/cache.js';
import { type BlockSource, bytesSource, type Extent, type Location, streamSource } from './blocks.js';
import { gathering } from './gather.js';
import { keptHere, openLocation } from './open.js';
import { type FetchOptions, patienceOf } from './http/options.js';
import type { PathBase } from './paths.js';

type OneSource = string | URL | Blob | FileSystemFileHandle | ArrayBuffer | ArrayBufferView | ReadableStream<Uint8Array>;

/**
 * A URL (`train-{000..127}.txt` stands for 128), a `Blob` or `File`, a file handle, bytes or a `ReadableStream`;
 * or an array of them, read one after another. In Node a string may also be a path or a glob.
 */
export type Source = OneSource | readonly OneSource[];

/** How a source is fetched and unpacked. */
export interface SourceOptions {
  /** By default gzip and zstd are known by their first bytes. */
  compression?: Compression;
  /** Set to `true` if the file is meant to be an HTML page. Otherwise one is taken for an error page, and refused. */
  html?: boolean;
  /** Passed to `fetch` for URLs, such as `headers` and `credentials`. `retries` and `stallMs` say how to treat a bad network. */
  fetch?: FetchOptions;
}

/** How a source of text is fetched and decoded. */
export interface TextOptions extends SourceOptions {
  /** Any label that `TextDecoder` knows, such as `'windows-1252'`. The default is UTF-8. */
  encoding?: string;
}

/** The options that every reader has. */
export interface ReaderOptions extends SourceOptions {
  /** With `'skip'`, a record that cannot be parsed is left out, and counted in the iterator's `stats()`. */
  onError?: 'fail' | 'skip';
  /** Hears of each skipped record. Without it, the first of a pass is a console warning. */
  onSkip?: ((error: MillraceError) => void) | undefined;
  /** Read the files in a new order on each pass. */
  shuffleFiles?: boolean | { seed: number };
}

export const READER_OPTIONS = ['onError', 'onSkip', 'shuffleFiles'];
export const SOURCE_OPTIONS = ['compression', 'fetch', 'html'];
export const TEXT_OPTIONS = [...SOURCE_OPTIONS, 'encoding'];

export interface Opening {
  /** Aborted when the run that reads the input ends. */
  run: AbortSignal;
  extent: Extent;
  /** For a function: a parcel of the rows to call it on. */
  argument?: Uint8Array | undefined;
}

/** An input that the lead serves, but that is not one file. */
export type Service = { cache: CachePlace } | { paths: PathBase };

interface InputFacts extends InputName {
  skips?: Pick<ReaderOptions, 'onSkip'>;
  /** It can be read only once. */
  isOneShot?: boolean;
  /** Nothing tells whether it would give the same on another visit. */
  isFleeting?: boolean;
  /** What decides its content, if that is not a file's stamp. */
  identity?: () => string | undefined;
  /** Takes a cache that the lead has built in memory, from files with these stamps. */
  keep?: (blob: Blob, stamps: Stamps) => void;
}

/** One file or feed. Any thread can open a `location`; only the user's thread can call `open`. */
export type Input = InputFacts & ({ location: Location } | { open: (opening: Opening) => BlockSource } | { service: (run: AbortSignal, stamps: Stamps) => Promise<Service> });

const MAX_URLS = 1_000_000;

export function expand(pattern: string): string[] {
  const [range, first, last] = /(?:\{|%7B)(\d+)\.\.(\d+)(?:\}|%7D)/i.exec(pattern) ?? [];
  if (!range || !first || !last || pattern.startsWith('data:')) return [pattern];
  const at = pattern.indexOf(range), tails = expand(pattern.slice(at + range.length)), length = Number(last) - Number(first) + 1;
  if (length < 1 || length * tails.length > MAX_URLS) throw invalid(`the range ${range} must rise, and give at most ${MAX_URLS} URLs`);
  const numbers = Array.from({ length }, (_, i) => String(Number(first) + i).padStart(first.length, '0'));
  return numbers.flatMap((number) => tails.map((tail) => pattern.slice(0, at) + number + tail));
}

/** A URL without the parts that may hold a secret. */
export const nameOf = (url: string): string => (url.startsWith('data:') ? 'a data URL' : url.replace(/[?#].*/s, '').replace(/\/\/[^/]*@/, '//'));

export function locate(url: string, { fetch: init = {} }: SourceOptions): { url: string; init: FetchOptions } {
  patienceOf(init);
  // A worker made from a blob has no base of its own.
  const base = globalThis.document?.baseURI ?? globalThis.location?.href;
  try {
    return { url: new URL(url, base).href, init: { ...init, headers: [...new Headers(init.headers)] } };
  } catch {
    throw invalid('this is not a valid URL, or a header in `fetch` is not valid', { source: nameOf(url) });
  }
}

/** Makes `open` refuse a second call, for something that can be read only once. */
export function once<T>(what: string, open: () => T): () => T {
  let used = false;
  return () => {
    if (used) throw new MillraceError('FAILED_PRECONDITION', `it was already read, and ${what}`);
    used = true;
    return open();
  };
}

export function fileInput(file: InputName & { location: Location }): Input {
  if (platform.canPostBlobs || !('blob' in file.location)) return file;
  keptHere.add(file.location);
  return { ...file, open: ({ extent }: Opening) => openLocation(file.location, extent) };
}

export function toInputs(source: Source, unit: InputName['unit'], options: SourceOptions): Input[] {
  const sources: readonly unknown[] = Array.isArray(source) ? source : [source];
  if (sources.length === 0) throw invalid('the list of sources is empty');
  return sources.flatMap((one, index): Input[] => {
    const name = (kind: string): string => (sources.length > 1 ? `${kind} ${index}` : kind);
    if (typeof one === 'string' || one instanceof URL) {
      const found = expand(String(one)).flatMap((url) => platform.files?.find(url) ?? [{ name: nameOf(url), location: locate(url, options) }]);
      return found.map((each) => fileInput({ ...each, unit }));
    }
    if (one instanceof Blob) return [fileInput({ name: (one as Partial<File>).name ?? name('blob'), unit, location: { blob: one } })];
    if (one instanceof ArrayBuffer || ArrayBuffer.isView(one)) {
      const bytes = (): Uint8Array => (one instanceof ArrayBuffer ? new Uint8Array(one) : new Uint8Array(one.buffer, one.byteOffset, one.byteLength));
      return [{ name: name('bytes'), unit, open: ({ extent }) => bytesSource(bytes(), extent), identity: () => hashOf(bytes()) }];
    }
    if (one instanceof ReadableStream) {
      return [{ name: name('stream'), unit, isOneShot: true, isFleeting: true, open: once('a stream cannot be read again; use a URL or a Blob', () => gathering(streamSource(one))) }];
    }
    if (typeof one === 'object' && one !== null && 'getFile' in one) {
      return [{ name: (one as FileSystemFileHandle).name, unit, location: { handle: one as FileSystemFileHandle } }];
    }
    throw invalid(`a source is a URL, Blob, file handle, bytes or ReadableStream, found ${describe(one)}`);
  });
}

export const compressionOf = ({ compression = 'auto' }: SourceOptions): Compression =>
  oneOf('compression', compression, ['auto', 'none', 'gzip', 'zlib', 'zstd', 'deflate']);

/** `null` for UTF-8, which needs no decoder. */
export function encodingOf({ encoding = 'utf-8' }: TextOptions): string | null {
  try {
    const name = new TextDecoder(encoding).encoding;
    return name === 'utf-8' ? null : name;
  } catch {
    throw invalid(`there is no encoding called ${describe(encoding)}`);
  }
}
