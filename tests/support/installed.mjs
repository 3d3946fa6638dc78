// Installs the package in an empty folder, and runs the README's first example there as it is written.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { ROOT } from '../../scripts/shell.mjs';
import { withPage } from './browser.mjs';
import { corpus, expectedPairs } from './main-job.mjs';

export const npm = (cwd, ...args) => execFileSync('npm', args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });

/** `specIn(folder)` gives what to `npm install`. */
export async function checkInstalled(specIn) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'millrace-app-')), data = corpus(1000);
  try {
    const example = /```ts\n(.*?)```/s.exec(fs.readFileSync(path.join(ROOT, 'README.md'), 'utf8'))[1];
    const files = {
      'package.json': '{ "private": true }',
      'train.en': data.texts[0], 'train.vi': data.texts[1], 'vocab.en': data.vocabularies[0], 'vocab.vi': data.vocabularies[1],
      'index.html': '<script type="importmap">{ "imports": { "millrace": "/node_modules/millrace/dist/index.js" } }</script>',
      'app.js': `export const seen = [];\nconst train = (data, shape) => seen.push({ data: [...data], shape });\n${example}`,
    };
    for (const [name, content] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), content);
    npm(folder, 'install', '--no-audit', '--no-fund', specIn(folder));

    const seen = await withPage({ root: folder, url: '/index.html' }, (page) => page.evaluate(async () => (await import('/app.js')).seen));
    assert.deepEqual(seen.map(({ shape }) => shape[0]), [...Array(7).fill(128), 104]);
    const sentences = seen.flatMap(({ data, shape: [size, width] }) =>
      Array.from({ length: size }, (_, row) => data.slice(row * width, data.indexOf(2, row * width) + 1).join()));
    assert.deepEqual(sentences.sort(), expectedPairs(data).map((pair) => pair.split('|')[0]).sort());
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}
