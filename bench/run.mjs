// Times one workload's contenders, interleaved, and prints JSON. See README.md.
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { launchChromium, settle, startServer, withPage } from './browser.mjs';
import { DEFAULT_DIR, ensureData, WORKLOADS } from './data.mjs';
import { startNative } from './lib/native.mjs';
import { buildVendor } from './vendor.mjs';

const { values: flags, positionals: [name] } = parseArgs({
  allowPositionals: true,
  options: {
    extra: { type: 'string' },
    only: { type: 'string' },
    rounds: { type: 'string', default: '3' },
    data: { type: 'string', default: DEFAULT_DIR },
    mount: { type: 'string', multiple: true, default: [] },
    'not-isolated': { type: 'boolean', default: false },
  },
});
const rounds = Number(flags.rounds);
if (!WORKLOADS.includes(name) || !(rounds >= 1)) {
  console.error(`usage: node run.mjs ${WORKLOADS.join('|')}
  [--extra contender.mjs] [--only a,b] [--rounds 3] [--data DIR] [--mount /prefix/=DIR] [--not-isolated]`);
  process.exit(2);
}

const workload = await import(`./workloads/${name}.mjs`);
const dataDir = ensureData(name, flags.data);
const here = path.dirname(fileURLToPath(import.meta.url));
const mounts = { '/peers/': here, '/millrace/': path.join(here, '../dist'), '/vendor/': buildVendor(), '/data/': dataDir };
for (const mount of flags.mount) mounts[mount.slice(0, mount.indexOf('='))] = mount.slice(mount.indexOf('=') + 1);
if (flags.extra) mounts['/extra/'] = path.dirname(flags.extra);
const common = { workload: name, extra: flags.extra && `/extra/${path.basename(flags.extra)}` };

const isolated = !flags['not-isolated'];
const server = await startServer({ mounts, isolated });
const browser = await launchChromium();
const call = (page, fn, options) => page.evaluate(
  async ([fn, options]) => (await import('/peers/lib/measure.mjs'))[fn](options), [fn, { ...common, ...options }]);
let native;

async function measure({ name, pipeline, dir, part, manifest }, verify) {
  if (pipeline) {
    native ??= startNative(process.env.PEER_PYTHON);
    await settle(browser);
    return native.measure(workload, { pipeline, dir, verify });
  }
  return withPage(browser, server.origin, async (page) => {
    const setupMs = await call(page, 'prepare', { name, base: `/data/${part}/`, manifest });
    if (!verify) await settle(browser);
    const busyBefore = await page.mainThreadMs();
    const result = await call(page, 'measure', { verify });
    return { ...result, setupMs, mainBusyShare: Math.min(1, (await page.mainThreadMs() - busyBefore) / result.ms) };
  });
}

async function chooseContenders() {
  const natives = Object.entries(process.env.PEER_PYTHON ? workload.native ?? {} : {}).map(([name, c]) => ({ name, ...c }));
  const all = [...await withPage(browser, server.origin, (page) => call(page, 'list')), ...natives].map((contender) => {
    const part = contender.tenth ? 'tenth' : 'full', dir = path.join(dataDir, part);
    return { ...contender, part, dir, manifest: JSON.parse(fs.readFileSync(path.join(dir, 'manifest.json'))), runs: [] };
  }).filter((c) => c.name !== 'fetch-only' || c.manifest.files.length);
  return flags.only?.split(',').map((wanted) => {
    const found = all.find((c) => c.name === wanted);
    if (!found) throw new Error(`no contender ${wanted} among ${all.map((c) => c.name)} (native ones need PEER_PYTHON)`);
    return found;
  }) ?? all;
}

/** Round 0 is untimed and checks every value; the timed rounds check the record count. */
async function runRound(contender, round) {
  const { manifest } = contender, verify = round === 0 && contender.name !== 'fetch-only';
  const result = await measure(contender, verify);
  if (result.records !== manifest.records) throw new Error(`${result.records} records, expected ${manifest.records}`);
  if (round > 0) contender.runs.push(result);
  if (!verify) return;
  contender.checksum = result.checksum;
  if (Math.abs(result.checksum - manifest.checksum) > manifest.checksum * (workload.tolerance ?? 0)) {
    throw new Error(`checksum ${result.checksum}, expected ${manifest.checksum}`);
  }
  if (result.firstChecksum === manifest.unshuffledFirstChecksum) throw new Error('the first batch is not shuffled');
}

function summarise({ part, manifest, runs, checksum, error }) {
  if (error) return { error };
  const tidy = (x) => (Number.isFinite(x) ? Number(x.toPrecision(3)) : null);
  const sorted = (key) => runs.map((run) => run[key]).sort((a, b) => a - b);
  const median = (key) => (sorted(key)[(runs.length - 1) >> 1] + sorted(key)[runs.length >> 1]) / 2;
  const medians = ['firstBatchMs', 'longestTaskMs', 'longestStallMs', 'mainBusyShare', 'setupMs'];
  return {
    input: part,
    inputMB: tidy(manifest.bytes / 1e6),
    mbPerS: tidy(manifest.bytes / 1e3 / median('ms')),
    recordsPerS: tidy((manifest.records * 1e3) / median('ms')),
    ...Object.fromEntries(medians.map((key) => [key, tidy(median(key))])),
    roundsMs: runs.map((run) => tidy(run.ms)),
    checksum,
  };
}

try {
  const contenders = await chooseContenders();
  for (let round = 0; round <= rounds; round++) {
    for (let i = 0; i < contenders.length; i++) {
      const contender = contenders[(i + round) % contenders.length];
      if (!contender.error) await runRound(contender, round).catch((error) => { contender.error = error.message; });
    }
  }
  const ok = contenders.every((c) => !c.error);
  const results = Object.fromEntries(contenders.map((c) => [c.name, summarise(c)]));
  console.log(JSON.stringify({ workload: name, chromium: browser.version(), isolated, rounds, ok, results }, null, 2));
  process.exitCode = ok ? 0 : 1;
} finally {
  native?.close();
  await browser.close();
  server.close();
}
