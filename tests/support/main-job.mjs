// The main job, inputs for it, and what it should give, worked out in plain JavaScript.
import { random, range } from './page.mjs';

/** The README's example. `m` is the package, which may be an installed copy. */
export async function mainJob(m, [enText, viText], vocabularies, { shuffle = 10_000 } = {}) {
  const [en, vi] = await Promise.all(vocabularies.map((url) => m.LookupTable.fromFile(url, { defaultValue: 0 })));
  return m.zip(m.textLines(enText, { field: 'en' }), m.textLines(viText, { field: 'vi' }))
    .map((row) => {
      const src = row.en.split().prepend('<s>').append('</s>').lookup(en);
      const tgt = row.vi.split().prepend('<s>').append('</s>').lookup(vi);
      return { src, srcLen: src.size(), tgt, tgtLen: tgt.size() };
    })
    .shuffle(shuffle, { seed: 1 })
    .paddedBatch(128, { padValues: { src: en.id('</s>'), tgt: vi.id('</s>') } })
    .prefetch(4);
}

/** Two texts and their vocabularies. Words are short and long, ASCII and not, and some are unknown. */
export function corpus(pairs) {
  const next = random(7);
  const sides = ['abcdefgh', 'aăâđêôơư語'].map((letters) => {
    const words = [...new Set(range(3000).map(() => range(1 + next(next(10) ? 7 : 24)).map(() => letters[next(letters.length)]).join('')))];
    const text = range(pairs).map(() => `${range(next(30)).map(() => words[next(1 + next(words.length))]).join(' ')}\n`).join('');
    return { text, vocabulary: ['<unk>', '<s>', '</s>', ...words.slice(0, -300), ''].join('\n') };
  });
  return { texts: sides.map((side) => side.text), vocabularies: sides.map((side) => side.vocabulary) };
}

/** Each pair's ids as a string, in file order. */
export function expectedPairs({ texts, vocabularies }) {
  const [src, tgt] = texts.map((text, side) => {
    const ids = new Map(vocabularies[side].split('\n').map((word, id) => [word, id]));
    return text.split('\n').slice(0, -1).map((line) => ['<s>', ...line.split(' ').filter(Boolean), '</s>'].map((word) => ids.get(word) ?? 0));
  });
  return src.map((ids, row) => `${ids}|${tgt[row]}`);
}

/** The same from batches, whose shapes and padding it checks. */
export async function actualPairs(batches) {
  const pairs = [];
  for await (const { src, srcLen, tgt, tgtLen } of batches) {
    if (pairs.length % 128 !== 0) throw new Error('a batch before the last is short');
    const [left, right] = [[src, srcLen], [tgt, tgtLen]].map(([{ data, shape: [size, width] }, lengths]) => {
      if (width !== Math.max(...lengths.data) || data.length !== size * width) throw new Error('wrong shape');
      return range(size).map((row) => {
        const ids = data.subarray(row * width, (row + 1) * width), length = lengths.data[row];
        if (ids.subarray(length).some((id) => id !== 2)) throw new Error('wrong padding');
        return ids.subarray(0, length);
      });
    });
    pairs.push(...left.map((ids, row) => `${ids}|${right[row]}`));
  }
  return pairs;
}

export const fingerprint = (pairs) => [...pairs.join(';')].reduce((hash, letter) => (Math.imul(hash, 31) + letter.charCodeAt(0)) >>> 0, 0);
