import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { after, before, describe, test } from 'node:test';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import webpack from 'webpack';
import DevServer from 'webpack-dev-server';
import config from '../../webpack.config.js';
import { launch } from '../support/browser.mjs';
import { npyFile, tfRecordFile, zipFile } from '../support/fixtures.mjs';
import { startServer } from '../support/server.mjs';

describe('the demo page', () => {
  const root = fs.mkdtempSync(path.join(os.tmpdir(), 'millrace-demo-')), faults = [], requests = [];
  let browser, server, page;

  const text = (selector) => page.$eval(selector, (element) => element.textContent);
  const texts = (selector) => page.$$eval(selector, (elements) => elements.map((element) => element.textContent));
  const number = async (selector) => parseFloat((await text(selector)).replaceAll(',', ''));
  const saved = (task) => page.evaluate((key) => JSON.parse(localStorage.getItem(key)), `millrace-demo.${task}`);

  async function waitFor(check, ...args) {
    await page.waitForFunction(check, { timeout: 120_000, polling: 20 }, ...args).catch(async (cause) => {
      throw new Error(`The page says: ${await texts('[role=status], [role=alert]')} ${faults}`, { cause });
    });
  }
  const until = (selector, { source }) => waitFor((...[query, pattern]) => new RegExp(pattern).test(document.querySelector(query).textContent), selector, source);
  const untilStep = (step) => waitFor((least) => parseInt(document.getElementById('steps').textContent.replace(',', '')) >= least, step);

  async function press(selector) {
    await page.focus(selector);
    await page.keyboard.press('Enter');
  }

  async function pause() {
    await press('#start');
    await until('#status', /^Paused/);
  }

  async function drop(name, content) {
    await page.evaluate((...[fileName, bytes]) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([new Uint8Array(bytes)], fileName));
      document.getElementById('zone').dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }));
    }, name, [...Buffer.from(content)]);
    await until('#file-status', /^(?!Reading)/);
  }

  async function assertFitsNarrowScreen() {
    await page.setViewport({ width: 340, height: 700 });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340);
    await page.setViewport({ width: 1200, height: 900 });
  }

  // A static build, in a subfolder of a host that sends no special headers.
  before(async () => {
    const stats = await promisify(webpack)({ ...config, output: { ...config.output, path: path.join(root, 'some/folder') } });
    assert.ok(!stats.hasErrors() && !stats.hasWarnings(), stats.toString('errors-warnings'));
    [browser, server] = await Promise.all([launch('chromium'), startServer({ isolated: false, root })]);
    page = await browser.newPage();
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('request', (request) => requests.push(request.url()));
    await page.setViewport({ width: 1200, height: 900 });
    await page.goto(`${server.origin}/some/folder/index.html`);
  });

  after(async () => {
    await Promise.all([browser?.close(), server?.close()]);
    fs.rmSync(root, { recursive: true });
  });

  test('loads three small files, and follows the colour scheme', async () => {
    const names = requests.filter((url) => url.startsWith('http')).map((url) => path.basename(url)).sort();
    assert.deepEqual(names, ['index.html', 'main.js', 'style.css']);
    assert.ok(names.reduce((bytes, name) => bytes + gzipSync(fs.readFileSync(path.join(root, 'some/folder', name))).length, 0) < 30_000);
    for (const [value, isDark] of [['dark', true], ['light', false]]) {
      await page.emulateMediaFeatures([{ name: 'prefers-color-scheme', value }]);
      assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128), isDark);
    }
  });

  test('shows and copies the files that it runs', async () => {
    const source = (name) => fs.readFileSync(new URL(`../../www/jobs/${name}`, import.meta.url), 'utf8');
    assert.deepEqual(await texts('pre'), ['digits.ts', 'open-file.ts', 'race-millrace.ts'].map(source));
    await browser.defaultBrowserContext().overridePermissions(server.origin, ['clipboard-read', 'clipboard-sanitized-write']);
    await press('#train-code .tab + .tab');
    await press('#train-code .copy');
    await until('#train-code .copy', /Copied/);
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), source('train.ts'));
  });

  test('learns digits, started by keyboard, and draws the pipeline', async () => {
    await page.focus('nav a:last-child');
    for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
    await until('#status', /^Done/);
    assert.ok(await number('#accuracy') > 88, await text('#accuracy'));
    assert.equal(await page.$eval('#progress', ({ value }) => value), 1);
    assert.equal(await page.$eval('#curve-smooth', ({ points }) => points.length), await number('#steps'));
    assert.match((await texts('#stages b')).join(), /^read,.*map,.*shuffle,batch,prefetch,model$/);
    assert.match(await text('#bottleneck'), /limits the run/);
    assert.ok(await number('#throughput') > 0 && await number('#fps') > 0);
    assert.match(await text('#batch-type'), /^image: uint8 \[\d+, 28, 28\]/);
    assert.ok(await page.$eval('#batch canvas', (canvas) => canvas.getContext('2d').getImageData(0, 0, 28, 28).data.some(Boolean)));
    await assertFitsNarrowScreen();
  });

  test('reads a digit drawn small and off centre', async () => {
    await page.$eval('#sketch', (canvas) => canvas.scrollIntoView());
    const { x, y } = await (await page.$('#sketch')).boundingBox();
    for (let step = 0; step <= 16; step++) {
      await page.mouse.move(x + 45 + 30 * Math.sin(step * Math.PI / 8), y + 55 + 42 * Math.cos(step * Math.PI / 8));
      if (step === 0) await page.mouse.down();
    }
    await page.mouse.up();
    assert.equal(await text('#digit-odds .best span'), '0');
  });

  test('goes on after a reload in mid-epoch, with the very losses of an unbroken run', async () => {
    await page.focus('#task-digits');
    await page.keyboard.press('ArrowRight');
    await until('#start', /Start/);
    await press('#start');
    await untilStep(20);
    await page.reload();
    await until('#status', /^Resumed in epoch 1/);
    const resumedAt = Number(/batch (\d+)/.exec(await text('#status'))[1]), steps = Math.max(100, resumedAt + 20);
    assert.ok(resumedAt >= 20);
    await untilStep(steps);
    await pause();
    const broken = await saved('speeches');
    assert.ok(await page.$eval('#progress', ({ value }) => value > 0.05 && value < 1));

    await press('#reset');
    await until('#start', /Start/);
    await press('#start');
    await untilStep(steps);
    await pause();
    assert.deepEqual(broken.losses.slice(0, steps), (await saved('speeches')).losses.slice(0, steps));
  });

  test('dates sentences, and shows padded tokens', async () => {
    assert.ok(await number('#accuracy') > 45, await text('#accuracy'));
    assert.equal(await text('#era-odds .best span'), '1980–2021');
    await page.$eval('#sentence', (input) => input.select());
    await page.keyboard.type('The treaty which has been concluded with Spain will be laid before you.');
    assert.match(await text('#era-odds .best span'), /^1[78]/);
    assert.deepEqual([...new Set(await texts('#batch .pad'))], ['0']);
    await assertFitsNarrowScreen();
    await press('#drain');
    await until('#status', /^Without the model, 22,\d{3} rows/);
  });

  test('starts afresh, and says so, if the saved position is damaged', async () => {
    const checkpoint = await saved('speeches');
    checkpoint.position.taken++;
    await page.evaluate((json) => localStorage.setItem('millrace-demo.speeches', json), JSON.stringify(checkpoint));
    await page.reload();
    await press('#start');
    await until('#status', /^Training/);
    assert.match(await text('#train-error'), /^The saved run was dropped, because .*damaged/);
  });

  test('races tfjs-data to the same result, with training paused', async (context) => {
    await press('#go');
    await until('#go', /again/);
    assert.match(await text('#status'), /^Paused/);
    assert.match(await text('#race-status'), /times as fast\. Both gave the same 120,000 rows/, await text('#race-error'));
    const lanes = await texts('.lane dd');
    assert.match(lanes.join(), /^[\d.]+ m?s,[\d.]+ m?s,([\da-f]{8}),[\d.]+ m?s,[\d.]+ m?s,\1$/);
    context.diagnostic(`time, longest freeze and checksum of Millrace, then of tfjs-data: ${lanes.join(', ')}`);
    await assertFitsNarrowScreen();
  });

  test('shows a dropped file as batches, and its text as text', async () => {
    const markup = '<img/src=x/onerror=alert(1)>';
    await drop(`${markup}.csv`, `<b>name</b>;score\n${Array.from({ length: 10 }, (_, row) => `${markup};${row},5\n`).join('')}`);
    assert.match(await text('#file-status'), /^<img.*: 10 rows/);
    assert.deepEqual(await texts('#file-batch th'), ['<b>name</b>string [8]', 'scorefloat32 [8]']);
    assert.equal(await page.$('#file img, #file-batch b'), null);
    await press('#next');
    await until('#file-batch-name', /Batch 2/);
    assert.deepEqual(await texts('#file-batch td'), [markup, '8.5', markup, '9.5']);
    await assertFitsNarrowScreen();

    await drop('notes.txt.gz', gzipSync(`a a ${markup}\r\n\r\na\r\n`));
    assert.deepEqual(await texts('#file-batch td'), ['2a', '2a', `3${markup}`, '2a', '0', '0']);
    assert.equal(await page.$('#file img'), null);
    await drop('chats.jsonl', '{"user":{"ok":true},"tags":[[1],[2,3]]}\n{"user":{"ok":false},"tags":[]}\n');
    assert.deepEqual(await texts('#file-batch td'), ['true', '[1, 2, 3]', 'false', '[]']);
    await drop('rows.svm', '1 4:0.5 9:2\n');
    assert.deepEqual(await texts('#file-batch td'), ['1', '[4, 9]', '[0.5, 2]']);
    await drop('points.npy', npyFile('<i4', [2, 2], Int32Array.of(1, 2, 3, 4)));
    assert.deepEqual(await texts('#file-batch td'), ['[1, 2]', '[3, 4]']);
    await drop('pairs.npz', await zipFile({ 'x.npy': npyFile('<f4', [1], Float32Array.of(0.5)), 'y.npy': npyFile('<i4', [1], Int32Array.of(7)) }));
    assert.deepEqual(await texts('#file-batch td'), ['0.5', '7']);
    await drop('train.tfrecord-00000-of-00002', tfRecordFile(['ab', 'cde']));
    assert.deepEqual(await texts('#file-batch td'), ['2 bytes', '3 bytes']);
    await press('#sample-idx');
    await until('#file-status', /10,000 rows/);
    assert.equal((await page.$$('#file-batch canvas')).length, 8);
  });

  test('explains a file that it cannot read', async () => {
    for (const [name, content, message] of [
      ['short.csv', `a,b\n${'1,2\n'.repeat(300)}3\n`, /^short\.csv, line 302/],
      ['empty.txt', '', /^empty\.txt is empty/],
      ['book.xlsx', 'PK', /Save it as CSV/],
      ['whole.json', '[\n  {"a": 1},\n  {"a": 2}\n]\n', /^whole\.json.*one object on each line/],
      ['old.txt', Buffer.from('café au lait\n', 'latin1'), /^old\.txt.*choose its encoding/],
    ]) {
      await drop(name, content);
      assert.match(await text('#file-error'), message);
    }
    await page.select('#encoding', 'Windows-1252');
    await until('#file-status', /1 row,/);
    assert.match(await text('#file-batch'), /café/);
  });

  test('is served by the development server, with shared memory', async () => {
    const served = new DevServer({ ...config.devServer, host: '127.0.0.1', port: 0 }, webpack({ ...config, infrastructureLogging: { level: 'warn' } }));
    await served.start();
    try {
      await page.goto(`http://127.0.0.1:${served.server.address().port}/`);
      await press('#start');
      await untilStep(10);
      await page.reload();
      await until('#status', /^Resumed/);
      await until('#transport', /shared memory/);
      await pause();
      assert.equal(await text('#train-error'), '');
      // This server tells the files' sizes, so the share comes from `onProgress`.
      const { epochsDone, losses } = await saved('digits');
      assert.ok(Math.abs(epochsDone - losses.length / 282) < 0.03, `${epochsDone} epochs after ${losses.length} steps`);
      assert.ok(epochsDone > 0);
    } finally {
      await served.stop();
    }
  });

  test('throws nothing uncaught', () => assert.deepEqual(faults, []));
});
