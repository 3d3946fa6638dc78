// Writes tf.Example messages and their TFRecord framing, so that the `tfexample` input needs no Python.

const varint = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...varint(n >>> 7)]);
const field = (number, bytes) => [(number << 3) | 2, ...varint(bytes.length), ...bytes];

export const bytesList = (texts) => field(1, texts.flatMap((text) => field(1, Buffer.from(text))));
export const floatList = (values) => field(2, field(1, new Uint8Array(Float32Array.from(values).buffer)));
/** For values from 0 to 2^32 - 1. */
export const int64List = (values) => field(3, field(1, values.flatMap(varint)));

/** `features` maps names to the lists above. */
export const example = (features) => field(1, Object.entries(features)
  .flatMap(([name, list]) => field(1, [...field(1, Buffer.from(name)), ...field(2, list)])));

const CRC32C = Int32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  return crc;
});

function maskedCrc(bytes) {
  const crc = ~bytes.reduce((sum, byte) => CRC32C[(sum ^ byte) & 255] ^ (sum >>> 8), -1);
  return (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;
}

export function tfRecord(bytes) {
  const record = Buffer.alloc(bytes.length + 16);
  record.writeUInt32LE(bytes.length);
  record.writeUInt32LE(maskedCrc(record.subarray(0, 8)), 8);
  record.set(bytes, 12);
  record.writeUInt32LE(maskedCrc(bytes), 12 + bytes.length);
  return record;
}
