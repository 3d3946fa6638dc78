// The survey's inputs. Each gives the text of one record, and the file repeats a run of them to reach its size.
import { example, npyFile, tfRecordFile } from '../../tests/support/fixtures.mjs';

const UNIT_BYTES = 1 << 20;

let seed = 1;
const below = (bound) => Math.floor((seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32 * bound);
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const decimal = () => (below(2_000_000) / 1000 - 1000).toFixed(3);

export const word = (rank) => (rank * 7919 + 37).toString(36).replace(/\d/g, (digit) => 'etaoinshrl'[digit]) + (rank % 5 ? '' : rank);
const words = (count, vocabulary = 20_000) => times(count, () => word(Math.floor(vocabulary ** (below(1e6) / 1e6)) - 1)).join(' ');

export const RECORDS = {
  prose: () => words(5 + below(30)),
  parts: () => words(200),
  'long lines': () => words(20_000),
  'short lines': () => word(below(1000)),
  'rare words': () => times(20, () => word(below(1e6))).join(' '),
  cjk: () => times(10 + below(60), () => String.fromCodePoint(0x4e00 + below(3000))).join(''),
  numbers: () => times(16, decimal).join(' '),
  ids: () => times(5 + below(30), () => below(100)).join(' '),
  base64: () => btoa(words(60)),
  table: () => times(16, decimal).join(),
  'wide table': () => times(1000, decimal).join(),
  'quoted table': () => times(4, () => `"${words(3)}, ""${words(2)}"""`).join(),
  json: () => JSON.stringify({ id: below(1e9), text: `${words(20)}\n"é"`, meta: { tags: words(3).split(' ') }, x: times(16, () => Number(decimal())) }),
  libsvm: () => `${below(2)} ${times(5 + below(30), (i) => `${100 * i + below(100)}:${decimal()}`).join(' ')}`,
  examples: () => tfRecordFile([example({ x: times(16, () => Number(decimal())), text: [words(10)] })]),
  floats: () => new Uint8Array(Float32Array.from(times(16, decimal), Number).buffer),
};

/** A `Blob` of about `bytes`, or of 100 records. Only the kind `parts` has a part for each record. */
export async function makeFile(kind, bytes) {
  const records = [];
  let size = 0;
  seed = 1;
  while (bytes ? size < Math.min(bytes, kind === 'rare words' ? Infinity : UNIT_BYTES, 16 * UNIT_BYTES) : records.length < 100) {
    const record = RECORDS[kind]();
    size += records[records.push(typeof record === 'string' ? new TextEncoder().encode(`${record}\n`) : record) - 1].length;
  }
  const parts = new Blob(records), unit = kind === 'parts' ? parts : new Blob([await parts.arrayBuffer()]);
  return new Blob(times(Math.max(1, Math.round(bytes / size)), () => unit));
}

export const asNpy = (floats) => new Blob([npyFile('<f4', [floats.size / 64, 16], new Uint8Array(0)), floats]);

/** Like the file, but its `stream()` has a piece for each line. */
export async function lineByLine(file) {
  const pieces = (await file.text()).split(/(?<=\n)/).map((line) => new TextEncoder().encode(line));
  return { stream: (at = 0) => new ReadableStream({ pull: (controller) => (at < pieces.length ? controller.enqueue(pieces[at++]) : controller.close()) }) };
}
