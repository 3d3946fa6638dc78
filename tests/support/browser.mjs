// Runs modules of tests in real browsers, and reports them through node:test.
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import puppeteer from 'puppeteer-core';
import { BROWSERS } from '../../scripts/setup.mjs';
import { ROOT, which } from '../../scripts/shell.mjs';
import { startServer } from './server.mjs';

/** A name for the loopback address that browsers do not count as a secure context. */
export const INSECURE_HOST = 'insecure.test';

export function launch(name) {
  const common = { executablePath: which(...BROWSERS[name].names), protocolTimeout: 1_800_000 };
  const extraPrefsFirefox = { 'network.dns.localDomains': INSECURE_HOST, 'dom.testing.testutils.enabled': true };
  if (name === 'firefox') return puppeteer.launch({ ...common, browser: 'firefox', extraPrefsFirefox });
  const args = ['--disable-quic', '--disable-component-update', '--js-flags=--expose-gc', `--host-resolver-rules=MAP ${INSECURE_HOST} 127.0.0.1`];
  return puppeteer.launch({ ...common, args: process.getuid?.() === 0 ? [...args, '--no-sandbox'] : args });
}

/** Calls `use` with a blank page of a new server, and then closes everything. */
export async function withPage({ browser: name = 'chromium', url = '/page', ...serverOptions }, use) {
  const [browser, server] = await Promise.all([launch(name), startServer(serverOptions)]);
  try {
    const page = await browser.newPage();
    await page.goto(server.origin + url);
    return await use(page, { browser, origin: server.origin });
  } finally {
    await Promise.all([browser.close(), server.close()]);
  }
}

async function runCase([module, name, context]) {
  const strays = [], note = (event) => strays.push(event.reason ?? event.error ?? event.message);
  addEventListener('unhandledrejection', note);
  addEventListener('error', note);
  try {
    const report = await (await import(module)).default[name](context);
    if (strays.length > 0) throw strays[0];
    return { report };
  } catch (error) {
    return { failure: `${error}\n${error?.stack}` };
  } finally {
    removeEventListener('unhandledrejection', note);
    removeEventListener('error', note);
  }
}

/**
 * Runs every module in `folder`, in both browsers, on isolated and plain pages. A module's default export maps names
 * to tests; a string that a test returns is printed. If it exports `reload`, each test gets a fresh page.
 * `PAGE_TESTS` in the environment, a regular expression, picks tests by "browser page module name".
 */
export function pageTests(folder, { timeout = 60_000, context = {} } = {}) {
  const wanted = new RegExp(process.env.PAGE_TESTS ?? '');
  const all = fs.readdirSync(path.join(ROOT, folder)).filter((file) => file.endsWith('.mjs'));
  // Browsers and modules that a pattern passes over in favour of others are not even loaded.
  const among = (words) => (words.some((word) => wanted.source.includes(word)) ? words.filter((word) => wanted.source.includes(word)) : words);
  const modules = among(all.map((file) => path.parse(file).name)).map((name) => `${name}.mjs`);
  describe(folder, () => {
    for (const place of among(['chromium', 'firefox']).flatMap((browser) => among(['isolated', 'plain']).map((page) => `${browser} ${page}`))) {
      const [browser, isolated] = [place.split(' ')[0], place.endsWith('isolated')];
      test(place, (parent) => withPage({ browser, isolated }, async (page) => {
        const closed = await startServer();
        await closed.close();
        for (const file of modules) {
          const module = `/${folder}/${file}`;
          let { names, reload } = await page.evaluate(async (url) => {
            const { default: tests, reload } = await import(url);
            return { names: Object.keys(tests), reload };
          }, module);
          names = names.filter((name) => wanted.test(`${place} ${file} ${name}`));
          for (const name of names) {
            if (reload) await page.reload();
            await parent.test(`${path.parse(file).name}: ${name}`, { timeout }, async (child) => {
              const { failure, report } = await page.evaluate(runCase, [module, name, { browser, isolated, closedOrigin: closed.origin, ...context }]);
              if (failure) throw new Error(failure);
              if (typeof report === 'string') child.diagnostic(report);
            });
          }
          if (names.length > 0) await page.reload();
        }
      }));
    }
  });
}
