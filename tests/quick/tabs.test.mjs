// What outlives a page, and what two pages share.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { withPage } from '../support/browser.mjs';

/** Takes up to `count` batches of a shuffled, augmented and cached job, from where `localStorage` says. */
async function train({ count, workers, saves }) {
  const { csv, random } = await import('/dist/index.js'), { plain } = await import('/tests/support/page.mjs');
  const dataset = csv('/files/rows.csv', { columns: { x: 'float32' } }).cache('rows').shuffle(500).map(({ x }) => ({ x, noise: random.normal() })).batch(1000);
  const iterator = dataset.iterate({ workers, resumeFrom: localStorage.getItem('state') }), batches = [];
  if (saves) localStorage.setItem('first', JSON.stringify(iterator.state()));
  for (let next; batches.length < count && !(next = await iterator.next()).done;) {
    batches.push(JSON.stringify(plain(next.value)));
    if (saves) localStorage.setItem('state', JSON.stringify(iterator.state()));
  }
  return { batches, read: iterator.stats().stages[0].records };
}

for (const browser of ['chromium', 'firefox']) {
  test(`${browser}: a run goes on after a reload, and two tabs share a cache`, () => withPage({ browser }, async (page, { browser: running, origin }) => {
    await fetch(`${origin}/files/rows.csv`, { method: 'PUT', body: `x,pad\n${Array.from({ length: 60_000 }, (_, i) => `${i},${'.'.repeat(30)}\n`).join('')}` });
    const before = await page.evaluate(train, { count: 25, workers: 1, saves: true });
    await page.reload();
    const after = await page.evaluate(train, { count: 99, workers: 2 });

    await page.evaluate(async () => {
      localStorage.setItem('state', localStorage.getItem('first'));
      await (await import('/dist/index.js')).clearCache();
    });
    const other = await running.newPage();
    await other.goto(`${origin}/page`);
    const both = () => Promise.all([page, other].map((tab) => tab.evaluate(train, { count: 99, workers: 1 })));
    const [racing, later] = [await both(), await both()];
    assert.equal(racing[0].batches.length, 60);
    for (const { batches } of [...racing, ...later]) assert.ok(batches.join() === [...before.batches, ...after.batches].join());
    assert.deepEqual(later.map(({ read }) => read), [0, 0]);
  }));
}

/** Users keep such files, so a fixture is never rewritten. A release that cannot open one needs a migration. */
const stored = (name) => fs.readFileSync(new URL(`../fixtures/stored/${name}`, import.meta.url), 'utf8');

for (const version of [1]) {
  test(`a state and a cache of format ${version} still open`, () => withPage({}, async (page) => {
    const fixture = JSON.parse(stored(`v${version}.json`));
    const found = await page.evaluate(async (saved) => (await import('/tests/fixtures/stored/job.mjs')).open(saved), fixture);
    assert.deepEqual(found, { rest: fixture.rest, read: 0, restWithoutCache: fixture.rest });
  }));
}
