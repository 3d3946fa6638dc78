// Installs the package in an empty folder, as a user would.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { ROOT } from '../../scripts/shell.mjs';
import { withPage } from './browser.mjs';
import { corpus, expectedPairs } from './main-job.mjs';

export const npm = (cwd, ...args) => execFileSync('npm', args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });

/** package.json, less any add-ons that `MILLRACE_ADDONS` has kept from being built. */
export function readManifest() {
  const manifest = JSON.parse(fs.readFileSync(path.join(ROOT, 'package.json'), 'utf8'));
  const isBuilt = ([key]) => !/^\.\/\w+$/.test(key) || (process.env.MILLRACE_ADDONS ?? key).includes(key.slice(2));
  return { ...manifest, exports: Object.fromEntries(Object.entries(manifest.exports).filter(isBuilt)) };
}

/** Packs what is built into `folder`. */
export function pack(folder) {
  // A copy has that manifest, and no `prepare` script that could build again.
  const copy = path.join(folder, 'package'), manifest = readManifest();
  for (const name of [...manifest.files, 'README.md']) fs.cpSync(path.join(ROOT, name), path.join(copy, name), { recursive: true });
  fs.writeFileSync(path.join(copy, 'package.json'), JSON.stringify({ ...manifest, scripts: {} }));
  const [{ filename, files }] = JSON.parse(npm(copy, 'pack', '--json', '--ignore-scripts', '--pack-destination', folder));
  fs.rmSync(copy, { recursive: true });
  return { tarball: path.join(folder, filename), files: files.map((file) => file.path) };
}

export const newFolder = () => fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'millrace-app-')));

export function write(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), content);
  }
}

export function install(folder, spec) {
  write(folder, { 'package.json': '{ "private": true, "type": "module" }' });
  npm(folder, 'install', '--no-audit', '--no-fund', spec);
}

/** Runs the README's first example, as it is written, where the package is installed. */
export async function checkReadme(folder) {
  const data = corpus(1000);
  const example = /```ts\n(.*?)```/s.exec(fs.readFileSync(path.join(ROOT, 'README.md'), 'utf8'))[1];
  write(folder, {
    'train.en': data.texts[0], 'train.vi': data.texts[1], 'vocab.en': data.vocabularies[0], 'vocab.vi': data.vocabularies[1],
    'readme.html': '<script type="importmap">{ "imports": { "millrace": "/node_modules/millrace/dist/index.js" } }</script>',
    'app.js': `export const seen = [];\nconst train = (data, shape) => seen.push({ data: [...data], shape });\n${example}`,
  });
  const seen = await withPage({ root: folder, url: '/readme.html' }, (page) => page.evaluate(async () => (await import('/app.js')).seen));
  assert.deepEqual(seen.map(({ shape }) => shape[0]), [...Array(7).fill(128), 104]);
  const sentences = seen.flatMap(({ data, shape: [size, width] }) =>
    Array.from({ length: size }, (_, row) => data.slice(row * width, data.indexOf(2, row * width) + 1).join()));
  assert.deepEqual(sentences.sort(), expectedPairs(data).map((pair) => pair.split('|')[0]).sort());
}
