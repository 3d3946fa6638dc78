// Copies many short blocks in one call from WebAssembly. A view for each would cost five times what the copy does.
// `blocks` has the byte offset in `storage` and the byte length of each; in `packed` they lie end to end.

const SHORT_WORDS = 128;

/** @type {(from: Int32Array, start: number, to: Int32Array, at: number, count: number) => void} */
const copy = (from, start, to, at, count) => {
  if (count > SHORT_WORDS) to.set(from.subarray(start, start + count), at);
  else for (let i = 0; i < count; i++) to[at + i] = from[start + i];
};

/** @type {(storage: Int32Array, blocks: Uint32Array, packed: Int32Array) => void} */
export const gather = (storage, blocks, packed) => {
  for (let i = 0, at = 0; i < blocks.length; at += blocks[i + 1] >> 2, i += 2) copy(storage, blocks[i] >> 2, packed, at, blocks[i + 1] >> 2);
};

/** @type {typeof gather} */
export const scatter = (storage, blocks, packed) => {
  for (let i = 0, at = 0; i < blocks.length; at += blocks[i + 1] >> 2, i += 2) copy(packed, at, storage, blocks[i] >> 2, blocks[i + 1] >> 2);
};
