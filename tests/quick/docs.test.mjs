// Runs the manual's examples. "```text NAME" is a file, and "// → VALUE" after a statement is what it must give.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../../scripts/shell.mjs';
import { withPage } from '../support/browser.mjs';

async function runInPage({ files, code }) {
  const millrace = await import('/dist/index.js'), { assert, nested, serve } = await import('/tests/support/page.mjs');
  for (const [name, content] of files) await serve(content, name);
  document.head.append(Object.assign(document.createElement('base'), { href: '/files/' }));
  const plain = (value) => {
    if (typeof value !== 'object') return value;
    if (value.kind) return nested(value);
    return 'length' in value ? [...value] : Object.fromEntries(Object.entries(value).map(([name, part]) => [name, plain(part)]));
  };
  let checks = 0;
  const check = (line, actual, expected) => {
    assert.deepEqual(plain(actual), expected, line);
    checks++;
  };
  await runInPage.constructor('check', ...Object.keys(millrace), code)(check, ...Object.values(millrace));
  return checks;
}

for (const page of ['guide.md', 'recipes.md', 'expressions.md', 'long-runs.md']) {
  test(`the examples in docs/${page} give what they show`, async () => {
    const text = fs.readFileSync(path.join(ROOT, 'docs', page), 'utf8');
    const files = Array.from(text.matchAll(/```text (\S+)\n([^]*?)```/g), (match) => match.slice(1));
    // A block that checks nothing sets up those after it.
    const code = Array.from(text.matchAll(/```js\n([^]*?)```/g), ([, block]) => (block.includes('→') ? `{\n${block}}` : block)).join('\n')
      .replace(/^(.*); \/\/ → (.*)$/gm, (_, actual, expected) => `check(${JSON.stringify(actual)}, ${actual}, ${expected});`);
    assert.equal(await withPage({}, (tab) => tab.evaluate(runInPage, { files, code })), text.split('// →').length - 1);
  });
}

test('docs/api.md names every export and every method of a dataset, and no link in the manual is broken', async () => {
  const read = (file) => fs.readFileSync(path.join(ROOT, file), 'utf8'), reference = read('docs/api.md');
  const entries = await Promise.all(['index', 'image', 'tokenizer', 'parquet'].map((name) => import(`../../dist/${name}.js`)));
  const methods = Array.from(read('dist/dataset/dataset.d.ts').matchAll(/^ {4}(\w+)[<(]/gm), ([, name]) => name);
  const names = [...entries.flatMap(Object.keys), ...methods].filter((name) => !['internals', 'platform', 'constructor'].includes(name));
  assert.deepEqual(names.filter((name) => !new RegExp(`\`${name}\\b`).test(reference)), []);

  const anchorsOf = (file) => Array.from(read(file).matchAll(/^#+ (.*)/gm), ([, title]) => title.toLowerCase().replace(/[^\w -]/g, '').replaceAll(' ', '-'));
  for (const page of ['README.md', ...fs.readdirSync(path.join(ROOT, 'docs')).filter((name) => name.endsWith('.md')).map((name) => `docs/${name}`)]) {
    for (const [link, target, anchor] of read(page).matchAll(/\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)/g)) {
      const file = target ? path.join(path.dirname(page), target) : page;
      assert.ok(fs.existsSync(path.join(ROOT, file)) && (!anchor || anchorsOf(file).includes(anchor)), `${page}: ${link}`);
    }
  }
});
