// What the npm scripts do. Each sets up what it needs first.
import fs from 'node:fs';
import path from 'node:path';
import { ensureBrowsers, ensureBuildTools, ensurePackages, ensureWasmPack, TARGET } from './setup.mjs';
import { ROOT, run, which } from './shell.mjs';

const [task, ...args] = process.argv.slice(2);

async function build() {
  ensureBuildTools();
  await (await import('./build.mjs')).build();
}

const addOns = async () => (await import('./build.mjs')).ADD_ONS;

/** @param {string} folder */
function nodeTests(folder) {
  const files = fs.readdirSync(path.join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.test.mjs') && (args.length === 0 || args.some((word) => file.includes(word))));
  run('node', ['--test', '--test-concurrency=1', '--test-reporter=spec', ...files.sort().map((file) => path.join(folder, file))], { stdout: 1 });
}

/** `cargo test` also writes the plan's TypeScript types, which must already be as it writes them. */
function rustTests() {
  const types = path.join(ROOT, 'js/core/plan.ts'), before = fs.readFileSync(types, 'utf8');
  run('cargo', ['test', '--locked'], { stdout: 1 });
  if (fs.readFileSync(types, 'utf8') !== before) throw new Error('js/core/plan.ts was out of date. It has been rewritten; commit it.');
  ensureWasmPack();
  run('wasm-pack', ['test', '--headless', '--chrome', '--chromedriver', which('chromedriver') ?? '', '--mode', 'no-install', '--test', 'web'], { stdout: 1 });
}

/** @type {Record<string, () => Promise<void>>} */
const TASKS = {
  build,
  prepare: build,
  async start() {
    await build();
    run('webpack', ['serve', ...args], { stdout: 1 });
  },
  async lint() {
    await build();
    run('cargo', ['fmt', '--check']);
    run('cargo', ['clippy', '--quiet', '--locked', '--all-targets', '--', '--deny', 'warnings']);
    run('cargo', ['clippy', '--quiet', '--locked', '--target', TARGET, '--lib', '--test', 'web', '--', '--deny', 'warnings']);
    run('cargo', ['fmt', '--check', '--manifest-path', 'fuzz/Cargo.toml']);
    // Clippy links nothing, so libFuzzer need not be compiled.
    const env = { CUSTOM_LIBFUZZER_PATH: 'unused/libunused.a' };
    run('cargo', ['clippy', '--quiet', '--locked', '--manifest-path', 'fuzz/Cargo.toml', '--target-dir', 'target', '--', '--deny', 'warnings'], { env });
    for (const name of ['kit', ...await addOns()]) {
      const manifest = ['--manifest-path', `addons/${name}/Cargo.toml`];
      run('cargo', ['fmt', '--check', ...manifest]);
      run('cargo', ['clippy', '--quiet', '--locked', ...manifest, '--target', TARGET, '--target-dir', 'target', '--', '--deny', 'warnings']);
    }
    run('eslint', ['--max-warnings', '0', '.']);
    for (const project of ['www', 'js/platform/node']) run('tsc', ['--project', project]);
  },
  /** With arguments, runs only the JavaScript test files whose paths contain one of them. */
  async test() {
    await build();
    ensureBrowsers('chromium', 'chromedriver', 'firefox');
    if (args.length === 0) rustTests();
    nodeTests('tests/quick');
  },
  async 'test:long'() {
    await build();
    ensureBrowsers('chromium', 'firefox');
    nodeTests('tests/long');
  },
  async bench() {
    await build();
    ensureBrowsers('chromium');
    ensurePackages(path.join(ROOT, 'bench'));
    run('node', [path.join(ROOT, 'bench/run.mjs'), ...args.length > 0 ? args : ['pairs']], { cwd: process.env.INIT_CWD, stdout: 1 });
  },
  async conformance() {
    await build();
    ensureBrowsers('chromium');
    run('node', [path.join(ROOT, 'tests/conformance/run.mjs'), ...args], { cwd: process.env.INIT_CWD, stdout: 1 });
  },
};

await TASKS[task]();
