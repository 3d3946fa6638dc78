import fs from 'node:fs';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { ROOT } from '../../scripts/shell.mjs';
import { checkReadme, install, newFolder } from '../support/installed.mjs';

test("installing the last commit from a git URL builds it, and it runs the README's example", async (t) => {
  const folder = newFolder();
  t.after(() => fs.rmSync(folder, { recursive: true }));
  install(folder, `git+${pathToFileURL(ROOT)}`);
  await checkReadme(folder);
});
