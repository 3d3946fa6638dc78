import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../../scripts/shell.mjs';
import { withPage } from '../support/browser.mjs';
import { checkInstalled, npm } from '../support/installed.mjs';

test("the tarball holds only what is built, and runs the README's example", () => checkInstalled((folder) => {
  const [{ filename, files }] = JSON.parse(npm(ROOT, 'pack', '--json', '--ignore-scripts', '--pack-destination', folder));
  assert.deepEqual(files.map((file) => file.path).filter((file) => !file.startsWith('dist/')).sort(), ['LICENSE-APACHE', 'LICENSE-MIT', 'README.md', 'package.json']);
  return path.join(folder, filename);
}));

test('the package holds no path of the machine that built it', () => {
  const wasm = fs.readFileSync(path.join(ROOT, 'js/core/generated/millrace_bg.wasm'), 'latin1');
  assert.doesNotMatch(wasm, /\.cargo[\\/]|index\.crates/);
  assert.ok(!wasm.includes(ROOT));
});

test('under a strict content security policy, the error points to workerUrl, which works', async () => {
  const csp = encodeURIComponent("default-src 'self'; script-src 'self' 'wasm-unsafe-eval'");
  const [refused, line] = await withPage({ url: `/page?csp=${csp}` }, (page) => page.evaluate(async () => {
    const { configure, textLines } = await import('/dist/index.js');
    const first = () => textLines(new Blob(['hello'])).iterate().next().then(({ value }) => value.line.data[0], (error) => error.message);
    const refused = await first();
    configure({ workerUrl: '/dist/worker.js' });
    return [refused, await first()];
  }));
  assert.match(refused, /workerUrl/);
  assert.equal(line, 'hello');
});
