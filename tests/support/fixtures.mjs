// Writes small files in the binary formats, independently of the readers.
import { compress, utf8 } from './page.mjs';

export const join = (...parts) => Uint8Array.from(parts.flatMap((part) => [...typeof part === 'string' ? utf8(part) : part]));
const bytesOf = (array) => new Uint8Array(array.buffer);
const u16 = (...values) => bytesOf(Uint16Array.from(values));
const u32 = (...values) => bytesOf(Uint32Array.from(values));

/** A copy with one byte changed. */
export const damaged = (bytes, at) => bytes.with(at, bytes.at(at) ^ 1);

function crc(bytes, polynomial) {
  let sum = ~0;
  for (const byte of bytes) {
    sum ^= byte;
    for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? polynomial : 0);
  }
  return ~sum >>> 0;
}

function maskedCrc(bytes) {
  const sum = crc(bytes, 0x82f63b78);
  return u32(((sum >>> 15) | (sum << 17)) + 0xa282ead8);
}

export const tfRecordHeader = (length) => join(u32(length, 0), maskedCrc(u32(length, 0)));
export const tfRecordFile = (records) => join(...records.map((record) => join(record)).flatMap((data) => [tfRecordHeader(data.length), data, maskedCrc(data)]));

function varint(value) {
  const rest = BigInt.asUintN(64, BigInt(value));
  return rest < 128n ? [Number(rest)] : [Number(rest & 127n) | 128, ...varint(rest >> 7n)];
}

const delimited = (field, ...parts) => join([field << 3 | 2], varint(join(...parts).length), ...parts);
const protoMap = (field, entries, encode) =>
  delimited(field, ...Object.entries(entries).map(([key, value]) => delimited(1, delimited(1, key), delimited(2, encode(value)))));

function feature(values) {
  if (values.length === 0) return [];
  if (typeof values[0] === 'string') return delimited(1, ...values.map((text) => delimited(1, text)));
  return typeof values[0] === 'bigint' ? delimited(3, delimited(1, ...values.map(varint))) : delimited(2, delimited(1, bytesOf(Float32Array.from(values))));
}

/** A tf.Example, or with `sequences` a SequenceExample. Lists hold strings, bigints or numbers; an empty one has no kind. */
export const example = (features, sequences) =>
  join(protoMap(1, features, feature), sequences ? protoMap(2, sequences, (steps) => join(...steps.map((step) => delimited(1, feature(step))))) : []);

export function npyFile(descr, shape, data, { fortran = false } = {}) {
  const header = `{'descr': '${descr}', 'fortran_order': ${fortran ? 'True' : 'False'}, 'shape': (${shape.map((size) => `${size},`).join(' ')}), }`;
  return join([0x93], 'NUMPY', [1, 0], u16(118), `${header.padEnd(117)}\n`, bytesOf(data));
}

export const idxFile = (code, shape, data) => join([0, 0, code, shape.length], ...shape.map((size) => u32(size).reverse()), data);

export async function zipFile(members, { deflate = false } = {}) {
  let body = join(), directory = join();
  for (const [name, content] of Object.entries(members)) {
    const stored = deflate ? await compress(content, 'deflate-raw') : content;
    const common = join(u16(20, 0, deflate ? 8 : 0, 0, 33), u32(crc(content, 0xedb88320), stored.length, content.length), u16(name.length, 0));
    directory = join(directory, 'PK\x01\x02', u16(20), common, u16(0, 0, 0), u32(0, body.length), name);
    body = join(body, 'PK\x03\x04', common, name, stored);
  }
  const count = Object.keys(members).length;
  return join(body, directory, 'PK\x05\x06', u16(0, 0, count, count), u32(directory.length, body.length), u16(0));
}

/** A zstd frame of one stored block, for under 256 bytes. */
export function zstdFrame(content) {
  const data = join(content);
  return join(u32(0xfd2fb528), [0x20, data.length], u32(data.length << 3 | 1).subarray(0, 3), data);
}
