import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { withPage } from '../support/browser.mjs';

const MINUTES = Number(process.env.SOAK_MINUTES ?? 20);

describe('soak', { concurrency: true }, () => {
  for (const [browser, isolated, seed] of [['chromium', true, 2], ['firefox', true, 3]]) {
    test(`${browser}: ${MINUTES} minutes of random stops and faults give no hang, no wrong batch and flat memory`, async (context) => {
      const options = { seed, ms: MINUTES * 60_000, restMs: 1000 };
      const result = await withPage({ browser, isolated }, (page) => page.evaluate(async (given) => (await import('/tests/support/soak.mjs')).soak(given), options));
      context.diagnostic(JSON.stringify(result));
      const peak = (readings) => Math.max(...readings.filter(Boolean));
      assert.ok(result.whole > 0 && peak(result.memory.slice(5)) < 1.5 * peak(result.memory.slice(0, 5)));
    });
  }
});
