import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import zlib from 'node:zlib';
import { arrow, parquet } from '../../dist/node/parquet.js';
import { ROOT } from '../../scripts/shell.mjs';

test('millrace/parquet is under 1.5 MB gzipped', () => {
  assert.ok(zlib.gzipSync(fs.readFileSync(path.join(ROOT, 'dist/parquet.js'))).length < 1_500_000);
});

test('Parquet and Arrow files are read from paths in Node', async () => {
  for (const [read, name] of [[parquet, 'rows.polars.parquet'], [arrow, 'rows.zstd.arrows']]) {
    const ids = [];
    for await (const { id } of read(path.join(ROOT, 'tests/fixtures/parquet', name), { columns: ['id'] }).batch(16)) ids.push(...id.data);
    assert.deepEqual(ids, [...Array(40).keys()], name);
  }
});
