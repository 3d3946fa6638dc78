// Installs whatever building and testing need and this machine lacks.
import fs from 'node:fs';
import path from 'node:path';
import { addToPath, CACHE, output, ROOT, run, which } from './shell.mjs';

export const TARGET = 'wasm32-unknown-unknown';
const RUST = '1.96.0', WASM_PACK = '0.14.0';

/** @param {string} folder A folder with a package.json and its lock file. */
export function ensurePackages(folder = ROOT) {
  const modified = (/** @type {string} */ file) => fs.statSync(path.join(folder, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (modified('node_modules/.package-lock.json') >= modified('package-lock.json')) return;
  run('npm', ['ci', '--ignore-scripts', '--include=dev', '--dry-run=false', '--global=false'], { cwd: folder });
}

function hasUsableRust() {
  const needed = Number(/rust-version = "1\.(\d+)/.exec(fs.readFileSync(path.join(ROOT, 'Cargo.toml'), 'utf8'))?.[1]);
  const found = Number(/^rustc 1\.(\d+)/.exec(output('rustc', ['--version']) ?? '')?.[1]);
  return found >= needed && fs.existsSync(output('rustc', ['--print', 'target-libdir', '--target', TARGET]) ?? '');
}

/** rustup comes last because it hangs where it cannot reach its server. */
function ensureRust() {
  if (hasUsableRust()) return;
  const prefix = path.join(CACHE, `rust-${RUST}`), conda = which('micromamba', 'mamba', 'conda');
  addToPath(path.join(prefix, 'bin'));
  if (hasUsableRust()) return;
  if (conda) {
    fs.rmSync(prefix, { recursive: true, force: true });
    const packages = [`rust=${RUST}`, `rust-std-${TARGET}=${RUST}`, `wasm-pack=${WASM_PACK}`];
    run(conda, ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', ...packages]);
  } else if (which('rustup')) {
    run('rustup', ['toolchain', 'install', RUST, '--no-self-update', '--target', TARGET]);
    process.env.RUSTUP_TOOLCHAIN = RUST;
  } else {
    throw new Error(`Building Millrace needs Rust with the ${TARGET} target. Install rustup or micromamba, and this script does the rest.`);
  }
}

/**
 * @param {string} program
 * @param {string} crate
 * @param {string} version
 */
function ensureCargoTool(program, crate, version) {
  const prefix = path.join(CACHE, `${program}-${version}`);
  addToPath(path.join(prefix, 'bin'));
  if (output(program, ['--version'])?.split(' ')[1] === version) return;
  run('cargo', ['install', crate, '--version', version, '--locked', '--debug', '--root', prefix]);
}

export function ensureBuildTools() {
  ensurePackages();
  addToPath(path.join(ROOT, 'node_modules', '.bin'));
  ensureRust();
  const lock = fs.readFileSync(path.join(ROOT, 'Cargo.lock'), 'utf8');
  ensureCargoTool('wasm-bindgen', 'wasm-bindgen-cli', /name = "wasm-bindgen"\r?\nversion = "(.*)"/.exec(lock)?.[1] ?? '');
}

export const ensureWasmPack = () => ensureCargoTool('wasm-pack', 'wasm-pack', WASM_PACK);

/** Each browser's names on PATH, and its Debian package. */
export const BROWSERS = {
  chromium: { names: ['chromium', 'chromium-browser', 'google-chrome'], debian: 'chromium' },
  chromedriver: { names: ['chromedriver'], debian: 'chromium-driver' },
  firefox: { names: ['firefox-esr', 'firefox'], debian: 'firefox-esr' },
};

/** @param {...keyof BROWSERS} wanted */
export function ensureBrowsers(...wanted) {
  const missing = wanted.filter((browser) => !which(...BROWSERS[browser].names));
  if (missing.length === 0) return;
  if (!which('apt-get')) throw new Error(`Install ${missing.join(' and ')}, and put them on PATH.`);
  const apt = [...process.getuid?.() === 0 ? [] : ['sudo'], 'env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', '-qq'];
  run(apt[0], [...apt.slice(1), 'update']);
  run(apt[0], [...apt.slice(1), 'install', '--yes', '--no-install-recommends', ...missing.map((browser) => BROWSERS[browser].debian)]);
}
