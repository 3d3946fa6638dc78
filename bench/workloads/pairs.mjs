// Two aligned text files -> split on space -> <s> ... </s> -> lookup (default 0) -> zip -> shuffle(10,000) -> padded batches of 128.
// Files: train.en, train.vi, vocab.en, vocab.vi.
// Batch: { size, src, srcLen, tgt, tgtLen }, all Int32Array; src and tgt are [size, longest], padded with </s>.
import { breathe, get, HASH_SEED, lineBlocks, lineChunks, mix, mixRange, readVocab, rng } from '../lib/util.mjs';
import { inWorker } from '../lib/workers.mjs';

const BATCH = 128, SHUFFLE = 10_000, BOS = 1, EOS = 2;

export function checksum({ size, src, srcLen, tgt, tgtLen }) {
  let sum = 0;
  for (let row = 0; row < size; row++) {
    let h = HASH_SEED;
    for (const [ids, lengths] of [[src, srcLen], [tgt, tgtLen]]) {
      const width = ids.length / size, start = row * width, end = start + lengths[row];
      h = mixRange(mix(h, lengths[row]), ids, start, end);
      for (let i = end; i < start + width; i++) if (ids[i] !== EOS) throw new Error('wrong padding');
    }
    sum = (sum + h) >>> 0;
  }
  return sum;
}

function encode(line, vocab) {
  const words = line.split(' '), ids = new Array(words.length + 2);
  ids[0] = BOS;
  for (let i = 0; i < words.length; i++) ids[i + 1] = vocab.get(words[i]) ?? 0;
  ids[words.length + 1] = EOS;
  return ids;
}

function pad(rows) {
  const lengths = new Int32Array(rows.length);
  let width = 0;
  for (let r = 0; r < rows.length; r++) width = Math.max(width, lengths[r] = rows[r].length);
  const ids = new Int32Array(rows.length * width).fill(EOS);
  for (let r = 0; r < rows.length; r++) ids.set(rows[r], r * width);
  return { ids, lengths };
}

const join = (src, tgt) => ({ size: src.lengths.length, src: src.ids, srcLen: src.lengths, tgt: tgt.ids, tgtLen: tgt.lengths });

/** What a careful user writes: streaming TextDecoder, split, Map. */
async function* rowsByStrings(textUrl, vocabUrl) {
  const vocab = await readVocab(vocabUrl);
  for await (const lines of lineChunks(textUrl)) yield lines.map((line) => encode(line, vocab));
}

/** What an expert writes: no strings, an open-addressing table over the bytes. The bar for WebAssembly. */
async function* rowsByBytes(textUrl, vocabUrl) {
  const vocab = new Uint8Array(await (await get(vocabUrl)).arrayBuffer());
  const SHIFT = 16, slots = new Int32Array(1 << (32 - SHIFT)).fill(-1), mask = slots.length - 1, offsets = [0];
  for (let i = 0, h = 0; i < vocab.length; i++) {
    if (vocab[i] !== 10) { h = Math.imul(h ^ vocab[i], 0x9e3779b1); continue; }
    let slot = h >>> SHIFT;
    while (slots[slot] >= 0) slot = (slot + 1) & mask;
    slots[slot] = offsets.push(i + 1) - 2;
    h = 0;
  }
  const starts = Int32Array.from(offsets);
  function lookup(bytes, start, length, h) {
    for (let slot = h >>> SHIFT; slots[slot] >= 0; slot = (slot + 1) & mask) {
      const id = slots[slot], at = starts[id];
      if (starts[id + 1] - at - 1 !== length) continue;
      let k = 0;
      while (k < length && vocab[at + k] === bytes[start + k]) k++;
      if (k === length) return id;
    }
    return 0;
  }
  let scratch = new Int32Array(0);
  function scan(bytes) {
    if (scratch.length <= bytes.length * 3) scratch = new Int32Array(bytes.length * 4 + 1);
    const ids = scratch, rowStarts = [0];
    ids[0] = BOS;
    for (let i = 0, start = 0, h = 0, n = 1; i < bytes.length; i++) {
      const byte = bytes[i];
      if (byte !== 32 && byte !== 10) { h = Math.imul(h ^ byte, 0x9e3779b1); continue; }
      ids[n++] = lookup(bytes, start, i - start, h);
      start = i + 1;
      h = 0;
      if (byte === 32) continue;
      ids[n++] = EOS;
      rowStarts.push(n);
      ids[n++] = BOS;
    }
    const kept = ids.slice(0, rowStarts.at(-1));
    return rowStarts.slice(1).map((end, r) => kept.subarray(rowStarts[r], end));
  }
  for await (const block of lineBlocks(textUrl)) yield scan(block);
}

/** One file's padded batches. Both files shuffle with the same seed, so their batches stay aligned. */
export async function* side(method, textUrl, vocabUrl) {
  const random = rng(1), buffer = [];
  let batch = [];
  const takeOne = () => {
    const i = Math.floor(random() * buffer.length);
    batch.push(buffer[i]);
    buffer[i] = buffer[buffer.length - 1];
    buffer.pop();
  };
  for await (const rows of (method === 'bytes' ? rowsByBytes : rowsByStrings)(textUrl, vocabUrl)) {
    for (const row of rows) {
      if (buffer.push(row) >= SHUFFLE) takeOne();
      if (batch.length === BATCH) { yield pad(batch); batch = []; }
    }
    await breathe();
  }
  while (buffer.length) {
    takeOne();
    if (batch.length === BATCH || !buffer.length) { yield pad(batch); batch = []; }
  }
}

const handWritten = (method, workers) => ({
  async *run({ url }) {
    const [src, tgt] = ['en', 'vi'].map((name) => [method, url(`train.${name}`), url(`vocab.${name}`)])
      .map((args) => (workers ? inWorker(import.meta.url, 'side', args, 64) : side(...args)));
    for (;;) {
      const [a, b] = await Promise.all([src.next(), tgt.next()]);
      if (a.done || b.done) return;
      yield join(a.value, b.value);
    }
  },
});

const millrace = (options) => ({
  setup: () => import('/millrace/index.js'),
  async *run({ url }, { LookupTable, textLines, zip }) {
    const [en, vi] = await Promise.all(['vocab.en', 'vocab.vi'].map((name) => LookupTable.fromFile(url(name), { defaultValue: 0 })));
    const batches = zip(textLines(url('train.en'), { field: 'en' }), textLines(url('train.vi'), { field: 'vi' }))
      .map((row) => {
        const src = row.en.split().prepend('<s>').append('</s>').lookup(en);
        const tgt = row.vi.split().prepend('<s>').append('</s>').lookup(vi);
        return { src, srcLen: src.size(), tgt, tgtLen: tgt.size() };
      })
      .shuffle(SHUFFLE, { seed: 1 })
      .paddedBatch(BATCH, { padValues: { src: en.id('</s>'), tgt: vi.id('</s>') } })
      .prefetch(4);
    for await (const { src, srcLen, tgt, tgtLen } of batches.iterate(options)) {
      yield { size: src.shape[0], src: src.data, srcLen: srcLen.data, tgt: tgt.data, tgtLen: tgtLen.data };
    }
  },
});

export const contenders = {
  millrace: millrace({}),
  'millrace-reuse': millrace({ reuseBuffers: true }),
  'tfjs-data': {
    setup: () => import('/vendor/tfjs-data.js'),
    async *run({ url }, tf) {
      // Rows are typed arrays, because map() and zip() walk a plain array element by element.
      const sides = await Promise.all(['en', 'vi'].map(async (name) => {
        const vocab = await readVocab(url(`vocab.${name}`));
        return new tf.data.TextLineDataset(new tf.data.URLDataSource(url(`train.${name}`)))
          .filter((line) => line !== '').map((line) => new Int32Array(encode(line, vocab)));
      }));
      // There is no paddedBatch, and batch() garbles ragged rows, so this drops to the iterator's rowMajorBatch.
      const batches = (await tf.data.zip(sides).shuffle(SHUFFLE, '1').iterator()).rowMajorBatch(BATCH).prefetch(2);
      for (let next; !(next = await batches.next()).done;) {
        yield join(pad(next.value.map((pair) => pair[0])), pad(next.value.map((pair) => pair[1])));
      }
    },
  },
  'js-main': handWritten('strings', false),
  'js-2workers': handWritten('strings', true),
  'js-bytes-main': handWritten('bytes', false),
  'js-bytes-2workers': handWritten('bytes', true),
};

export const native = {
  'tf-element': { pipeline: 'pairs_element', tenth: true },
  'tf-element-serial': { pipeline: 'pairs_element_serial', tenth: true },
  'tf-vector': { pipeline: 'pairs_vector' },
};
