// The packed tarball, installed beside the app in tests/packaging/, in each place where it should run.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { after, before, test } from 'node:test';
import { promisify } from 'node:util';
import zlib from 'node:zlib';
import esbuild from 'esbuild';
import { publint } from 'publint';
import * as vite from 'vite';
import webpack from 'webpack';
import { ROOT } from '../../scripts/shell.mjs';
import { launch } from '../support/browser.mjs';
import { checkReadme, install, newFolder, pack, write } from '../support/installed.mjs';

const JOB = { ids: [1, 2, 0, 2, -1, -1], pixel: [10, 20, 30] }, APP = { page: JOB, worker: JOB, squares: [4, 9] };
const DIST = '/node_modules/millrace/dist';
const ISOLATED = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };
const STRICT = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'";

const app = newFolder(), inApp = (...names) => path.join(app, ...names), { tarball, files } = pack(app);
const run = (program, ...args) => promisify(execFile)(program, args, { cwd: app, timeout: 120_000 }).catch((error) => assert.fail(`${error.stdout}${error.message}`));
let browser;

before(async () => {
  fs.cpSync(path.join(ROOT, 'tests/packaging'), app, { recursive: true });
  write(app, { 'blank.html': '<!doctype html><link rel="icon" href="data:,">' });
  install(app, tarball);
  browser = await launch(process.env.PACKAGE_BROWSER ?? 'chromium');
});

after(async () => {
  await browser?.close();
  fs.rmSync(app, { recursive: true });
});

/** A static host of `folder` and then the app's folder, which sends only `headers` and a type. Gives its origin. */
async function host(t, headers = {}, folder = '.') {
  const server = http.createServer((request, response) => {
    const name = new URL(request.url, 'http://127.0.0.1').pathname, file = [inApp(folder, name), inApp(name)].find((one) => fs.existsSync(one));
    if (!file) return response.writeHead(404).end();
    response.writeHead(200, { ...headers, 'Content-Type': { '.js': 'text/javascript', '.html': 'text/html' }[path.extname(name)] ?? 'text/plain' }).end(fs.readFileSync(file));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

async function visit(url, script = () => globalThis.result, ...args) {
  const page = await browser.newPage();
  await page.goto(url);
  return page.evaluate(script, ...args).finally(() => page.close());
}

/** The app as a bundler built it into `folder`, on a host with no isolation headers. */
async function checkBuilt(t, folder) {
  const scripts = fs.readdirSync(inApp(folder), { recursive: true }).filter((file) => file.endsWith('.js'));
  for (const file of scripts) assert.ok(!/["'`]node:|worker_threads/.test(fs.readFileSync(inApp(folder, file), 'utf8')), `${file} names a module of Node`);
  assert.deepEqual(await visit(`${await host(t, {}, folder)}/index.html`), APP);
}

/** The job with URLs for imports, since a policy forbids an inline import map. */
const jobImporting = (dist) => fs.readFileSync(inApp('job.js'), 'utf8').replace("'millrace'", `'${dist}/index.js'`).replace("'millrace/image'", `'${dist}/image.js'`);

const MODULES = ['dist/image.js', 'dist/index.js', 'dist/parquet.js', 'dist/tokenizer.js'];

test('the tarball holds only what is built, with each WebAssembly module once', (t) => {
  assert.deepEqual(files.filter((file) => !file.startsWith('dist/')).sort(), ['LICENSE-APACHE', 'LICENSE-MIT', 'README.md', 'package.json']);
  assert.deepEqual(files.filter((file) => fs.readFileSync(inApp('node_modules/millrace', file), 'utf8').includes('0061736d01000000')).sort(), MODULES);
  const sizes = MODULES.map((file) => zlib.gzipSync(fs.readFileSync(inApp('node_modules/millrace', file)), { level: 9 }).length);
  t.diagnostic(`gzipped: ${MODULES.map((file, at) => `${file} ${sizes[at]}`).join(', ')}`);
  assert.ok([1e6, 700e3, 1.5e6, 1e6].every((most, at) => sizes[at] < most));
});

test('the package holds no path of the machine that built it', () => {
  for (const file of MODULES) {
    const wasm = Buffer.from(/0061736d01000000[\da-f]+/.exec(fs.readFileSync(path.join(ROOT, file), 'utf8').replaceAll('\\\n', ''))[0], 'hex').toString('latin1');
    assert.ok(wasm.length > 100_000 && !/\.cargo[\\/]|index\.crates|\.cache[\\/]/.test(wasm) && !wasm.includes(ROOT), file);
  }
});

test('publint has nothing to say', async () => {
  const { messages } = await publint({ pack: { tarball: new Uint8Array(fs.readFileSync(tarball)).buffer } });
  assert.deepEqual(messages, []);
});

test('are-the-types-wrong finds nothing', () => run(path.join(ROOT, 'node_modules/.bin/attw'), tarball, '--profile', 'esm-only', '--no-definitely-typed', '--exclude-entrypoints', 'worker.js'));

test("a plain module script with an import map runs the README's example", () => checkReadme(app));

test('webpack', async (t) => {
  // Minifying megabytes of inlined text takes long, and Vite's build covers that.
  const stats = await promisify(webpack)({ context: app, mode: 'production', entry: './main.js', output: { path: inApp('webpack') }, optimization: { minimize: false }, performance: false });
  assert.equal(stats.toString('errors-warnings').replace(/webpack.* compiled successfully.*/, ''), '');
  await checkBuilt(t, 'webpack');
});

test('esbuild', async (t) => {
  const { warnings } = await esbuild.build({ absWorkingDir: app, entryPoints: ['main.js', 'worker.js'], bundle: true, minify: true, format: 'esm', outdir: 'esbuild' });
  assert.deepEqual(warnings, []);
  await checkBuilt(t, 'esbuild');
});

test("Vite's build", async (t) => {
  await vite.build({ root: app, logLevel: 'error', build: { outDir: 'vite', reportCompressedSize: false } });
  await checkBuilt(t, 'vite');
});

test("Vite's dev server, for the page and for server-side rendering", async (t) => {
  const server = await (await vite.createServer({ root: app, logLevel: 'error', optimizeDeps: { entries: 'index.html' }, server: { host: '127.0.0.1', port: 0 } })).listen();
  t.after(() => server.close());
  assert.deepEqual(await visit(server.resolvedUrls.local[0]), APP);
  assert.deepEqual(await (await server.ssrLoadModule('/job.js')).job(inApp('text.txt')), JOB);
});

test('from a second origin, on plain and isolated pages', async (t) => {
  write(app, { 'from-cdn.js': jobImporting(await host(t, { 'Access-Control-Allow-Origin': '*' }) + DIST) });
  for (const headers of [{}, ISOLATED]) {
    const result = await visit(`${await host(t, headers)}/blank.html`, async () => [crossOriginIsolated, await (await import('/from-cdn.js')).job('/text.txt')]);
    assert.deepEqual(result, [headers === ISOLATED, JOB]);
  }
});

test('under a strict content security policy, with and without Trusted Types', async (t) => {
  write(app, { 'by-url.js': jobImporting(DIST) });
  const under = async (policy, workerUrl) => visit(`${await host(t, { ...ISOLATED, 'Content-Security-Policy': policy })}/blank.html`, async (dist, url, isTrusted) => {
    const { configure } = await import(`${dist}/index.js`);
    if (url) configure({ workerUrl: isTrusted ? globalThis.trustedTypes?.createPolicy('app', { createScriptURL: () => url }).createScriptURL('') ?? url : url });
    return (await import('/by-url.js')).job('/text.txt').catch((error) => error.message);
  }, DIST, workerUrl, policy.includes('trusted-types'));
  const trusted = "require-trusted-types-for 'script'; trusted-types";
  assert.match(await under("default-src 'self'"), /wasm-unsafe-eval/);
  assert.match(await under(STRICT), /workerUrl/);
  assert.deepEqual(await under(STRICT, `${DIST}/worker.js`), JOB);
  assert.deepEqual(await under(`${STRICT}; worker-src blob:; ${trusted} millrace`), JOB);
  assert.deepEqual(await under(`${STRICT}; ${trusted} app`, `${DIST}/worker.js`), JOB);
});

test('Node, as installed and as bundled for a server', async () => {
  write(app, { 'in-node.js': "import { job } from './job.js';\nconsole.log(JSON.stringify(await job('*.txt')));" });
  await esbuild.build({ absWorkingDir: app, entryPoints: ['in-node.js'], bundle: true, platform: 'node', format: 'esm', outfile: 'server.js' });
  for (const script of ['in-node.js', 'server.js']) assert.deepEqual(await run(process.execPath, script), { stdout: `${JSON.stringify(JOB)}\n`, stderr: '' });
});

test('importing each entry in Node starts nothing and adds no global', async () => {
  const { exports } = JSON.parse(fs.readFileSync(inApp('node_modules/millrace/package.json'), 'utf8'));
  const entries = Object.keys(exports).filter((key) => exports[key].node).map((key) => `millrace${key.slice(1)}`);
  const { stdout } = await run(process.execPath, '--input-type=module', '--eval', `
    const before = Reflect.ownKeys(globalThis).length;
    process.on('worker', () => console.log('a worker'));
    WebAssembly.Module = function () { console.log('a compilation'); };
    for (const entry of ${JSON.stringify(entries)}) await import(entry);
    console.log(Reflect.ownKeys(globalThis).length - before);`);
  assert.equal(stdout, '0\n');
});
