// Reads URLs and blobs below the public API. It works in a page, and in Node once `globalThis.testOrigin` is set.
import { assert } from '../../node_modules/chai/index.js';

export const origin = globalThis.testOrigin ?? location.origin;
const textAt = async (path) => (await fetch(origin + path)).text();
export const cdn = await textAt('/cdn');

const io = await import(globalThis.testOrigin ? `data:text/javascript,${encodeURIComponent(await textAt('/io.js'))}` : '/io.js');
io.instantiate(await WebAssembly.compile(await (await fetch(`${origin}/js/core/generated/millrace_bg.wasm`)).arrayBuffer()));

export { assert };
export const { isSameData, openLocation } = io;
export const stampOf = (location) => io.stampOf(location, new AbortController().signal);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Seeded bytes that compress to about half. */
export function noise(length, seed = 1) {
  const bytes = new Uint8Array(length);
  for (let i = 0; i < length; i++) bytes[i] = 97 + ((seed = Math.imul(seed, 1664525) + 1013904223) >>> 28);
  return bytes;
}

/** A file on the test server. `at` gives a new location for it, with the options of uploads.mjs in `query`. */
export async function upload(content) {
  const path = `/files/${Math.random().toString(36).slice(2)}`, replace = (body) => fetch(origin + path, { method: 'PUT', body });
  await replace(content);
  const bases = { same: origin + path, cross: cdn + path, hub: origin + path.replace('files', 'hub') };
  return {
    replace,
    at: (where, query = '', init = {}) => ({ url: `${bases[where]}?${query}`, init }),
    traffic: async () => JSON.parse(await textAt(`${path}?stats`)),
  };
}

/** An extent's bytes, and what its source knew after the first read. `between` runs then. */
export async function read(location, extent = { start: 0 }, between = undefined) {
  const source = openLocation(location, extent), blocks = [];
  try {
    let block = (await source.read())?.slice();
    const about = { ...source.about() };
    await between?.();
    for (; block; block = (await source.read())?.slice()) blocks.push(block);
    const bytes = new Uint8Array(blocks.reduce((sum, { length }) => sum + length, 0));
    blocks.reduce((at, one) => (bytes.set(one, at), at + one.length), 0);
    return { ...about, bytes };
  } finally {
    source.close();
  }
}

export function assertBytes(found, expected, what) {
  assert.equal(found.length, expected.length, what);
  for (let i = 0; i < found.length; i++) if (found[i] !== expected[i]) assert.fail(`${what}: byte ${i} differs`);
}

export async function refused(reading, code, message, what = '') {
  const error = await reading.then(({ bytes }) => assert.fail(`${what}: it should fail, and gave ${bytes?.length} bytes`), (thrown) => thrown);
  assert.equal(error.code, code, `${what}: ${error.message}`);
  assert.match(error.message, message, what);
  return error;
}

/** Runs `check` on every pairing at once, and names each one that fails. */
export async function forEach(places, queries, check) {
  const pairs = places.flatMap((where) => queries.map((query) => [where, query]));
  const failures = await Promise.all(pairs.map(([where, query]) => check(where, query).then(() => [], (error) => [`${where} ${query}: ${error.message}`])));
  assert.isEmpty(failures.flat(), `\n${failures.flat().join('\n')}\n`);
}
