// Bundles the peers as ES modules for the page (served at /vendor/). `node vendor.mjs` prints their sizes.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { createHash } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { buildSync } from 'esbuild';

const here = path.dirname(fileURLToPath(import.meta.url));
const TFJS = `export * from '@tensorflow/tfjs-core'; export * as data from '@tensorflow/tfjs-data';
  import '@tensorflow/tfjs-backend-cpu';`;
const BUNDLES = {
  'tfjs-data': TFJS,
  tfjs: `${TFJS} export { setWasmPaths } from '@tensorflow/tfjs-backend-wasm';
    import '@tensorflow/tfjs-core/dist/public/chained_ops/register_all_chained_ops';`,
  papaparse: `export { default } from 'papaparse';`,
  udsv: `export * from 'udsv';`,
  ringbuf: `export { RingBuffer } from 'ringbuf.js';`,
  tokenizers: `export { Tokenizer } from '@huggingface/tokenizers';`,
  hyparquet: `export { asyncBufferFromUrl, parquetMetadataAsync, parquetRead } from 'hyparquet';`,
  'parquet-wasm': `export { default, ParquetFile, readParquet } from 'parquet-wasm/esm';`,
  arrow: `export { tableFromIPC } from 'apache-arrow';`,
};
const ASSETS = [
  '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-simd.wasm',
  'parquet-wasm/esm/parquet_wasm_bg.wasm',
];

/** Builds the bundles once per package.json and returns their folder. */
export function buildVendor() {
  const key = createHash('sha1').update(fs.readFileSync(path.join(here, 'package.json')) + JSON.stringify([BUNDLES, ASSETS]));
  const dir = path.join(os.tmpdir(), `peer-vendor-${key.digest('hex').slice(0, 8)}`);
  if (fs.existsSync(path.join(dir, '.done'))) return dir;
  for (const [name, contents] of Object.entries(BUNDLES)) {
    buildSync({
      stdin: { contents, resolveDir: here }, outfile: path.join(dir, `${name}.js`),
      bundle: true, minify: true, format: 'esm', logLevel: 'error',
    });
  }
  for (const asset of ASSETS) fs.copyFileSync(path.join(here, 'node_modules', asset), path.join(dir, path.basename(asset)));
  fs.writeFileSync(path.join(dir, '.done'), '');
  return dir;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const dir = buildVendor(), kB = (bytes) => Math.round(bytes.length / 100) / 10;
  console.table(fs.readdirSync(dir).filter((file) => file !== '.done').map((file) => {
    const bytes = fs.readFileSync(path.join(dir, file));
    return { file, minKB: kB(bytes), gzipKB: kB(gzipSync(bytes, { level: 9 })) };
  }));
}
