import type { DenseTensor } from 'millrace';
import { pairs } from './job.js';
import sample from './sample.js';

const SHOWN_ROWS = 8;

const byId = <T extends HTMLElement>(id: string): T => document.getElementById(id) as T;
const show = (id: string, text: string): void => { byId(id).textContent = text; };
const count = (value: number): string => Math.round(value).toLocaleString('en');

function showGrid(id: string, { data, shape: [rows = 0, width = 0] }: DenseTensor<'int32'>, lengths: Int32Array): void {
  const table = byId<HTMLTableElement>(id);
  table.replaceChildren();
  table.createCaption().textContent = `${id}: int32 [${rows}, ${width}], first ${Math.min(rows, SHOWN_ROWS)} rows`;
  lengths.subarray(0, SHOWN_ROWS).forEach((length, row) => {
    const line = table.insertRow();
    data.subarray(row * width, (row + 1) * width).forEach((token, at) => {
      Object.assign(line.insertCell(), { textContent: token, className: at >= length ? 'pad' : token === 0 ? 'unknown' : '' });
    });
  });
}

let running: AbortController | undefined;

async function run(): Promise<void> {
  running?.abort();
  const { signal } = running = new AbortController(), start = performance.now();
  const chosen = (name: keyof typeof sample): File | string => byId<HTMLInputElement>(name).files?.[0] ?? sample[name];
  show('status', 'Running…');
  show('error', '');
  try {
    const batches = await pairs({ source: chosen('source'), target: chosen('target'), sourceVocab: chosen('sourceVocab'), targetVocab: chosen('targetVocab') });
    let rows = 0, tokens = 0;
    for await (const { src, srcLen, tgt, tgtLen } of batches.iterate({ signal })) {
      if (rows === 0) {
        show('first', `${count(performance.now() - start)} ms`);
        showGrid('src', src, srcLen.data);
        showGrid('tgt', tgt, tgtLen.data);
      }
      rows += srcLen.data.length;
      for (const lengths of [srcLen.data, tgtLen.data]) tokens += lengths.reduce((sum, length) => sum + length, 0);
    }
    const ms = performance.now() - start;
    show('pairs', count(rows));
    show('time', `${count(ms)} ms`);
    show('rate', `${(tokens / ms / 1000).toFixed(1)} million`);
    show('status', `Done, through ${crossOriginIsolated ? 'shared memory' : 'message ports'}.`);
  } catch (error) {
    if (signal.aborted) return;
    show('status', 'Stopped.');
    show('error', error instanceof Error ? error.message : String(error));
  }
}

show('code', JOB_SOURCE);
byId('files').addEventListener('submit', (event) => {
  event.preventDefault();
  void run();
});
void run();

/** The text of job.ts, from webpack.config.js. */
declare const JOB_SOURCE: string;
