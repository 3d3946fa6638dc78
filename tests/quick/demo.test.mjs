import assert from 'node:assert/strict';
import { test } from 'node:test';
import webpack from 'webpack';
import DevServer from 'webpack-dev-server';
import config from '../../webpack.config.js';
import { withPage } from '../support/browser.mjs';

test('the demo page runs the main job at once, and shows a bad file as text', async () => {
  const server = new DevServer({ ...config.devServer, host: '127.0.0.1', port: 0 }, webpack(config));
  await server.start();
  try {
    await withPage({}, async (page) => {
      const text = (selector) => page.$eval(selector, (element) => element.textContent);
      await page.goto(`http://127.0.0.1:${server.server.address().port}/`);
      await page.waitForFunction(() => /Done|Stopped/.test(document.getElementById('status').textContent));
      assert.equal(await text('#status'), 'Done, through shared memory.');
      assert.ok(Number((await text('#pairs')).replace(',', '')) > 30_000);
      assert.match(await text('#src caption'), /int32 \[128, \d+\]/);

      await page.$eval('#sourceVocab', (input) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File(['<b>x</b>\n<b>x</b>\n'], 'mine.txt'));
        input.files = transfer.files;
      });
      await page.click('button');
      await page.waitForFunction(() => document.getElementById('error').textContent);
      assert.match(await text('#error'), /^mine.txt, line 2: "<b>x<\/b>" is in the vocabulary twice/);
    });
  } finally {
    await server.stop();
  }
});
