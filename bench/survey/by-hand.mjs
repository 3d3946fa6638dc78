// The obvious JavaScript that the survey compares with: a stream of lines, a function of each, and typed batches.

export async function* lines(blob, decompress) {
  const bytes = decompress ? blob.stream().pipeThrough(new DecompressionStream('gzip')) : blob.stream();
  let rest = '';
  for await (const text of bytes.pipeThrough(new TextDecoderStream())) {
    const all = (rest + text).split('\n');
    rest = all.pop();
    yield all;
  }
}

/** Records of `sizeAt(view, at)` bytes each, as data views. */
export async function* records(blob, sizeAt) {
  let rest = new Uint8Array(0);
  for await (const block of blob.stream()) {
    const bytes = new Uint8Array(rest.length + block.length), view = new DataView(bytes.buffer), found = [];
    bytes.set(rest);
    bytes.set(block, rest.length);
    let at = 0;
    for (let size; at + 8 <= bytes.length && at + (size = sizeAt(view, at)) <= bytes.length; at += size) found.push(bytes.subarray(at, at + size));
    rest = bytes.subarray(at);
    yield found;
  }
}

export async function* mapped(groups, change) {
  for await (const group of groups) yield group.map(change);
}

export async function* filtered(groups, keeps) {
  for await (const group of groups) yield group.filter(keeps);
}

export async function* shuffled(groups, size) {
  const buffer = [], draw = () => Math.floor(Math.random() * buffer.length);
  for await (const group of groups) {
    const out = [];
    for (const row of group) {
      if (buffer.length < size) {
        buffer.push(row);
      } else {
        const slot = draw();
        out.push(buffer[slot]);
        buffer[slot] = row;
      }
    }
    yield out;
  }
  for (let last = buffer.length - 1; last > 0; last--) {
    const other = Math.floor(Math.random() * (last + 1));
    [buffer[last], buffer[other]] = [buffer[other], buffer[last]];
  }
  yield buffer;
}

/** Through a binary heap of `size` rows, by a random priority. */
export async function* prioritized(groups, size) {
  const heap = [];
  function pop() {
    const [{ row }] = heap, last = heap.pop();
    let at = 0;
    for (let child; (child = 2 * at + 1) < heap.length; at = child) {
      if (heap[child + 1]?.rank < heap[child].rank) child++;
      if (last.rank <= heap[child].rank) break;
      heap[at] = heap[child];
    }
    if (heap.length > 0) heap[at] = last;
    return row;
  }
  for await (const group of groups) {
    const out = [];
    for (const row of group) {
      const item = { row, rank: Math.random() };
      let at = heap.length;
      for (; at > 0 && item.rank < heap[at - 1 >> 1].rank; at = at - 1 >> 1) heap[at] = heap[at - 1 >> 1];
      heap[at] = item;
      if (heap.length > size) out.push(pop());
    }
    yield out;
  }
  yield Array.from({ length: heap.length }, pop);
}

/** The values of some rows, each a scalar or a list, in an array of `Type`. */
function collate(rows, Type, pads) {
  if (typeof rows[0] !== 'object') return Type === Array ? rows : Type.from(rows);
  if (Type === Array) return rows.flat();
  const width = pads ? Math.max(...rows.map((row) => row.length)) : 0, data = new Type(rows.reduce((sum, row) => sum + (width || row.length), 0));
  let at = 0;
  for (const row of rows) {
    data.set(row, at);
    at += width || row.length;
  }
  return data;
}

/** `bucketOf` says which rows go together. */
export async function* batched(groups, Type, { size = 256, pads = false, bucketOf = () => 0 } = {}) {
  const buckets = [];
  for await (const group of groups) {
    for (const row of group) {
      const bucket = buckets[bucketOf(row)] ??= [];
      if (bucket.push(row) === size) yield collate(bucket.splice(0), Type, pads);
    }
  }
  for (const bucket of buckets) if (bucket?.length) yield collate(bucket, Type, pads);
}

export async function* packed(groups, length) {
  let row = [];
  for await (const group of groups) {
    const out = [];
    for (const id of group.flat()) if (row.push(id) === length) out.push(row.splice(0));
    yield out;
  }
  if (row.length > 0) yield [row.concat(new Array(length - row.length).fill(0))];
}

export function csvCells(line) {
  return Array.from(line.matchAll(/"((?:[^"]|"")*)"/g), ([, cell]) => cell.replaceAll('""', '"'));
}

export function fnv(text) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash >>> 0;
}
