// Extents and stamps, on servers of every kind.
import { assert, assertBytes, forEach, isSameData, noise, read, refused, stampOf, upload } from '../../support/io.mjs';

const SIZE = 40_000, DATA = noise(SIZE);
const SERVERS = ['', 'ranges=0', 'validators=0', 'head=0', 'most=9000', 'framing=chunked', 'framing=close&ranges=0', 'gzip=1', 'gzip=stored', 'gzip=sidecar'];
const edited = (bytes, at) => bytes.with(at, 0);

export default {
  async 'an extent gives exactly its bytes, whatever the server'() {
    const file = await upload(DATA);
    const extents = [{ start: 0 }, { start: 0, end: 100 }, { start: 7, end: 30_000 }, { start: 35_000 }, { start: 9, end: 1e9 }, { start: SIZE }, { start: -8 }, { start: -1e6 }];
    await forEach(['same', 'cross'], SERVERS, async (where, query) => {
      for (const extent of extents) {
        const { bytes, size } = await read(file.at(where, query), extent), what = JSON.stringify(extent);
        assertBytes(bytes, DATA.subarray(extent.start, extent.end), what);
        assert.oneOf(size, extent.start < 0 ? [SIZE] : [SIZE, undefined], what);
      }
    });
    assert.equal((await file.traffic()).preflights, 0);
    const empty = await upload('');
    await forEach(['same', 'cross'], ['', 'ranges=0'], async (where, query) => {
      for (const start of [0, 5, -5]) assert.isEmpty((await read(empty.at(where, query), { start })).bytes);
      assert.equal((await read(empty.at(where, query))).stamp, await stampOf(empty.at(where, query)));
    });
  },

  async 'a range of a compressed copy is not taken for one of the file, though a block ends at its length'() {
    const file = await upload(DATA);
    await forEach(['cross', 'hub'], ['', '&framing=chunked'], async (where, query) => {
      const { bytes } = await read(file.at(where, `gzip=stored&flushAt=4096${query}`, { retries: 2 }), { start: -100 });
      assertBytes(bytes, DATA.subarray(-100), 'its tail');
    });
  },

  async 'a whole file takes one request, and part of a large one little more than itself'() {
    for (const where of ['same', 'cross', 'hub']) {
      const file = await upload(DATA), large = file.at(where, 'times=25000');
      assert.equal((await read(file.at(where, 'type=application/octet-stream'))).size, SIZE);
      assert.isUndefined((await read({ ...file.at(where), isPiece: true })).stamp);
      assert.deepEqual((await file.traffic()).log, ['GET', 'GET']);
      const [tail, head, rest] = await Promise.all([{ start: -1000 }, { start: 0, end: 10 }, { start: 1e9 - 500 }].map((extent) => read(large, extent)));
      assert.equal(tail.size, 1e9);
      [[tail, -1000], [head, 0, 10], [rest, -500]].forEach(([{ bytes }, ...span]) => assertBytes(bytes, DATA.subarray(...span), where));
      await stampOf(large);
      assert.isBelow((await file.traffic()).sent - 2 * SIZE, 11_000);
    }
  },

  async 'extents of one run never come from two versions'() {
    await forEach(['same', 'cross', 'hub'], ['', 'validators=0', 'gzip=stored', 'ranges=0'], async (where, query) => {
      const file = await upload(DATA), location = file.at(where, query);
      await read(location, { start: -100 });
      await file.replace(edited(DATA, -50));
      await refused(read(location, { start: 10, end: 20 }), 'DATA_LOSS', /changed/);
      assert.lengthOf((await read(location, { start: 10, end: 20 })).bytes, 10, 'a new start is possible');
    });
  },

  async 'a stamp is the same for an unchanged file, however it is asked for, and differs for a changed one'() {
    await forEach(['same', 'cross'], [...SERVERS, 'cut=1000', 'maxAge=600'], async (where, query) => {
      const file = await upload(DATA), at = () => file.at(where, query), stamp = await stampOf(at());
      assert.match(stamp, /^1\.[\w.]{8,44}$/);
      assert.equal(await stampOf(at()), stamp);
      const seen = [];
      for (const extent of [{ start: 0 }, { start: 0, end: 5000 }, { start: -9 }]) seen.push((await read(at(), extent)).stamp);
      for (const one of seen) assert.isTrue(isSameData(one, stamp), `${one} ${stamp}`);
      const hasValidators = query !== 'validators=0', next = edited(DATA, hasValidators ? 20_000 : 5);
      await file.replace(next);
      const after = await stampOf(at());
      for (const one of [stamp, ...seen.slice(0, hasValidators ? 3 : 2)]) assert.isFalse(isSameData(one, after), `${one} ${after}`);
      assertBytes((await read(at())).bytes, next, 'the browser does not serve its old copy');
    });
  },

  async 'a blob is stamped by its content'() {
    const small = noise(300_000), large = new Uint8Array(await new Blob(Array(8).fill(small)).arrayBuffer());
    for (const bytes of [small, large]) {
      const { stamp, size } = await read({ blob: new File([bytes], 'a', { lastModified: 1 }) });
      const stampFor = (content) => stampOf({ blob: new File([content], 'b') }), again = await stampFor(bytes);
      assert.equal(size, bytes.length);
      assert.isTrue(isSameData(stamp, again));
      assert.equal(await stampOf({ blob: new Blob([bytes]) }), again);
      for (const other of [edited(bytes, 0), edited(bytes, -1), bytes.subarray(1)]) assert.isFalse(isSameData(stamp, await stampFor(other)));
      assert.isFalse(isSameData(again, await stampFor(edited(bytes, 77_777))));
      assertBytes((await read({ blob: new Blob([bytes]) }, { start: -9 })).bytes, bytes.subarray(-9), 'its tail');
    }
    const huge = (lastModified) => stampOf({ blob: new File(Array(8).fill(large), 'c', { lastModified }) }), [one, two] = [await huge(1), await huge(2)];
    assert.isTrue(one !== two && isSameData(one, two), 'a new date renews a cache, and does not refuse a state');
  },

  async 'stamps that users have stored keep their meaning'() {
    const file = await upload(DATA), blob = new Blob(Array(30).fill(DATA));
    const found = await Promise.all([file.at('same'), { blob }, { url: 'data:,abc', init: {} }].map(stampOf));
    assert.deepEqual(found, ['1.stb9lxco.h04gpu1l.efzk05i9.efzk05i9.', '1.suxdx6oq.bpo21ffr...wyw7zgtd', '1.ssdq1atl.butufmuh...']);
    assert.isFalse(isSameData(found[0], found[0].replace(/^1/, '2')));
  },
};
