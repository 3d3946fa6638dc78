// Plays TensorFlow's recorded vectors through the built package in Chromium: `npm run conformance -- DIR [OP...]`.
import fs from 'node:fs';
import path from 'node:path';
import { withPage } from '../support/browser.mjs';

const [folder = new URL('vectors', import.meta.url).pathname, ...chosen] = process.argv.slice(2);
const ops = chosen.length > 0 ? chosen : fs.readdirSync(folder).filter((file) => file.endsWith('.jsonl')).map((file) => path.parse(file).name);
if (ops.length === 0) throw new Error(`there are no vectors in ${folder}`);

await withPage({}, async (page) => {
  for (const op of ops) {
    const lines = fs.readFileSync(path.join(folder, `${op}.jsonl`), 'utf8').split('\n').filter(Boolean);
    const verdicts = await page.evaluate(async (op, lines) => (await import('/tests/conformance/judge.mjs')).judgeAll(op, lines), op, lines);
    const failures = verdicts.filter((verdict) => verdict.failure), differing = verdicts.filter((verdict) => verdict.rule);
    for (const { name, failure } of failures.slice(0, 5)) console.error(`  ${op}, "${name}": ${failure}`);
    console.log(`${op}: ${verdicts.length - failures.length - differing.length} passed, ${failures.length} failed, ${differing.length} differ on purpose`);
    if (failures.length > 0 || verdicts.length === 0) process.exitCode = 1;
  }
});
