import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../../scripts/shell.mjs';

test('the published types infer each field, and catch mistakes', () => {
  const { status, stdout } = spawnSync(path.join(ROOT, 'node_modules/.bin/tsc'), ['--project', 'tests/types'], { cwd: ROOT, encoding: 'utf8' });
  assert.equal(status, 0, stdout);
});
