// Each fault gives the bytes of a clean read, or an error that names it.
import { assert, assertBytes, forEach, noise, read, refused, sleep, stampOf, upload } from '../../support/io.mjs';

const DATA = noise(100_000);
const PLACES = ['same', 'cross', 'hub'];
const SERVERS = ['', 'ranges=0', 'validators=0', 'framing=chunked', 'framing=close', 'framing=close&validators=0', 'gzip=1', 'gzip=stored', 'gzip=stored&framing=close'];
const IS_NODE = !globalThis.location;

export default {
  async 'a dropped connection is taken up from the last byte'() {
    await forEach(['same', 'cross'], SERVERS, async (where, query) => {
      const file = await upload(DATA), location = file.at(where, `${query}&breakAt=30000&faults=${query.includes('close') ? 1 : 2}`);
      assertBytes((await read({ ...location, isPiece: query === 'gzip=stored' })).bytes, DATA, 'whole');
      assertBytes((await read(file.at(where, `${query}&breakAt=40000&faults=1`), { start: 5, end: 99_000 })).bytes, DATA.subarray(5, 99_000), 'part');
    });
    const file = await upload(DATA);
    assertBytes((await read(file.at('hub', 'breakAt=90000&faults=1'))).bytes, DATA, 'through a new signature');
    assert.match((await file.traffic()).log.join(), /^GET,GET( bytes=\d+-|$)/);
  },

  async 'a download that always breaks off is an error, never a short file'() {
    const file = await upload(DATA);
    await forEach(['same', 'cross'], ['', 'ranges=0', 'framing=chunked', 'framing=close', 'gzip=1', 'gzip=stored'], (where, query) =>
      refused(read(file.at(where, `${query}&breakAt=30000`, { retries: 1 })), 'DATA_LOSS', /broke off/));
  },

  async 'busy servers and lost requests are tried again, as late as they ask'() {
    const file = await upload(DATA), start = performance.now();
    await forEach(PLACES, ['status=429&retryAfter=0.7&faults=1', 'status=500&faults=2', 'status=503&faults=2', 'reset=1&faults=2', 'expired=1&faults=1'], async (where, query) => {
      const location = (use) => file.at(where, `${query}&expose=1&use=${where}${use}`);
      const [whole, tail, stamp] = await Promise.all([read(location(1)), read(location(2), { start: -70 }), stampOf(location(3))]);
      assertBytes(whole.bytes, DATA, 'whole');
      assertBytes(tail.bytes, DATA.subarray(-70), 'tail');
      assert.equal(stamp, await stampOf(location(3)));
      if (query.includes('429')) assert.isAbove(performance.now() - start, 690);
    });
    await refused(read(file.at('same', 'status=503', { retries: 1 })), 'UNAVAILABLE', /503 \(tried 2 times\)/);
    await refused(read(file.at('same', 'status=429&retryAfter=86400')), 'UNAVAILABLE', /429, and asks for a wait of 86400 s/);
  },

  async 'a stall is tried again, and named if it lasts'() {
    const file = await upload(DATA);
    await forEach(['same', 'cross'], ['hang=1', 'stallAt=30000', 'stallAt=30000&framing=chunked&validators=0'], async (where, query) => {
      await refused(read(file.at(where, query, { stallMs: 150, retries: 0 })), 'DEADLINE_EXCEEDED', /stalled for 150 ms/);
      assertBytes((await read(file.at(where, `${query}&faults=1&use=${where}`, { stallMs: 150 }))).bytes, DATA, 'once');
    });
  },

  async 'a quiet feed, a slow consumer and a request that waits for a connection have not stalled'() {
    const file = await upload('0123456789'), init = { stallMs: 400, retries: 0 };
    const feed = read(file.at('cross', 'feed=1&cut=6&everyMs=650', init)), slow = read(file.at('cross', 'times=500', init), { start: 0 }, () => sleep(650));
    const queued = await Promise.all(Array.from({ length: 8 }, (_, i) => read(file.at('same', `cut=1&everyMs=60&use=${i}`, init))));
    assert.deepEqual([...queued, await slow, await feed].map(({ bytes }) => bytes.length), [...Array(8).fill(10), 5000, 12]);
  },

  async 'a file that changes between tries is an error'() {
    const errors = [];
    await forEach(['same', 'cross'], ['', 'validators=0', 'ranges=0', 'gzip=sidecar', 'gzip=1'], async (where, query) => {
      const file = await upload(DATA), location = file.at(where, `${query}&stallAt=30000&faults=1&changes=1`, { stallMs: 600 });
      // On a busy machine the first request can time out before any byte is handed out, and then the new version is right.
      const reading = read(location), whole = await reading.catch(() => undefined);
      if (whole) assertBytes(whole.bytes, DATA.toReversed(), 'one version');
      else errors.push(await refused(reading, 'DATA_LOSS', /changed/));
    });
    assert.isNotEmpty(errors);
    const file = await upload(DATA);
    assertBytes((await read(file.at('cross', 'gzip=sidecar&stallAt=30000&faults=1', { stallMs: 100 }))).bytes, DATA, 'only its validators differ');
  },

  async 'what cannot be repeated is asked for once'() {
    for (const [query, init, message] of [['feed=1', {}, /broke off.*live feed/], ['', { method: 'POST', body: 'q' }, /broke off.*only a GET/]]) {
      const file = await upload(DATA);
      await refused(read(file.at('same', `${query}&breakAt=30000&faults=1&cut=10000&everyMs=40`, init)), 'DATA_LOSS', message);
      assert.equal((await file.traffic()).requests, 1);
    }
    const file = await upload(DATA);
    assertBytes((await read(file.at('same', '', { headers: { range: 'bytes=10-99' } }), { start: -5 })).bytes, DATA.subarray(95, 100), "the user's own range");
  },

  async 'refusals come promptly, and keep secrets'() {
    const file = await upload(DATA), start = performance.now(), bearer = (token) => ({ headers: { authorization: `Bearer ${token}` } });
    assertBytes((await read(file.at('hub', 'token=hunter2', bearer('hunter2')), { start: -9 })).bytes, DATA.subarray(-9), 'with the token');
    assert.equal((await file.traffic()).tokensAtCdn, 0);
    await read(file.at('cross'));
    const errors = await Promise.all([
      refused(read(file.at('hub', 'token=hunter2', bearer('wrong-hunter2'))), 'UNAUTHENTICATED', /401/),
      refused(read(file.at('cross', 'status=404&key=hunter2'), { start: 5 }), 'NOT_FOUND', /404/),
      refused(read(file.at('hub', 'expired=1')), 'PERMISSION_DENIED', /403/),
      refused(read(file.at('same', 'key=hunter2', { body: 'hunter2' })), 'INVALID_ARGUMENT', /options are not valid/),
      refused(read(file.at('same', '', { retries: -1 })), 'INVALID_ARGUMENT', /fetch.retries/),
      ...IS_NODE ? [] : [0, -9].map((at) => refused(read(file.at('cross', 'cors=0&key=hunter2'), { start: at }), 'UNAVAILABLE', /CORS/)),
    ]);
    assert.isBelow(performance.now() - start, 10_000, 'every retry would take half a minute or more');
    for (const error of errors) assert.notMatch(`${error.stack} ${error.cause}`, /hunter2|signature/);
  },
};
