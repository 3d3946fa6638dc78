// Builds dist/: the core as WebAssembly, the worker around it, one ES module with both inlined, and one for each add-on.
// Those in dist/node/ add Node's platform, and hand on the rest from these.
import fs from 'node:fs';
import path from 'node:path';
import esbuild from 'esbuild';
import { TARGET } from './setup.mjs';
import { output, ROOT, run } from './shell.mjs';

const GENERATED = path.join(ROOT, 'js/core/generated'), DIST = path.join(ROOT, 'dist');

/** Keeps function names and skips the slow steps, for profiling and quick rebuilds. */
const isDebug = Boolean(process.env.MILLRACE_DEBUG);

/** The add-ons to build: all, unless `MILLRACE_ADDONS` lists some. */
export const ADD_ONS = fs.readdirSync(path.join(ROOT, 'addons')).filter((name) => name !== 'kit' && (process.env.MILLRACE_ADDONS ?? name).includes(name));

const TARGET_DIR = path.resolve(ROOT, process.env.CARGO_TARGET_DIR ?? 'target');

/**
 * For the add-ons. LLVM inlines a library's function of almost any size into its only caller. A browser then takes up to
 * 100 ms to optimise the result, cold paths and all, while the job runs. The bonus for an only caller cannot be set, so
 * these are LLVM's other costs and thresholds, each 20 times its default.
 */
const LESS_INLINING = ['inline-instr-cost=100', 'inline-call-penalty=500', 'inline-threshold=5000', 'inlinehint-threshold=6500'].map((flag) => `-Cllvm-args=-${flag}`);

/**
 * Gives the path of a crate's module.
 * @param {string} folder
 * @param {string} crate
 */
function compile(folder, crate) {
  const common = ['--locked', '--manifest-path', path.join(folder, 'Cargo.toml')];
  // Panic messages name source files, and the package should not say where they lay on this machine.
  const { packages } = JSON.parse(output('cargo', ['metadata', ...common, '--format-version=1', '--filter-platform', TARGET]) ?? '');
  const folders = new Set(packages.filter((one) => one.source).map((one) => path.resolve(one.manifest_path, '../..')));
  const remaps = [...folders, ...folder === '.' ? [] : [ROOT]].map((prefix) => `--remap-path-prefix=${prefix}=`);
  const flags = JSON.stringify([...remaps, ...folder === '.' ? [] : LESS_INLINING]);
  run('cargo', ['build', '--quiet', '--release', ...common, '--target', TARGET, '--target-dir', TARGET_DIR, '--config', `target.${TARGET}.rustflags=${flags}`]);
  return path.join(TARGET_DIR, TARGET, `release/${crate}.wasm`);
}

function buildWasm() {
  const built = compile('.', 'millrace');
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

/**
 * An add-on's entry imports the core's, and may reach the core's code no other way.
 * @param {string} name
 * @returns {esbuild.Plugin}
 */
const sharedCore = (name) => ({
  name: 'shared core',
  setup(build) {
    build.onResolve({ filter: /^\.\.\// }, (args) => (args.path === '../index.js'
      ? { path: './index.js', external: true }
      : { errors: [{ text: `js/${name} may import values only from ../index.js` }] }));
  },
});

/**
 * Node's entry has the core's error class and platform, never copies of them.
 * @type {esbuild.Plugin}
 */
const coreForNode = {
  name: 'core for Node',
  setup(build) {
    build.onResolve({ filter: /^\.\.\// }, (args) => (['../core.js', '../../errors.js'].includes(args.path)
      ? { path: '../index.js', external: true }
      : { errors: [{ text: 'js/platform/node may import values only from ../core.js, and MillraceError' }] }));
  },
};

const COMMON = { absWorkingDir: ROOT, bundle: true, target: 'es2022', logLevel: /** @type {const} */ ('warning') };

/** Names stay and lines are short, so that a stack trace can be read, and Node does not print a whole bundle above one. */
const MODULE = { ...COMMON, format: /** @type {const} */ ('esm'), ...!isDebug && { minifyWhitespace: true, minifySyntax: true, lineLimit: 500 } };

/**
 * Takes the line breaks out of an inlined module, where they would spoil its compression.
 * @param {string} file
 */
function unbreakHex(file) {
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(/(?<=[\da-f]{64})\\\n/g, ''));
}

async function buildForNode() {
  const { outputFiles: [{ text: worker }] } = await esbuild.build({
    ...COMMON, entryPoints: ['js/platform/node/worker.ts'], platform: 'node', format: 'iife', minify: !isDebug, write: false,
  });
  await esbuild.build({ ...MODULE, entryPoints: ['js/platform/node/entry.ts'], outfile: 'dist/node/index.js', platform: 'node', plugins: [inline({ worker }), coreForNode] });
  for (const name of ADD_ONS) fs.writeFileSync(path.join(DIST, `node/${name}.js`), `import './index.js';\nexport * from '../${name}.js';\n`);
}

export async function build() {
  const wasm = buildWasm();
  fs.rmSync(DIST, { recursive: true, force: true });
  await esbuild.build({ ...COMMON, entryPoints: ['js/worker/main.ts'], outfile: 'dist/worker.js', format: 'iife', minify: !isDebug });
  const worker = fs.readFileSync(path.join(DIST, 'worker.js'), 'utf8');
  await esbuild.build({ ...MODULE, entryPoints: ['js/platform/core.ts'], outfile: 'dist/index.js', plugins: [inline({ worker, wasm: wasm.toString('hex') })] });
  for (const name of ADD_ONS) {
    const addon = fs.readFileSync(compile(`addons/${name}`, `millrace_${name}`), 'hex');
    await esbuild.build({ ...MODULE, entryPoints: [`js/${name}/index.ts`], outfile: `dist/${name}.js`, plugins: [inline({ addon }), sharedCore(name)] });
  }
  for (const name of ['index', ...ADD_ONS]) unbreakHex(path.join(DIST, `${name}.js`));
  await buildForNode();
  if (isDebug) return;
  run('tsc', []);
  (await import('./declarations.mjs')).pruneDeclarations(DIST, ['index.d.ts', ...ADD_ONS.map((name) => `${name}/index.d.ts`)]);
}
