import assert from 'node:assert/strict';
import { test } from 'node:test';
import { INSECURE_HOST, withPage } from '../support/browser.mjs';

test('without Web Locks, on an insecure page, pipelines and queues still work across workers', () => withPage({}, async (page, { origin }) => {
  await page.goto(`${origin.replace('127.0.0.1', INSECURE_HOST)}/page`);
  const [isSecure, lines] = await page.evaluate(async () => {
    const { textLines } = await import('/dist/index.js');
    await (await import('/tests/support/threads.mjs')).passExactlyOnce(2000);
    return [isSecureContext, (await Array.fromAsync(textLines(new Blob(['a\nb'])).batch(2)))[0].line.data];
  });
  assert.deepEqual([isSecure, lines], [false, ['a', 'b']]);
}));
