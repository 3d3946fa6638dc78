// Runs the examples of the reference pages, which show no results. Each dataset that one names must give an element.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import esbuild from 'esbuild';
import { ROOT } from '../../scripts/shell.mjs';
import { withPage } from '../support/browser.mjs';

/** These need a second thread, as in the last test here, or a file picker or a tar file, which the page tests cover. */
const ELSEWHERE = /\/\/ The (page|worker|tab)|\{ worker,|showDirectoryPicker|webDataset|configure\(/;

const FILES = {
  ...Object.fromEntries(Array.from({ length: 16 }, (_, i) => [[`reviews-${String(i).padStart(2, '0')}.txt.gz`, 'a b'], [`part-${i}.txt`, 'a']]).flat()),
  'vocab.txt': 'a\nb',
  'train.txt': 'a b a b',
  'people.csv': 'age\n30\n40',
  'photos/index.csv': 'path,label\na.jpg,1',
  'photos/a.jpg': 'x',
  'titanic.csv': 'name,survived,age\nBo,1,NA',
  'chats.jsonl.gz': '{"id": 7, "user": {"name": "Bo"}, "turns": [{"text": "hi"}]}',
};

/** What the examples take for granted. */
const GIVEN = `
  const train = () => {}, use = () => {}, url = '/files/people.csv', columns = { age: 'int32' };
  const sentences = fromArrays({ ids: [[1, 2], [3, 4]] }), batches = sentences.batch(2), data = fromArrays({ label: [0, 1, 1, 1, 1, 1, 1, 1, 1] }).repeat(20);
  const queue = prefetchQueue(sentences);`;

async function runInPage({ files, blocks }) {
  const millrace = await import('/dist/index.js'), { serve } = await import('/tests/support/page.mjs'), failures = [];
  await Promise.all(Object.entries(files).map(([name, content]) => serve(content, name)));
  for (const code of blocks) {
    try {
      const named = await runInPage.constructor(...Object.keys(millrace), code)(...Object.values(millrace));
      for (const dataset of named.filter((value) => value instanceof millrace.Dataset)) if ((await dataset.take(1).toArray()).length === 0) throw new Error('a dataset is empty');
    } catch (error) {
      failures.push(`${error} in ${code}`);
    }
  }
  return failures;
}

const SCRIPT = '?type=text/javascript';

const blocksIn = (page) => Array.from(fs.readFileSync(path.join(ROOT, 'docs', page), 'utf8').matchAll(/```[jt]s\n([^]*?)```/g), ([, block]) => block);

for (const page of ['datasets.md', 'formats.md', 'queues.md']) {
  test(`the examples in docs/${page} run`, async () => {
    const blocks = blocksIn(page).filter((block) => !ELSEWHERE.test(block)).map((block) => {
      const code = block.replace(/^import .*|^.*\/\/ throws.*/gm, '').replaceAll("'/", "'/files/"), names = Array.from(code.matchAll(/^const (\w+)/gm), ([, name]) => name);
      return `${GIVEN} { ${esbuild.transformSync(code, { loader: 'ts' }).code} return [${names}]; }`;
    });
    assert.ok(blocks.length >= 3);
    assert.deepEqual(await withPage({}, (tab) => tab.evaluate(runInPage, { files: FILES, blocks })), []);
  });
}

test('the examples in docs/queues.md that take a second thread give what they say', async () => {
  const block = (part) => esbuild.transformSync(blocksIn('queues.md').find((code) => code.includes(part)), { loader: 'ts' }).code
    .replace('"millrace"', '"/dist/index.js"').replace('worker.js', `worker.js${SCRIPT}`);
  const points = "const queue = new FIFOQueue({ capacity: 4, fields: { xy: { dtype: 'float32', shape: [2] }, label: 'int32' } });";
  const files = {
    'attach.js': block('Queue.attach(data)'),
    'worker.js': block('serve({'),
    'page.js': `
      import { Feeder, FIFOQueue, fromArrays, QueueRunner } from '/dist/index.js';
      export const seen = [], labels = [], squares = [];
      const console = { log: (x) => seen.push(x) };
      { ${points} const worker = new Worker('/files/attach.js${SCRIPT}', { type: 'module' }); ${block('queue.share()')} labels.push(await queue.dequeue()); }
      { ${points} ${block('new Feeder')} labels.push(await queue.dequeue()); }
      ${block('new QueueRunner(queue, [{ worker')}
      ${block('numbers.mapJs').replace(/^numbers\.mapJs.*\)(?=;$)/gm, 'squares.push(await $&.batch(3).toArray())')}`,
  };
  const found = await withPage({}, (tab) => tab.evaluate(async (given, query) => {
    const { serve } = await import('/tests/support/page.mjs');
    await Promise.all(Object.entries(given).map(([name, content]) => serve(content, name)));
    const { seen, labels, squares } = await import(`/files/page.js${query}`);
    return { seen: seen.sort((a, b) => a - b), labels: labels.map(({ label }) => label.data[0]), squares: squares.map(([{ y }]) => [...y.data]) };
  }, files, SCRIPT));
  assert.deepEqual(found, { seen: [...Array(1000).keys()], labels: [0, 1], squares: Array(3).fill([1, 4, 9]) });
});
