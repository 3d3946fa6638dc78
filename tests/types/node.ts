// Compiled with Node's types and no DOM, never run.
import { Worker } from 'node:worker_threads';
import { FIFOQueue, textLines } from 'millrace';

const worker = (): Worker => new Worker('./worker.js');
const lines = textLines(['data/*.txt', new URL('a.txt', import.meta.url), Buffer.from('a')], { fetch: { headers: { a: 'b' } } });

await using iterator = lines.mapJs({ worker, name: 'clean' }).readFile('line', { base: 'photos' }).iterate({ signal: AbortSignal.timeout(1) });
for await (const { line } of iterator) void (line.data satisfies Uint8Array[]);

const handle = new FIFOQueue({ capacity: 1, fields: { x: 'int8' } }).share();
worker().postMessage(handle, handle.transfer);

// @ts-expect-error A type that Node lacks must not turn the sources into `any`.
textLines(1);
// @ts-expect-error Nor the bases.
lines.readFile('line', { base: 1 });
