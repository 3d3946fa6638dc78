import { zip } from '../../../dist/index.js';
import { arrow, arrowSchema, parquet, parquetSchema } from '../../../dist/parquet.js';
import { plainParquet } from '../../fixtures/parquet/writer.mjs';
import { assert, collect, column, compress, fails, plain, random, range, rows, serve, sleep, streamOf, traffic, untilError } from '../../support/page.mjs';

const bytesOf = async (name) => new Uint8Array(await (await fetch(`/tests/fixtures/parquet/${name}`)).arrayBuffer());
const fileOf = async (name) => new File([await bytesOf(name)], name);
const readerOf = (name) => (name.endsWith('.parquet') ? parquet : arrow);
const open = async (name, columns) => readerOf(name)(await fileOf(name), { columns });
const values = async (name, spec) => column(await open(name, { x: spec }), 'x');

const SAME_ROWS = [
  ...['snappy', 'gzip', 'lz4', 'zstd', 'polars'].map((kind) => `rows.${kind}.parquet`), 'rows.arrows', 'rows.zstd.arrows', 'rows.lz4.arrow', 'rows.polars.arrow',
];
const COLUMNS = {
  turnIds: { dtype: 'int64', from: 'turns.ids', shape: [null, null] },
  id: 'int32',
  text: { dtype: 'string', default: '?' },
  score: { dtype: 'float32', default: NaN },
  kind: { dtype: 'string', default: '', nullValues: ['dog'] },
  ok: 'bool',
  tokens: { dtype: 'int32', shape: [null], default: -9 },
  point: { dtype: 'float32', shape: [2] },
  zip: { dtype: 'int64', from: ['user', 'home', 'zip'], default: -1n },
  secondRole: { dtype: 'string', from: 'turns.1.role', default: '-' },
};
const EXPECTED = (await (await fetch('/tests/fixtures/parquet/rows.json')).json()).map((row) => ({
  turnIds: row.turns.map(({ ids }) => ids.map(BigInt)),
  id: row.id,
  text: row.text ?? '?',
  score: row.score ?? NaN,
  kind: row.kind === 'dog' ? '' : row.kind ?? '',
  ok: Number(row.ok),
  tokens: (row.tokens ?? []).map((token) => token ?? -9),
  point: row.point,
  zip: BigInt(row.user?.home?.zip ?? -1),
  secondRole: row.turns[1]?.role ?? '-',
}));

const WIDE = { columns: 8, groups: 6, rows: 20_000 }, CHUNK_BYTES = 4 * WIDE.rows, TAIL_BYTES = 64 << 10;

/** Checks that batches hold column `c` of a `plainParquet` file, from row `first` to the end. */
function assertColumn(batches, shape, c, first = 0) {
  const all = batches.flatMap((batch) => [...batch[`c${c}`].data]);
  assert.equal(all.length, shape.groups * shape.rows - first);
  assert.equal(all.findIndex((value, r) => value !== (first + r) * shape.columns + c), -1);
}

export default {
  async 'every writer, codec and layout gives the same rows'() {
    for (const name of SAME_ROWS) assert.deepEqual(await rows(await open(name, COLUMNS)), EXPECTED, name);
  },

  async 'a choice of columns gives the same values'() {
    const next = random(5);
    for (const name of SAME_ROWS) {
      const pick = ((keys) => (all) => Object.fromEntries(keys.map((key) => [key, all[key]])))(range(2).map(() => Object.keys(COLUMNS)[next(10)]));
      assert.deepEqual(await rows(await open(name, pick(COLUMNS))), EXPECTED.map(pick), name);
    }
  },

  async 'URLs, bytes and streams cut anywhere are read alike'() {
    const next = random(1);
    for (const name of ['rows.snappy.parquet', 'rows.zstd.arrows', 'rows.lz4.arrow']) {
      const bytes = await bytesOf(name), sources = [await serve(bytes), bytes, streamOf(bytes, () => 1 + next(next(2) ? 4 : 900))];
      assert.deepEqual(await rows(readerOf(name)(sources, { columns: COLUMNS })), [...EXPECTED, ...EXPECTED, ...EXPECTED], name);
      assert.deepEqual(await column(readerOf(name)(streamOf(bytes, () => 500), { columns: ['id'] }), 'id'), range(40), name);
    }
  },

  async 'an Arrow stream gives its rows before it ends'() {
    const bytes = await bytesOf('rows.arrows');
    for (const columns of [{ id: 'int32' }, ['id']]) {
      const endless = new ReadableStream({ start: (controller) => controller.enqueue(bytes.slice(0, -8)) });
      assert.deepEqual(await column(arrow(endless, { columns }).take(40), 'id'), range(40));
    }
  },

  async 'types are learned from the first file'() {
    for (const name of ['rows.snappy.parquet', 'rows.polars.arrow']) {
      const [, second] = await collect((await open(name, ['point', 'score', 'user', 'turns.ids'])).take(2));
      assert.deepEqual(plain(second), { point: [1, -1.5], score: NaN, 'user.name': 'u1', 'user.home.zip': 60001, 'turns.ids': [[0]] });
      assert.deepEqual(Object.values(second).map(({ dtype }) => dtype), ['float32', 'float64', 'string', 'uint16', 'int32']);
      await fails(rows(await open(name, ['idd'])), { source: name, field: 'idd', message: /it has "id", "text"/ });
    }
    const [first] = await rows((await open('types.parquet')).take(1));
    assert.hasAllKeys(first, ['tags.key', 'tags.value', 'huge', 'wide', 'real', 'half', 'raw', 'a.b']);
    assert.deepEqual(await rows(await open('empty.parquet')), []);
  },

  async 'a schema lists every column of plain values'() {
    for (const schema of [await parquetSchema(await serve(await bytesOf('types.parquet'))), await arrowSchema(await bytesOf('types.arrow'))]) {
      assert.deepEqual(schema[5], { name: 'tags.value', from: ['tags', 'value'], type: 'int32', dtype: 'int32', shape: [null], nullable: true });
      assert.deepEqual(schema.filter(({ dtype }) => !dtype).map(({ type }) => type), ['timestamp(µs)', 'date32', 'decimal128(9, 2)', 'null']);
    }
  },

  async 'a type without a dtype matters only if it is asked for'() {
    for (const name of ['types.parquet', 'types.arrow']) {
      await fails(rows(await open(name, ['when'])), { code: 'UNIMPLEMENTED', source: name, field: 'when', message: /timestamp.*no dtype.*milliseconds/ });
      await fails(values(name, { dtype: 'float32', from: 'when' }), { code: 'UNIMPLEMENTED', source: name, field: 'x', message: /no dtype/ });
      const columns = {
        when: 'float64', day: { dtype: 'int64', default: 0 }, price: 'float64', nothing: { dtype: 'string', default: 'none' },
        keys: { dtype: 'string', from: 'tags.key', shape: [null] }, half: { dtype: 'float32', default: -Infinity }, raw: 'bytes', dotted: { dtype: 'uint8', from: 'a.b' },
      };
      assert.deepEqual(await rows(await open(name, columns)), [
        { when: Date.UTC(2020, 0, 2, 3, 4, 5), day: 86_400_000n, price: 12, nothing: 'none', keys: ['a', 'b'], half: 1.5, raw: Uint8Array.of(111, 107), dotted: 1 },
        { when: Date.parse('0001-01-01') + 0.5, day: 0n, price: -0.1, nothing: 'none', keys: [], half: -Infinity, raw: Uint8Array.of(255), dotted: 2 },
      ]);
    }
    assert.deepEqual(await values('int96.parquet', { dtype: 'float64', from: 'when' }), await values('types.parquet', { dtype: 'float64', from: 'when' }));
    assert.deepEqual(await values('brotli.parquet', { dtype: 'int32', from: 'wide', nullValues: ['-200.0'], default: 0 }), [0, 2 ** 24 + 1]);
    await fails(values('brotli.parquet', { dtype: 'float64', from: 'real' }), { code: 'UNIMPLEMENTED', message: /"real" is compressed with Brotli/ });
  },

  async 'a value that would be lost is an error, after the rows before it'() {
    const cases = [
      ['huge', 'int64', /18446744073709551615 does not fit/], ['wide', 'int16', /16777217 does not fit in int16/], ['wide', 'float32', /not exact/],
      ['real', 'float32', /1e300 does not fit/], ['real', 'int64', /does not fit/], ['price', 'int32', /-0.1 does not fit/], ['when', 'int64', /does not fit/],
      ['a.b', 'bool', /2 does not fit in bool/], ['half', 'float32', /missing.*default/], ['raw', 'string', /not UTF-8/],
    ];
    for (const [from, dtype, message] of cases) {
      const { elements, error } = await untilError(await open('types.parquet', { x: { dtype, from } }));
      assert.lengthOf(elements, 1, from);
      await fails(Promise.reject(error), { code: 'INVALID_ARGUMENT', source: 'types.parquet', field: 'x', record: 1, message });
    }
  },

  async 'a column that does not match the file says what the file has'() {
    const cases = [
      [{ from: 'nope', dtype: 'int32', default: 0 }, /no column "nope"; it has "id"/], [{ from: 'user', dtype: 'string' }, /struct.*"name", "home"/],
      [{ from: 'tokens', dtype: 'int32' }, /in the file it is \[null\]/], [{ from: 'text', dtype: 'int32' }, /toNumber/], [{ from: 'id.x', dtype: 'int32' }, /no member "x"/],
      [{ from: 'point', dtype: 'float32', shape: [3] }, /list of 3, found one of 2/], [{ from: 'id', dtype: 'int32', default: 0.5 }, /default/],
    ];
    for (const [spec, message] of cases) await fails(values('rows.zstd.parquet', spec), { code: 'INVALID_ARGUMENT', field: 'x', message });
    for (const columns of [{}, [], [1]]) await fails(() => parquet('/x', { columns }), { message: /columns/ });
  },

  async 'what is not whole Parquet or Arrow is named for what it is'() {
    const [table, file, stream] = await Promise.all(['rows.snappy.parquet', 'rows.lz4.arrow', 'rows.arrows'].map(bytesOf));
    const cases = [
      ...[parquet, arrow].flatMap((read) => [
        [read, `<!DOCTYPE html><html>${'page '.repeat(20_000)}`, 'INVALID_ARGUMENT', /HTML page/], [read, '', 'DATA_LOSS', /empty/],
        [read, 'version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n', 'INVALID_ARGUMENT', /Git LFS pointer/],
      ]),
      [parquet, table.slice(0, -1), 'DATA_LOSS', /truncated/], [arrow, file.slice(0, -1), 'DATA_LOSS', /truncated/], [arrow, stream.slice(0, -20), 'DATA_LOSS', /truncated/],
      [parquet, stream, 'INVALID_ARGUMENT', /read it with `arrow`/], [arrow, table, 'INVALID_ARGUMENT', /read it with `parquet`/],
      [parquet, await compress(table), 'INVALID_ARGUMENT', /unpack/], [parquet, table.with(40, table[40] ^ 1), 'DATA_LOSS', /checksum/],
      [arrow, new Blob([stream, stream]), 'DATA_LOSS', /goes on after/],
    ];
    for (const [read, content, code, message] of cases) await fails(rows(read(new File([content], 'x'), { columns: COLUMNS })), { code, source: 'x', message });
    await fails(rows(parquet(new File(['<html>'], 'x'))), { source: 'x', message: /HTML page/ });
  },

  async 'claimed sizes are not trusted'() {
    const small = { columns: 1, groups: 1, rows: 4 }, stream = await bytesOf('rows.arrows');
    const read = (claims) => rows(parquet(plainParquet(small, claims), { columns: { c0: 'int32' } }));
    await fails(read({ bytes: 2 ** 29 }), { code: 'DATA_LOSS', message: /has only/ });
    await fails(read({ bytes: 2 ** 50 }), { code: 'RESOURCE_EXHAUSTED', message: /limit of 1 GiB/ });
    for (const claimed of [3, 2 ** 40]) await fails(read({ rows: claimed }), { code: 'DATA_LOSS', message: /as many rows/ });
    await fails(read({ codec: 1, page: Uint8Array.of(255, 255, 255, 255, 3, 0) }), { code: 'DATA_LOSS', message: /snappy/ });
    await fails(rows(parquet(new Blob(['PAR1', Uint32Array.of(2 ** 31), 'PAR1']))), { code: 'DATA_LOSS', message: /longer than the file/ });
    await fails(rows(arrow(stream.with(7, 0x3f))), { code: 'DATA_LOSS', message: /truncated/ });
  },

  async 'damage anywhere gives rows or an error that names the file, and harms no later read'() {
    const next = random(7);
    let failures = 0;
    for (const name of SAME_ROWS) {
      const bytes = await bytesOf(name);
      for (let trial = 0; trial < 8; trial++) {
        const copy = bytes.slice(), at = next(bytes.length);
        copy.fill(next(2) ? 255 : next(256), at, at + 4);
        const error = await collect(readerOf(name)(new File([copy], name), { columns: COLUMNS }).raggedBatch(64)).then(() => undefined, (thrown) => thrown);
        if (error) await fails(Promise.reject(error), { source: name });
        failures += error ? 1 : 0;
      }
      assert.deepEqual(await rows(await open(name, COLUMNS)), EXPECTED);
    }
    assert.isAbove(failures, 20);
  },

  async 'text with nothing missing is the same, short or long'() {
    for (const name of ['rows.snappy.parquet', 'rows.polars.parquet', 'rows.polars.arrow']) {
      assert.deepEqual(await values(name, { dtype: 'string', from: 'label' }), range(40).map((i) => 'abcdefghijklmnopqrstuvwxyzé'.slice(i % 28)), name);
    }
  },

  async 'a dictionary that repeats long text is read whole'() {
    const sizes = await column((await open('repeats.parquet', { text: 'string' })).map(({ text }) => ({ size: text.length() })), 'size');
    assert.deepEqual(sizes, Array(2000).fill(10_000));
  },

  async 'only the wanted columns are fetched, and neighbours together'() {
    const url = await serve(plainParquet(WIDE));
    const batches = await collect(parquet(url, { columns: { c1: 'int32', c2: 'int32', c5: 'int32' } }).batch(4096));
    for (const c of [1, 2, 5]) assertColumn(batches, WIDE, c);
    const { sent, requests } = await traffic(url);
    assert.isBelow(sent, 3 * WIDE.groups * CHUNK_BYTES + 2 * TAIL_BYTES + 4096);
    assert.isAtMost(requests, 2 * WIDE.groups + 3);
  },

  async 'a paused reader fetches a bounded way ahead, and starves no other'() {
    const shape = { columns: 2, groups: 20, rows: 200_000 }, file = plainParquet(shape), url = await serve(file);
    const iterator = parquet(url, { columns: ['c0', 'c1'] }).batch(1000).iterate();
    await iterator.next();
    await sleep(200);
    assert.isBelow((await traffic(url)).sent, file.size * 0.75);
    await iterator.close();
    const batches = await collect(zip(...range(2).map((c) => parquet(url, { columns: [`c${c}`] }))).batch(100_000));
    assert.deepEqual(batches.map(({ c0, c1 }) => [c0.data[0], c1.data[0]]), range(40).map((n) => [n * 200_000, n * 200_000 + 1]));
  },

  async 'resuming gives the same remainder, and does not fetch the row groups long before it'() {
    const shape = { columns: 2, groups: 12, rows: 50_000 }, url = await serve(plainParquet(shape));
    const dataset = parquet(url, { columns: { c1: 'int32' } }).batch(52_000), iterator = dataset.iterate();
    for (let batch = 0; batch < 10; batch++) await iterator.next();
    const resumeFrom = JSON.parse(JSON.stringify(await iterator.state()));
    assertColumn(await collect(iterator), shape, 1, 520_000);
    const before = await traffic(url);
    assertColumn(await collect(dataset.iterate({ resumeFrom })), shape, 1, 520_000);
    // Two groups are left. A state may point a few batches back, to the start of those that reached the page together.
    assert.isBelow((await traffic(url)).sent - before.sent, 5 * 4 * shape.rows + 2 * TAIL_BYTES);
  },

  async 'shards resume from any row'() {
    for (const name of ['rows.snappy.parquet', 'rows.zstd.arrows', 'rows.lz4.arrow']) {
      const file = await fileOf(name), dataset = readerOf(name)([file, file], { columns: COLUMNS }), iterator = dataset.iterate(), states = [];
      for (let row = 0; row < 80; row++) states[row + 1] = (await iterator.next(), await iterator.state());
      await iterator.close();
      for (const row of [1, 16, 21, 40, 75, 80]) {
        assert.deepEqual(await rows(dataset.iterate({ resumeFrom: states[row] })), [...EXPECTED, ...EXPECTED].slice(row), `${name} from ${row}`);
      }
    }
  },

  async 'shards are read from a hub that wants a token, redirects and hides its headers'() {
    const file = plainParquet(WIDE), stem = `shard${Math.random()}`, fetch = { headers: { Authorization: 'Bearer hf_1' } };
    const [first] = await Promise.all([0, 1].map((n) => serve(file, `${stem}-0${n}.parquet`)));
    const url = `/hub/${stem}-{00..01}.parquet?token=hf_1`, batches = await collect(parquet(url, { columns: ['c4'], fetch }).batch(WIDE.rows));
    for (const shard of [batches.slice(0, WIDE.groups), batches.slice(WIDE.groups)]) assertColumn(shard, WIDE, 4);
    const { sent, tokensAtCdn } = await traffic(first);
    assert.isBelow(sent, file.size / 4);
    assert.equal(tokensAtCdn, 0);
    await fails(rows(parquet(url, { columns: { c4: 'int32' } })), { code: 'UNAUTHENTICATED', source: `/hub/${stem}-00.parquet` });
    await serve(await bytesOf('rows.arrows'), `${stem}.arrow`);
    assert.deepEqual(await rows(arrow(`/hub/${stem}.arrow?token=hf_1`, { columns: COLUMNS, fetch })), EXPECTED);
  },

  async 'a server without ranges gives the same rows'() {
    const shape = { ...WIDE, groups: 2 };
    assertColumn(await collect(parquet(`${await serve(plainParquet(shape))}?ranges=0`, { columns: ['c2'] }).batch(4096)), shape, 2);
  },
};
