// Runs the examples as their page runs them, against the real libraries.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { after, before, describe, test } from 'node:test';
import { MODEL, MODEL_FILES, serveExamples } from '../../examples/serve.mjs';
import { ROOT } from '../../scripts/shell.mjs';
import { launch } from '../support/browser.mjs';
import { modelFiles } from '../support/models.mjs';
import * as inPage from '../support/runtimes.mjs';

test("the types of tokenizers and of the adapter fit TensorFlow.js's", () => {
  const { status, stdout } = spawnSync(path.join(ROOT, 'node_modules/.bin/tsc'), ['--project', 'tests/support/types'], { cwd: ROOT, encoding: 'utf8' });
  assert.equal(status, 0, stdout);
});

describe('runtimes', { timeout: 600_000 }, () => {
  let browser;
  before(async () => { browser = await launch('chromium'); });
  after(() => browser.close());

  async function withExamples(options, use) {
    const [server, page] = await Promise.all([serveExamples(options), browser.newPage()]);
    try {
      await page.goto(server.origin);
      return await use(page, server.origin);
    } finally {
      await Promise.all([page.close(), server.close()]);
    }
  }

  const evaluate = (run) => withExamples({}, (page) => page.evaluate(run));

  /** The lines that an example prints, and how many buffers its page handed to ONNX Runtime's worker. */
  const runExample = (query) => withExamples({}, async (page, origin) => {
    await page.evaluateOnNewDocument(() => {
      const { postMessage } = Worker.prototype;
      globalThis.detached = 0;
      Worker.prototype.postMessage = function (message, transfer) {
        postMessage.call(this, message, transfer);
        if (message.type === 'run') globalThis.detached += transfer?.filter((buffer) => buffer.detached).length ?? 0;
      };
    });
    await page.goto(`${origin}/?example=${query}`, { timeout: 0 });
    await page.waitForFunction(() => /Done|Failed/.test(document.querySelector('pre').textContent), { timeout: 0, polling: 50 });
    const lines = (await page.$eval('pre', (output) => output.textContent)).trim().split('\n');
    assert.equal(lines.at(-1), 'Done.');
    return { lines: lines.slice(1, -1), detached: await page.evaluate('detached') };
  });

  test('TensorFlow.js learns digits to 85% on held-out ones, and no tensor is left', async (child) => {
    const { lines } = await runExample('tfjs');
    child.diagnostic(lines[3]);
    assert.ok(Number(lines[3].split(': ')[1]) > 0.85, lines.join('\n'));
    assert.equal(lines[4], 'Tensors left: 0');
  });

  test("fitDataset's abandoned iterator takes no epoch, and training can start later or resume", async () => {
    const { expected, ...seen } = await evaluate(inPage.epochsKeepTheirOrder);
    assert.equal(new Set(expected.map(String)).size, 4);
    assert.deepEqual(seen, { plain: expected.slice(0, 3).flat(), later: expected.slice(2).flat(), resumed: expected.slice(0, 2).flat().slice(4), leaked: 0 });
  });

  test('an unused iterator starts nothing, and unfinished passes are freed', async () => {
    assert.deepEqual(await evaluate(inPage.unfinishedPassesAreFreed), { started: 4, afterCollection: 1, afterClose: 0, leaked: 0 });
  });

  test('scalar targets are not broadcast against the outputs, and inputs go by name', async () => {
    assert.deepEqual(await evaluate(inPage.regression), [3, -1]);
  });

  test('values reach TensorFlow.js exactly, or not at all', async () => {
    const { huge, float64, words, absent, unbatched, ...exact } = await evaluate(inPage.conversions);
    assert.deepEqual(exact, {
      int8: ['int32', [[-128], [127]]],
      uint8: ['int32', [[0], [255]]],
      uint16: ['int32', [[0], [65535]]],
      int32: ['int32', [[2 ** 24 + 1], [-1]]],
      int64: ['int32', [[-(2 ** 31)], [2 ** 31 - 1]]],
      bool: ['bool', [[1], [0]]],
      text: ['string', [['é'], ['a b']]],
      leaked: 0,
    });
    assert.match(huge, /^OUT_OF_RANGE field "huge".* 2147483648 does not fit/);
    assert.match(float64, /^INVALID_ARGUMENT field "float64".*cast\('float32'\)/);
    assert.match(words, /no ragged tensors. Use paddedBatch/);
    assert.match(absent, /no such field; the fields are good/);
    assert.match(unbatched, /found a scalar. Use batch/);
  });

  test('ONNX Runtime finds the right lines, and the same with wasm.proxy', async (child) => {
    if (!await modelFiles(child, MODEL, MODEL_FILES)) return;
    const [direct, proxied] = [await runExample('onnx'), await runExample('onnx&proxy')];
    child.diagnostic(direct.lines.join('; '));
    assert.deepEqual(direct.lines.map((line) => /line (\d+) .*: (\w+)/.exec(line).slice(1).join(' ')), ['3 Whisk', '4 The', '9 Restart', '5 Heavy']);
    assert.deepEqual(proxied.lines, direct.lines);
    assert.deepEqual([direct.detached, proxied.detached], [0, 4 * 3]);
  });

  test('the live feed gives every reading, in order', async () => {
    const { lines } = await runExample('live-feed');
    assert.deepEqual(lines, Array.from({ length: 8 }, (_, batch) => `From tick ${batch * 5}: 68.0 69.8 71.6 73.4 75.2`));
  });

  /** The server sends three messages and then calls `finish`. It gives what the page took, once the socket has closed. */
  async function feed(finish, count = 9, maxWaiting = undefined) {
    let onClosed;
    const closed = new Promise((resolve) => { onClosed = resolve; });
    const onSocket = (socket) => {
      once(socket, 'close').then(onClosed);
      for (const tick of [0, 1, 2]) socket.send(JSON.stringify({ tick }), () => tick === 2 && finish(socket));
    };
    return withExamples({ onSocket }, async (page) => {
      await page.exposeFunction('untilHungUp', () => closed.then(() => undefined));
      const [taken] = await Promise.all([page.evaluate(inPage.takeFromFeed, count, ...maxWaiting ? [maxWaiting] : []), closed]);
      return taken;
    });
  }

  test('a quiet feed holds no row back, and leaving the loop closes its socket', async () => {
    assert.deepEqual(await feed(() => {}, 3), { ticks: [0, 1, 2] });
  });

  test('a feed that breaks off or overflows is an error, after the rows that came', async () => {
    assert.deepEqual(await feed((socket) => socket.close(1011, 'out of order')), { ticks: [0, 1, 2], error: 'the feed broke off: out of order' });
    assert.match((await feed((socket) => socket.terminate())).error, /broke off: code 1006/);
    assert.deepEqual(await feed(() => {}, 9, 2), { ticks: [0, 1], error: 'the feed broke off: more than 2 messages are waiting' });
  });
});
