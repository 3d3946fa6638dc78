import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../../scripts/shell.mjs';

const VECTORS = path.join(ROOT, 'tests/conformance/vectors');
const play = (...args) => spawnSync('node', [path.join(ROOT, 'tests/conformance/run.mjs'), ...args], { encoding: 'utf8' });

test("every op gives TensorFlow's results, or differs by a rule", (context) => {
  const { status, stdout, stderr } = play(VECTORS);
  context.diagnostic(stdout);
  assert.equal(status, 0, stderr);
});

test('a wrong result, one past its tolerance and an unknown op all fail', () => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'millrace-'));
  const good = fs.readFileSync(path.join(VECTORS, 'batch.jsonl'), 'utf8').split('\n').map((line) => JSON.parse(line || '{}')).find((vector) => vector.expect?.length > 1);
  fs.writeFileSync(path.join(folder, 'batch.jsonl'), [good, { ...good, expect: good.expect.toReversed() }].map((vector) => JSON.stringify(vector)).join('\n'));
  const close = JSON.parse(fs.readFileSync(path.join(VECTORS, 'resize.jsonl'), 'utf8').split('\n')[0]);
  const shifted = (by) => JSON.stringify({ ...close, expect: { ...close.expect, values: close.expect.values.with(0, String(Number(close.expect.values[0]) + by)) } });
  fs.writeFileSync(path.join(folder, 'resize.jsonl'), [0.0005, 0.002].map(shifted).join('\n'));
  fs.writeFileSync(path.join(folder, 'juggle.jsonl'), JSON.stringify(good));
  const { status, stdout } = play(folder);
  fs.rmSync(folder, { recursive: true });
  assert.equal(stdout, 'batch: 1 passed, 1 failed, 0 differ on purpose\njuggle: 0 passed, 1 failed, 0 differ on purpose\nresize: 1 passed, 1 failed, 0 differ on purpose\n');
  assert.equal(status, 1);
});
