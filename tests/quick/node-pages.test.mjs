// Runs page tests in Node too. `PAGE_TESTS` picks them by "node module name".
import fs from 'node:fs';
import { after, test } from 'node:test';
import { platform } from '../../dist/index.js';
import { newFolder } from '../support/installed.mjs';
import '../support/node-page.mjs';
import { startServer } from '../support/server.mjs';

/** Each module, and those of its tests that need a document, a browser's storage or a browser's workers. */
const MODULES = {
  'array-files': undefined,
  cache: /a named cache|half-written|storage/,
  csv: undefined,
  expressions: undefined,
  'main-job': /1, 2 and 4 workers|on one worker/,
  order: undefined,
  queues: /another document/,
  readers: undefined,
  'read-file': /picked folder/,
  resume: /not a whole state/,
  runners: undefined,
  shards: undefined,
  sources: /every kind of source/,
  stages: undefined,
  watching: undefined,
};

const [server, closed] = await Promise.all([startServer(), startServer()]);
await closed.close();
process.env.MILLRACE_CACHE_DIR = newFolder();
after(() => {
  fs.rmSync(process.env.MILLRACE_CACHE_DIR, { recursive: true });
  return server.close();
});

// On a page, `/files/a.txt` is a URL on the test server.
const { fetch } = globalThis, { files } = platform;
globalThis.crossOriginIsolated = true;
globalThis.location = new URL('/page', server.origin);
globalThis.fetch = (url, init) => fetch(typeof url === 'string' ? new URL(url, server.origin) : url, init);
platform.files = { ...files, find: (source) => (source.startsWith('/') ? undefined : files.find(source)), folder: () => undefined };

const wanted = new RegExp(process.env.PAGE_TESTS ?? '');
const pages = await Promise.all(Object.keys(MODULES).map((module) => import(`./page/${module}.mjs`)));
Object.entries(MODULES).forEach(([module, browserOnly], at) => {
  for (const [name, run] of Object.entries(pages[at].default)) {
    if (browserOnly?.test(name) || !wanted.test(`node ${module}.mjs ${name}`)) continue;
    test(`${module}: ${name}`, { timeout: 60_000 }, () => run({ browser: 'node', isolated: true, closedOrigin: closed.origin }));
  }
});
