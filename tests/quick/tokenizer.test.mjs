import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import zlib from 'node:zlib';
import { ROOT } from '../../scripts/shell.mjs';
import { withPage } from '../support/browser.mjs';
import { modelFiles } from '../support/models.mjs';

const MODULE = '/tests/support/tokenizer.mjs';
const PAD_IDS = {
  'google-bert/bert-base-uncased': 0, 'openai-community/gpt2': null, 'google-t5/t5-small': 0, 'FacebookAI/xlm-roberta-base': 1, 'Xenova/all-MiniLM-L6-v2': 0,
};

const call = (page, name, ...args) => page.evaluate(async (url, name, args) => (await import(url))[name](...args), MODULE, name, args);

/** Puts a model's tokenizer on the page's server, and gives its URL there, or nothing if the test is skipped. */
async function upload(child, origin, model) {
  const [body] = await modelFiles(child, model, ['tokenizer.json']) ?? [], url = `/files/${model}/tokenizer.json`;
  return body && fetch(origin + url, { method: 'PUT', body }).then(() => url);
}

for (const [browser, isolated] of [['chromium', true], ['firefox', false]]) {
  test(`tokenizers in ${browser}, ${isolated ? 'isolated' : 'plain'}`, (parent) => withPage({ browser, isolated }, async (page, { origin }) => {
    if (browser === 'chromium') {
      await parent.test('a 9 MB tokenizer is not loaded on the page until it is used there', async (child) => {
        const url = await upload(child, origin, 'FacebookAI/xlm-roberta-base');
        if (!url) return;
        const { inWorkersMs, directMs } = await call(page, 'stalls', url);
        child.diagnostic(`longest stall ${Math.round(inWorkersMs)} ms; first direct call ${Math.round(directMs)} ms`);
        assert.ok(inWorkersMs < directMs);
      });
    }
    for (const name of await page.evaluate(async (url) => Object.keys((await import(url)).default), MODULE)) {
      await parent.test(name, () => page.evaluate(async (url, name) => (await import(url)).default[name](), MODULE, name));
    }
    for (const [model, padId] of Object.entries(PAD_IDS).slice(0, browser === 'chromium' ? undefined : 3)) {
      await parent.test(`${model} gives what Python gives`, async (child) => {
        const url = await upload(child, origin, model);
        if (url) assert.equal(await call(page, 'matchesPython', model, url), padId);
      });
    }
  }));
}

test('the examples in docs/tokenizers.md give what they show', (child) => withPage({}, async (page, { origin }) => {
  const url = await upload(child, origin, 'google-bert/bert-base-uncased'), text = fs.readFileSync(path.join(ROOT, 'docs/tokenizers.md'), 'utf8');
  if (!url) return;
  const code = Array.from(text.matchAll(/```js\n([^]*?)```/g), ([, block]) => block).join('\n')
    .replace(/^import (.*) from 'millrace\/?(.*)';$/gm, (_, names, entry) => `const ${names} = await import('/dist/${entry || 'index'}.js');`)
    .replace(/'[^']*tokenizer\.json'/, `'${url}'`)
    .replace(/^(.*); \/\/ → (.*)$/gm, 'seen.push([$1, $2]);');
  const seen = await page.evaluate(`(async () => {
    const seen = [];
    ${code}
    return seen.map(([actual, shown]) => [ArrayBuffer.isView(actual) ? [...actual] : actual, shown]);
  })()`);
  assert.equal(seen.length, text.split('// →').length - 1);
  for (const [actual, shown] of seen) assert.deepEqual(actual, shown);
}));

test('the entry is under 1 MB gzipped', () => {
  const bytes = zlib.gzipSync(fs.readFileSync(path.join(ROOT, 'dist/tokenizer.js'))).length;
  assert.ok(bytes < 1e6, `it is ${bytes} bytes`);
});
