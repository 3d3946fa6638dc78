/** The `cache` stage as users see it, and the named caches of this origin. */

import { hashOf } from '../core/instance.js';
import { withCore } from '../core/module.js';
import { invalid, MillraceError } from '../errors.js';
import type { Input, Service } from '../io/source.js';
import { checkOptions, count, describe } from '../options.js';
import { fingerprintOf } from '../run/fingerprint.js';
import { noteStamp, stampAll, type Stamps } from '../run/stamps.js';
import { DONE, prefixOf } from '../storage/cache.js';
import { fileAsBlob, listFiles, removeFile } from '../storage/disk.js';
import { type Blueprint, withStage } from './blueprint.js';

/** Where `cache` keeps rows, and how many. */
export interface CacheOptions {
  /** Keep the rows under this name in the origin's private file system, for later visits too. By default they are in memory. */
  name?: string;
  /** If the rows take more, they are not cached. The default is 512 MiB in memory, and 4 GiB under a name. */
  maxBytes?: number;
  /** Change it when something that Millrace cannot see changes the rows, such as a variable that `mapJs` uses. */
  version?: string | number;
}

/** A named cache, and the space that it takes. */
export interface CacheEntry {
  name: string;
  bytes: number;
}

function checkName(name: unknown): string {
  if (typeof name === 'string' && name.isWellFormed() && name.length > 0 && encodeURIComponent(name).length <= 200) return name;
  throw invalid(`cache: the name must be a short string, found ${describe(name)}`);
}

export function cacheOptionsOf(given: string | CacheOptions): CacheOptions {
  const options = typeof given === 'string' ? { name: given } : given;
  checkOptions('cache', options, ['name', 'maxBytes', 'version']);
  if (options.name !== undefined) checkName(options.name);
  if (options.maxBytes !== undefined) count('cache: maxBytes', options.maxBytes);
  return { ...options };
}

export function withCache(rows: Blueprint, { name, maxBytes = name === undefined ? 2 ** 29 : 2 ** 32, version = '' }: CacheOptions): Blueprint {
  const unknown = rows.inputs.find((input) => input.isFleeting);
  if (name !== undefined && unknown && version === '') {
    throw invalid('cache: a later visit could not tell whether this has changed; give a `version`, or no name', { source: unknown.name });
  }
  let kept: { blob: Blob; stamps: Stamps } | undefined;
  async function service(signal: AbortSignal, known: Stamps): Promise<Service> {
    const stamps = name === undefined ? rows.inputs.map((input) => kept?.stamps.get(input)) : await stampAll(rows.inputs, signal);
    rows.inputs.forEach((input, at) => noteStamp(known, input, stamps[at]));
    if (name === undefined) return { cache: { blob: kept?.blob, maxBytes } };
    return { cache: { name, maxBytes, key: withCore(() => hashOf(JSON.stringify([fingerprintOf(rows), stamps, version]))) } };
  }
  const file: Input = { name: 'cache', unit: 'record', service, identity: () => String(version) || undefined, keep: (blob, stamps) => { kept = { blob, stamps }; } };
  return withStage({ ...rows, inputs: [...rows.inputs, file] }, 'cache');
}

/** The whole named caches of this origin. */
export async function listCaches(): Promise<CacheEntry[]> {
  const files = (await listFiles('cache').catch(() => [])).filter((file) => file.endsWith(DONE)).sort();
  const entries = await Promise.all(files.map((file) => fileAsBlob('cache', file.slice(0, -DONE.length)).then(
    ({ size }) => [{ name: decodeURIComponent(file.slice(0, file.indexOf('@'))), bytes: size }], () => [])));
  return entries.flat();
}

/** Deletes a named cache, or all of them. A pass that is reading one goes on from its source. */
export async function clearCache(name?: string): Promise<void> {
  const prefix = name === undefined ? '' : prefixOf(checkName(name)), files = await listFiles('cache').catch(() => []);
  // A file stops counting when its marker goes, so markers go first.
  for (const file of files.filter((one) => one.startsWith(prefix)).sort().reverse()) {
    await removeFile('cache', file).catch((cause: unknown) => {
      if (cause instanceof DOMException && cause.name === 'NotFoundError') return;
      throw new MillraceError('FAILED_PRECONDITION', 'a pass is writing this cache; close its iterator first', { cause });
    });
  }
}
