// Whole pipelines on a bad network. tests/quick/network/ has each fault on each kind of server.
import { textLines, zip } from '../../../dist/index.js';
import { assert, collect, eventually, fails, range, serve, sleep, traffic } from '../../support/page.mjs';

const TEXT = range(4000).map((line) => `${line} `.padEnd(99, 'x') + '\n').join('');
const linesIn = async (dataset) => (await collect(dataset.batch(1000))).flatMap((batch) => batch.line.data);
const hub = (url) => url.replace('/files/', '/hub/');

export default {
  async 'the batches are those of a clean run'() {
    const url = hub(await serve(TEXT)), fetch = { headers: { authorization: 'Bearer t0k' }, stallMs: 500 };
    const run = (query) => linesIn(textLines(`${url}?token=t0k&${query}`, { fetch }).shuffle(100, { seed: 1 })), clean = await run('');
    const faults = ['breakAt=150001', 'breakAt=150001&ranges=0', 'breakAt=150001&gzip=1', 'stallAt=150001', 'status=503', 'expired=1'];
    assert.lengthOf(clean, 4000);
    await Promise.all(faults.map(async (fault) => assert.deepEqual(await run(`${fault}&faults=1`), clean, fault)));
  },

  async 'an error names the file and the cause, and no secret'() {
    const url = hub(await serve(TEXT)), fetch = { headers: { authorization: 'Bearer hunter2' }, retries: 1 };
    const error = await fails(linesIn(textLines(`${url}?token=hunter2&status=503`, { fetch })), { code: 'UNAVAILABLE', source: url, message: /503/ });
    assert.notMatch(JSON.stringify([error, error.stack]), /hunter2|signature/);
  },

  async 'a state holds no secret, resumes by a range, and is refused once the file has changed'() {
    const name = 'resumed.txt', url = await serve(TEXT, name), fetch = { headers: { authorization: 'Bearer hunter2' } };
    const dataset = () => textLines(`${hub(url)}?token=hunter2&times=20`, { fetch }).batch(1000), iterator = dataset().iterate();
    for (let batch = 0; batch < 76; batch++) await iterator.next();
    const state = iterator.state(), rest = await collect(iterator), { sent } = await traffic(url);
    assert.notMatch(JSON.stringify(state), /hunter2|signature/);
    assert.deepEqual(await collect(dataset().iterate({ resumeFrom: state })), rest);
    assert.isBelow((await traffic(url)).sent - sent, 5 * TEXT.length);
    await serve(TEXT.replace('3999', '9993'), name);
    await fails(collect(dataset().iterate({ resumeFrom: state })), { code: 'FAILED_PRECONDITION', message: /changed/ });
  },

  async 'a pause stops a download that was redirected'() {
    const url = await serve(TEXT), iterator = textLines(`${hub(url)}?times=100000`).batch(1000).iterate();
    await iterator.next();
    await sleep(400);
    await eventually(async () => (await traffic(url)).open === 0, 'the connection is free');
    await iterator.return();
  },

  async 'more open files than a host has connections do not wait for each other'() {
    const url = await serve(TEXT), fetch = { retries: 0 };
    for (const query of ['times=20', 'times=20&ranges=0']) {
      const parts = range(8).map((part) => textLines(`${url}?${query}&part=${part}`, { field: `f${part}`, fetch }));
      const [batch] = await collect(zip(...parts).skip(4000).batch(4000).take(1));
      for (const part of range(8)) assert.isTrue(`${batch[`f${part}`].data.join('\n')}\n` === TEXT, query);
    }
  },
};
