// Builds dist/: the core as WebAssembly, the worker around it, and one ES module with both inlined.
import fs from 'node:fs';
import path from 'node:path';
import esbuild from 'esbuild';
import { TARGET } from './setup.mjs';
import { output, ROOT, run } from './shell.mjs';

const GENERATED = path.join(ROOT, 'js/core/generated'), DIST = path.join(ROOT, 'dist');

/** Keeps function names and skips the slow steps, for profiling and quick rebuilds. */
const isDebug = Boolean(process.env.MILLRACE_DEBUG);

function buildWasm() {
  // Panic messages name source files, and the package should not say where they lay on this machine.
  const { packages } = JSON.parse(output('cargo', ['metadata', '--locked', '--format-version=1', '--filter-platform', TARGET]) ?? '');
  const folders = new Set(packages.filter((crate) => crate.source).map((crate) => path.resolve(crate.manifest_path, '../..')));
  const flags = JSON.stringify([...folders].map((folder) => `--remap-path-prefix=${folder}=`));
  run('cargo', ['build', '--quiet', '--release', '--locked', '--target', TARGET, '--config', `target.${TARGET}.rustflags=${flags}`]);
  const built = path.resolve(ROOT, process.env.CARGO_TARGET_DIR ?? 'target', TARGET, 'release/millrace.wasm');
  run('wasm-bindgen', [built, '--target', 'web', '--omit-default-module-path', '--out-dir', GENERATED, ...isDebug ? [] : ['--remove-name-section', '--remove-producers-section']]);
  return fs.readFileSync(path.join(GENERATED, 'millrace_bg.wasm'));
}

/**
 * @param {Record<string, string>} texts What `import text from 'inline:NAME'` gives.
 * @returns {esbuild.Plugin}
 */
const inline = (texts) => ({
  name: 'inline',
  setup(build) {
    build.onResolve({ filter: /^inline:/ }, (args) => ({ path: args.path.slice('inline:'.length), namespace: 'inline' }));
    build.onLoad({ filter: /./, namespace: 'inline' }, (args) => ({ contents: texts[args.path], loader: 'text' }));
  },
});

export async function build() {
  const wasm = buildWasm();
  fs.rmSync(DIST, { recursive: true, force: true });
  const common = { absWorkingDir: ROOT, bundle: true, target: 'es2022', logLevel: /** @type {const} */ ('warning') };
  await esbuild.build({ ...common, entryPoints: ['js/worker/main.ts'], outfile: 'dist/worker.js', format: 'iife', minify: !isDebug });
  const worker = fs.readFileSync(path.join(DIST, 'worker.js'), 'utf8');
  await esbuild.build({ ...common, entryPoints: ['js/index.ts'], outfile: 'dist/index.js', format: 'esm', plugins: [inline({ worker, wasm: wasm.toString('base64') })] });
  if (isDebug) return;
  run('tsc', []);
  fs.cpSync(path.join(GENERATED, 'millrace.d.ts'), path.join(DIST, 'core/generated/millrace.d.ts'));
}
