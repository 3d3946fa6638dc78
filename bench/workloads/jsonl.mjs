// JSON Lines, { id, num: [13 numbers], user: { c0, c1 }, item: { c2, c3 }, label } -> lookup (default 0) -> batches of 256.
// `id` is not wanted. Files: table.jsonl, vocab.c0 ... vocab.c3. Batch: as in csv.mjs.
import { breathe, get } from '../lib/util.mjs';
import { inWorker, roundRobin } from '../lib/workers.mjs';
import { BATCH, emptyBatch, millraceContenders, readVocabs } from './csv.mjs';

export { checksum } from './csv.mjs';

/** Arrays of the lines that start within bytes `start` to `end` of a body that begins one byte before `start` (or at 0). */
async function* linesBetween(body, start, end) {
  const decoder = new TextDecoder();
  let position = Math.max(0, start - 1), skipping = start > 0, rest = '';
  for await (const chunk of body) {
    const last = end - 1 - position < chunk.length ? chunk.indexOf(10, Math.max(0, end - 1 - position)) : -1;
    const first = skipping ? chunk.indexOf(10) + 1 : 0, wanted = last < 0 ? chunk : chunk.subarray(0, last + 1);
    position += chunk.length;
    if (skipping && !first) continue;
    skipping = false;
    for (let at = first; at < wanted.length; at += 65536) {
      const lines = decoder.decode(wanted.subarray(at, at + 65536), { stream: true }).split('\n');
      lines[0] = rest + lines[0];
      rest = lines.pop();
      yield lines;
    }
    if (last >= 0) return;
  }
  if (rest) yield [rest];
}

function addLine(batch, n, line, vocabs) {
  const { num, user, item, label } = JSON.parse(line), { cat } = batch;
  for (let c = 0; c < 13; c++) batch.num[n * 13 + c] = num[c];
  cat[n * 4] = vocabs[0].get(user.c0) ?? 0;
  cat[n * 4 + 1] = vocabs[1].get(user.c1) ?? 0;
  cat[n * 4 + 2] = vocabs[2].get(item.c2) ?? 0;
  cat[n * 4 + 3] = vocabs[3].get(item.c3) ?? 0;
  batch.label[n] = label;
}

/** The batches of one byte range. A worker fetches its own range, so no text passes through the page. */
export async function* part(base, start, end) {
  const url = (file) => new URL(file, base).href, headers = start ? { Range: `bytes=${start - 1}-` } : {};
  const [vocabs, { body }] = await Promise.all([readVocabs(url), get(url('table.jsonl'), { headers })]);
  let batch = emptyBatch(BATCH), n = 0;
  for await (const lines of linesBetween(body, start, end)) {
    for (const line of lines) {
      addLine(batch, n, line, vocabs);
      if (++n === BATCH) { yield batch; batch = emptyBatch(BATCH); n = 0; }
    }
    await breathe();
  }
  if (n) yield { size: n, num: batch.num.slice(0, n * 13), cat: batch.cat.slice(0, n * 4), label: batch.label.slice(0, n) };
}

export const contenders = {
  ...millraceContenders(({ jsonLines }, url, cat) => {
    const columns = {
      num: { dtype: 'float32', shape: [13] },
      c0: { dtype: 'string', from: 'user.c0' },
      c1: { dtype: 'string', from: 'user.c1' },
      c2: { dtype: 'string', from: 'item.c2' },
      c3: { dtype: 'string', from: 'item.c3' },
      label: 'int32',
    };
    return jsonLines(url('table.jsonl'), { columns }).map((row) => ({ num: row.num, cat: cat(row), label: row.label }));
  }),
  'js-main': { run: ({ url }) => part(url(''), 0, Infinity) },
  'js-2workers': {
    run({ url, manifest }) {
      const middle = manifest.bytes >>> 1;
      return roundRobin([[0, middle], [middle, Infinity]].map((range) => inWorker(import.meta.url, 'part', [url(''), ...range], 64)));
    },
  },
};
