// Times each feature beside the obvious JavaScript, and prints a table with the worst ratio first.
import { parseArgs } from 'node:util';
import { withPage } from '../tests/support/browser.mjs';

const { values: { where, mb, rounds }, positionals: [pattern = ''] } = parseArgs({
  allowPositionals: true,
  options: { where: { type: 'string', default: 'isolated' }, mb: { type: 'string', default: '100' }, rounds: { type: 'string', default: '3' } },
});
const PLACES = { isolated: {}, plain: { isolated: false }, firefox: { browser: 'firefox' } };

/** `call` runs an export of measure.mjs. */
async function survey(call) {
  const results = [];
  for (const name of (await call('names')).filter((one) => new RegExp(pattern).test(one))) {
    process.stderr.write(`${name}; `);
    results.push([name, await call('measure', name, mb * 1e6, Number(rounds)).catch((error) => ({ ratio: 0, error: error.message.split('\n')[0] }))]);
  }
  console.table(Object.fromEntries(results.sort(([, a], [, b]) => a.ratio - b.ratio)));
  process.exitCode = Number(results.some(([, { error }]) => error));
}

if (where === 'node') {
  await import('../dist/node/index.js');
  const exports = await import('./survey/measure.mjs');
  await survey(async (name, ...args) => exports[name](...args));
} else {
  await withPage(PLACES[where], (page) => survey(async (...call) => {
    await page.reload();
    return page.evaluate(async (name, ...args) => (await import('/bench/survey/measure.mjs'))[name](...args), ...call);
  }));
}
