/** Finds a file's size and stamp with as little traffic as its server allows. */

import { MillraceError } from '../../errors.js';
import { stampFrom } from '../stamp-text.js';
import { Download } from './download.js';
import { RemoteFile, type Validators, validatorsOf } from './file.js';
import { isRepeatable, type UrlLocation } from './options.js';
import { type Ask, hasByteAt, headersOf, type Reply, Setback } from './reply.js';
import { Retries } from './retries.js';

/** How much of a file's start is in its stamp. Stamps are stored, so it must stay the same. */
export const HEAD_BYTES = 4096;

/** For a server that has just answered a GET. Gives nothing if it refuses HEAD, as it does for a URL signed for GET. */
function askHead({ location }: RemoteFile, range: Ask['range'], signal: AbortSignal): Promise<Reply | undefined> {
  return new Retries(location, signal).run((isRetry) => headersOf(location, { isHead: true, range, isRetry }, signal).catch((thrown: unknown) => {
    const isRefusal = thrown instanceof Setback ? thrown.kind === 'expired' || (thrown.kind === 'unreachable' && isRetry) : thrown instanceof MillraceError;
    if (signal.aborted || !isRefusal) throw thrown;
    return undefined;
  }));
}

/**
 * Where Content-Range is hidden, two lengths can give the size. That of a range over the whole file is short if the
 * server limits ranges, and that of a plain request may be of a compressed copy.
 */
async function askSize(file: RemoteFile, signal: AbortSignal): Promise<void> {
  if (file.size !== undefined || !file.takesRanges) return;
  const { location } = file, range: Ask['range'] = [0, Infinity];
  const [head, plain] = await Promise.all([askHead(file, range, signal), askHead(file, undefined, signal)]);
  const reply = head?.length ? head : await new Retries(location, signal).run((isRetry) => headersOf(location, { range, isRetry }, signal));
  if (!file.admits(reply)) await file.reconcile(reply);
  const { length, encoding, isPartial } = reply, plainLength = plain?.length ?? 0;
  if (length === undefined || encoding === 'some') return;
  if (!isPartial || length === plainLength || !await hasByteAt(location, length, signal)) file.noteSize(length);
  else if (plainLength > length && !await hasByteAt(location, plainLength, signal)) file.noteSize(plainLength);
}

export async function sizeOf(file: RemoteFile, signal: AbortSignal): Promise<number> {
  if (file.size === undefined && file.takesRanges === undefined) await new Download(file, 0, HEAD_BYTES, signal).all();
  await askSize(file, signal);
  if (file.size !== undefined) return file.size;
  const whole = new Download(file, 0, Infinity, signal);
  while (await whole.read());
  return whole.position;
}

function validatorIn(known: Validators | undefined): [string, string] | undefined {
  const { etag, modified, length } = known ?? {};
  return etag ? ['e', etag] : modified ? ['m', modified] : length === undefined ? undefined : ['l', String(length)];
}

/** `head` is the first `HEAD_BYTES` of the file, or all of a shorter one. */
export function stampFor({ size, validators }: RemoteFile, head: Uint8Array | undefined): string {
  if (head && head.length < HEAD_BYTES) return stampFrom({ size: head.length, content: ['h', head] });
  return stampFrom({ size, content: head && ['h', head], identity: validatorIn(validators.identity), negotiated: validatorIn(validators.negotiated) });
}

/** It has every part that a source's stamp can have, however that source asked for the file. */
export async function stampOfUrl(location: UrlLocation, signal: AbortSignal): Promise<string> {
  const file = new RemoteFile(location), head = await new Download(file, 0, HEAD_BYTES, signal).all();
  if (head.length === HEAD_BYTES && isRepeatable(location) && (file.takesRanges || file.hasValidators || file.size !== undefined)) {
    await askSize(file, signal);
    const plain = file.validators.negotiated ? undefined : await askHead(file, undefined, signal), known = plain ? validatorsOf(plain) : file.validators.identity;
    if (known) file.validators.negotiated ??= known;
  }
  return stampFor(file, head);
}
