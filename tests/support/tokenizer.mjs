// Tests of millrace/tokenizer that run in a page. tests/quick/tokenizer.test.mjs runs them.
import { fromArrays, textLines } from '../../dist/index.js';
import { Tokenizer } from '../../dist/tokenizer.js';
import { assert, column, compress, fails, nested, plain, random, range, rows, serve, utf8 } from './page.mjs';

const fixture = (name) => `/tests/fixtures/tokenizers/${name}.json`;
const json = async (name) => (await fetch(fixture(name))).json();
const fromJson = (config) => Tokenizer.fromFile(new File([JSON.stringify(config)], 'mine.json'));
const lists = (encoded) => Object.fromEntries(Object.entries(encoded).map(([name, data]) => [name, [...data]]));
const answers = await json('answers');
let loaded;
const small = () => loaded ??= Tokenizer.fromFile(fixture('wordpiece'));
const [CLS, SEP, PAD, HELLO, WORLD, THE] = range(7).slice(1);

async function digest(value) {
  const hash = new Uint8Array(await crypto.subtle.digest('SHA-256', utf8(JSON.stringify(value))));
  return Array.from(hash.subarray(0, 8), (byte) => byte.toString(16).padStart(2, '0')).join('');
}

function manyTexts() {
  const starts = range(0x20000 / 32).map((block) => block * 32).filter((at) => at < 0xd800 || at >= 0xe000), draw = random(1), { pieces } = answers;
  return [
    ...starts.map((at) => range(32).map((offset) => String.fromCodePoint(at + offset)).join('A')),
    ...range(3000).map(() => range(draw(16)).map(() => pieces[draw(pieces.length)]).join('')),
  ];
}

/** Compares a tokenizer with what tests/fixtures/tokenizers/generate.py recorded, and gives its `padId`. */
export async function matchesPython(name, url = fixture(name)) {
  const tokenizer = await Tokenizer.fromFile(url), { texts } = answers, expected = answers[name];
  assert.equal(tokenizer.size, expected.size);
  assert.deepEqual(texts.map((text) => [...tokenizer.encode(text).ids]), expected.ids);
  assert.deepEqual(expected.ids.map((ids) => tokenizer.decode(ids)), expected.decoded);
  assert.equal(await digest(expected.ids.map((ids) => tokenizer.decode(ids, { skipSpecialTokens: false }))), expected.decodedWhole);
  assert.equal(await digest(expected.ids.map((ids) => tokenizer.tokens(ids))), expected.tokens);
  for (const id of expected.ids.flat()) assert.equal(tokenizer.id(tokenizer.token(id)), id);

  const pairs = texts.flatMap((text) => texts.map((pair) => [text, pair]));
  for (const [at, options] of answers.options.entries()) {
    const outcomes = [...options.truncate ? [] : texts.map((text) => [text]), ...pairs].map(([text, pair]) => {
      try {
        const { ids, typeIds } = lists(tokenizer.encode(text, { ...options, pair }));
        return [ids, typeIds];
      } catch (error) {
        assert.match(error.message, /leaves none for the other/);
        return null;
      }
    });
    assert.equal(await digest(outcomes), expected.withOptions[at], JSON.stringify(options));
  }

  const many = fromArrays({ text: manyTexts() }).map((row) => ({ ids: tokenizer.encode(row.text).ids })).raggedBatch(1000);
  assert.equal(await digest((await column(many.iterate({ workers: 1 }), 'ids')).flat()), expected.many, 'every character, and random texts');
  return tokenizer.padId ?? null;
}

/** The longest that the page stands still while a tokenizer is opened and run in a pipeline, and while it is first used directly. */
export async function stalls(url) {
  let last = performance.now(), inWorkersMs = 0;
  const timer = setInterval(() => {
    inWorkersMs = Math.max(inWorkersMs, performance.now() - last);
    last = performance.now();
  }, 4);
  const tokenizer = await Tokenizer.fromFile(url);
  await fromArrays({ text: ['a'] }).map((row) => ({ ids: tokenizer.encode(row.text).ids.append(tokenizer.id('</s>')) })).toArray();
  clearInterval(timer);
  inWorkersMs = Math.max(inWorkersMs, performance.now() - last);
  const start = performance.now();
  tokenizer.encode('a');
  return { inWorkersMs, directMs: performance.now() - start };
}

export default {
  async 'small tokenizers of each kind give what Python gives'() {
    for (const name of ['wordpiece', 'byte-fallback', 'regex']) await matchesPython(name);
  },

  async 'pairs are padded with the pad id, and the mask with zeros'() {
    const tokenizer = await small(), a = ['hello', 'the world'], b = ['world', 'hello'];
    const expected = {
      ids: [[CLS, HELLO, SEP, WORLD, SEP, PAD], [CLS, THE, WORLD, SEP, HELLO, SEP]],
      attentionMask: [[1, 1, 1, 1, 1, 0], [1, 1, 1, 1, 1, 1]],
      typeIds: [[0, 0, 0, 1, 1, 0], [0, 0, 0, 0, 1, 1]],
    };
    const pairs = fromArrays({ a, b }).map((row) => tokenizer.encode(row.a, { pair: row.b }));
    assert.deepEqual(await rows(pairs.paddedBatch(2, { padValues: { ids: tokenizer.padId } })), [expected]);
    assert.deepEqual(plain(tokenizer.encodeBatch(a, { pair: b })), expected);
    const wide = tokenizer.encodeBatch(['hello', ''], { dtype: 'int64', padAt: 'start', padId: 9 });
    assert.deepEqual([nested(wide.ids), nested(wide.attentionMask)], [[[1n, 4n, 2n], [9n, 1n, 2n]], [[1n, 1n, 1n], [0n, 1n, 1n]]]);
    assert.deepEqual(tokenizer.encodeBatch([]).ids.shape, [0, 0]);
  },

  async 'either side of a pair may be a constant'() {
    const tokenizer = await small();
    const both = fromArrays({ a: ['hello', 'world'] })
      .map((row) => ({ after: tokenizer.encode(row.a, { pair: 'the' }).ids, before: tokenizer.encode('the', { pair: row.a }).ids }));
    assert.deepEqual(await rows(both), [HELLO, WORLD].map((id) => ({ after: [CLS, id, SEP, THE, SEP], before: [CLS, THE, SEP, id, SEP] })));
  },

  async "a file's own truncation, padding and dropout are not applied"() {
    const tokenizer = await small(), text = 'hello the world';
    assert.deepEqual([...tokenizer.encode(text).ids], [CLS, HELLO, THE, WORLD, SEP]);
    assert.deepEqual([...tokenizer.encode(text, { maxLength: tokenizer.savedMaxLength }).ids], [CLS, HELLO, THE, SEP]);
    const config = await json('byte-fallback');
    const dropping = await fromJson({ ...config, model: { ...config.model, dropout: 0.9 }, padding: { ...(await json('wordpiece')).padding, pad_id: 0 } });
    assert.deepEqual(dropping.tokens(dropping.encode('the the').ids), ['▁the', '▁the']);
    assert.isUndefined(dropping.padId, 'the saved id 0 is that of <unk>');
    await fails(() => dropping.encodeBatch(['a']), { message: /no padding token, so give a padId/ });
  },

  async 'lists of texts and batches of ids keep their shapes'() {
    const tokenizer = await small(), lines = fromArrays({ text: ['Hello|the world', 'the'] });
    const split = lines.map((row) => {
      const { ids } = tokenizer.encode(row.text.split('|'), { addSpecialTokens: false });
      return { ids, tokens: tokenizer.tokens(ids), text: tokenizer.decode(ids) };
    });
    assert.deepEqual(await rows(split), [
      { ids: [[HELLO], [THE, WORLD]], tokens: [['hello'], ['the', 'world']], text: ['hello', 'the world'] },
      { ids: [[THE]], tokens: [['the']], text: ['the'] },
    ]);
    const padded = fromArrays({ text: ['hello world', 'the'] }).map((row) => tokenizer.encode(row.text, { dtype: 'int64' })).paddedBatch(2, { padValues: { ids: PAD } });
    assert.deepEqual(await rows(padded.map((row) => ({ text: tokenizer.decode(row.ids), tokens: tokenizer.tokens(row.ids) }))), [
      { text: ['hello world', 'the'], tokens: [['[CLS]', 'hello', 'world', '[SEP]'], ['[CLS]', 'the', '[SEP]', '[PAD]']] },
    ]);
    for (const Ids of [Int32Array, Uint16Array]) assert.equal(tokenizer.decode(Ids.of(CLS, HELLO)), 'hello');
    assert.equal(tokenizer.decode(BigInt64Array.of(4n, 5n)), 'hello world');
    assert.equal(tokenizer.decode([]), '');
  },

  async 'several workers and two tokenizers give the rows in order, and a pass can be resumed'() {
    const [one, other] = await Promise.all([small(), Tokenizer.fromFile(fixture('byte-fallback'))]), draw = random(5);
    const lines = range(4000).map(() => range(draw(30)).map(() => ['the', 'hello', 'thing', 'é'][draw(4)]).join(' '));
    const file = new Blob([lines.map((line) => `${line}\n`).join('')]);
    const build = (first) => textLines(file).map((row) => ({ a: first.encode(row.line).ids, b: other.encode(row.line).ids })).raggedBatch(500);
    const all = await rows(build(one).iterate({ workers: 3 }));
    assert.deepEqual(all.flatMap(({ a }) => a.map(String)), lines.map((line) => String(one.encode(line).ids)));
    assert.deepEqual(all.flatMap(({ b }) => b.map(String)), lines.map((line) => String(other.encode(line).ids)));

    const iterator = build(one).iterate();
    await iterator.next();
    const resumeFrom = iterator.state();
    await iterator.close();
    assert.equal(JSON.stringify(await rows(build(await Tokenizer.fromFile(fixture('wordpiece'))).iterate({ resumeFrom }))), JSON.stringify(all.slice(1)));
    await fails(() => build(other).toArray({ resumeFrom }), { code: 'FAILED_PRECONDITION' });
  },

  async 'a file may be compressed, start with a BOM, or need a header'() {
    const text = await (await fetch(fixture('wordpiece'))).text();
    const sources = [[await compress(text)], [new Blob([`\ufeff${text}`])], [`${await serve(text)}?token=k`, { fetch: { headers: { Authorization: 'Bearer k' } } }]];
    for (const [source, options] of sources) assert.equal((await Tokenizer.fromFile(source, options)).id('hello'), HELLO);
  },

  async 'a wrong or damaged file is an error that names it, and harms no other tokenizer'() {
    const tokenizer = await small(), config = await json('wordpiece'), whole = JSON.stringify(config);
    const withModel = (changes) => JSON.stringify({ ...config, model: { ...config.model, ...changes } });
    for (const [content, code, message] of [
      ['', 'INVALID_ARGUMENT', /an empty file/],
      ['[PAD]\n[UNK]\n', 'INVALID_ARGUMENT', /expected a Hugging Face tokenizer.json, found a file that starts with "\[PAD\]/],
      ['{"do_lower_case": true}', 'INVALID_ARGUMENT', /tokenizer_config.json/],
      ['{"model": 1, "the": 2}', 'INVALID_ARGUMENT', /vocab.json/],
      ['{"a": }', 'INVALID_ARGUMENT', /invalid JSON.*line 1/],
      [whole.slice(0, 900), 'DATA_LOSS', /cut short/],
      [withModel({ type: 'Magic' }), 'INVALID_ARGUMENT', /model is "Magic", not one of WordPiece/],
      [JSON.stringify({ ...config, normalizer: { type: 'Magic' } }), 'INVALID_ARGUMENT', /cannot be loaded.*Magic/],
      [withModel({ vocab: { a: 2e8 } }), 'INVALID_ARGUMENT', /the id 200000000, and the limit/],
    ]) await fails(Tokenizer.fromFile(new File([content], 'mine.json')), { code, message: new RegExp(`^mine.json: .*${message.source}`), source: 'mine.json' });
    await fails(Tokenizer.fromFile('/files/absent.json'), { code: 'NOT_FOUND' });
    await fails(Tokenizer.fromFile('/page'), { message: /HTML/ });
    await fails(Tokenizer.fromFile([fixture('regex'), fixture('regex')]), { message: /expected one file/ });
    await fails(Tokenizer.fromFile(fixture('regex'), { signal: AbortSignal.abort() }), { code: 'CANCELLED' });
    assert.deepEqual(await column(fromArrays({ text: ['hello'] }).map((row) => tokenizer.encode(row.text)), 'ids'), [[CLS, HELLO, SEP]]);
  },

  async 'a tokenizer that crashes on a row names it, and the others go on working'() {
    // The table of this normalizer has one entry, and sends every lookup out of its bounds.
    const normalizer = { type: 'Precompiled', precompiled_charsmap: btoa('\x04\0\0\0\0\x04\0\0') };
    const [sound, broken] = [await small(), await fromJson({ ...await json('regex'), normalizer })];
    const run = (tokenizer) => column(fromArrays({ text: ['', '', 'é', ''] }).map((row) => tokenizer.encode(row.text)).iterate({ workers: 1 }), 'ids');
    const before = await run(sound);
    await fails(run(broken), { code: 'DATA_LOSS', record: 2 });
    await fails(() => broken.encode('é'), { code: 'DATA_LOSS' });
    assert.deepEqual(await run(sound), before);
    assert.deepEqual([...sound.encode('é').ids], before[2]);
  },

  async "a runtime may detach a batch's buffers, even reused ones"() {
    const tokenizer = await small();
    const batches = fromArrays({ text: Array(8).fill('the') }).map((row) => tokenizer.encode(row.text, { dtype: 'int64' })).paddedBatch(1);
    for (const reuseBuffers of [false, true]) {
      const seen = [];
      for await (const { ids, attentionMask } of batches.iterate({ reuseBuffers })) {
        seen.push(`${structuredClone(ids.data, { transfer: [ids.data.buffer] })} ${attentionMask.data}`);
      }
      assert.deepEqual(seen, Array(8).fill('1,6,2 1,1,1'));
    }
  },

  async 'a row that cannot be encoded is an error with its line'() {
    const tokenizer = await small(), file = new File(['a\na\na a a a a\na'], 'questions.txt');
    const asking = textLines(file).map((row) => tokenizer.encode(row.line, { pair: 'the world', maxLength: 8, truncate: 'second' }));
    await fails(asking.toArray(), { code: 'INVALID_ARGUMENT', source: 'questions.txt', line: 3, message: /the first text has 5 tokens/ });
    const bytes = fromArrays({ text: { dtype: 'bytes', shape: [2], data: [utf8('a'), Uint8Array.of(255)] } });
    await fails(bytes.map((row) => tokenizer.encode(row.text)).toArray(), { record: 1, message: /expected UTF-8/ });
  },

  async 'mistakes in a call are errors that say what to do'() {
    const tokenizer = await small(), numbers = fromArrays({ x: [1], text: ['a'] });
    for (const [action, message] of [
      [() => tokenizer.encode(['a']), /use encodeBatch/],
      [() => tokenizer.encode('a', 'b'), /expected an object of options/],
      [() => tokenizer.encode('a', { pair: null }), /expected a string, found null/],
      [() => tokenizer.encode('a', { max_length: 4 }), /no option "max_length"/],
      [() => tokenizer.encode('a', { maxLength: 2 }), /^encode: a maxLength of 2 leaves no room/],
      [() => tokenizer.encode('a', { keep: 'end' }), /need a maxLength/],
      [() => tokenizer.encode('a', { maxLength: 9, truncate: 'second' }), /needs a pair/],
      [() => tokenizer.encodeBatch(['a'], { pair: [] }), /1 texts, and 0 in pair/],
      [() => tokenizer.decode([4, -100]), /^decode: the tokenizer has no token with the id -100$/],
      [() => tokenizer.decode([2n ** 32n + 4n]), /the id 4294967300/],
      [() => tokenizer.decode([4.5]), /4.5/],
      [() => tokenizer.token(tokenizer.size), /no token with the id/],
      [() => numbers.map((row) => tokenizer.encode(row.x)), /expected text, found float32/],
      [() => numbers.map((row) => tokenizer.encode(row.text.split(), { pair: row.text })), /each side of a pair must be one text/],
      [() => numbers.map((row) => ({ text: tokenizer.decode(row.x) })), /expected a list of int32/],
    ]) await fails(action, { code: 'INVALID_ARGUMENT', message });
    await fails(() => tokenizer.id('<s>'), { code: 'NOT_FOUND', message: /"<s>"/ });
  },
};
