/** Stamps of blobs and files. They stand for content, since a page that builds a `File` anew gives it a new date. */

import { HINT, stampFrom } from './stamp-text.js';

/** Stamps are stored, so these must stay the same. A blob up to the first size is hashed whole on every read. */
export const SMALL_BYTES = 1 << 20;
const THOROUGH_BYTES = 16 << 20;
const SAMPLES = 16, SAMPLE_BYTES = 4096;

export async function bytesOf(blob: Blob): Promise<Uint8Array> {
  const bytes = new Uint8Array(await blob.arrayBuffer());
  if (bytes.length !== blob.size) throw new Error(`only ${bytes.length} of ${blob.size} bytes came`);
  return bytes;
}

/** All of a small blob. Of a large one, its start, its end and evenly spaced pieces between, in one read. */
export function sampleOf(blob: Blob): Promise<Uint8Array> {
  if (blob.size <= SMALL_BYTES) return bytesOf(blob);
  const starts = Array.from({ length: SAMPLES }, (_, i) => Math.floor((blob.size - SAMPLE_BYTES) * i / (SAMPLES - 1)));
  return bytesOf(new Blob(starts.map((start) => blob.slice(start, start + SAMPLE_BYTES))));
}

export const stampOfSample = (size: number, sample: Uint8Array): string => stampFrom({ size, content: ['b', sample] });

/** Adds what would slow a first batch: a hash of everything, or where that costs too much, the file's date. */
export async function stampOfBlob(blob: Blob): Promise<string> {
  const { size, lastModified } = blob as Blob & Partial<File>, sample = await sampleOf(blob);
  if (size <= SMALL_BYTES) return stampOfSample(size, sample);
  if (size <= THOROUGH_BYTES) return stampFrom({ size, content: ['b', sample], extra: ['w', await bytesOf(blob)] });
  return stampFrom({ size, content: ['b', sample], extra: lastModified === undefined ? undefined : [HINT, String(lastModified)] });
}
