/** The panel that reads a visitor's own file. */

import type { Dataset, DenseTensor } from 'millrace';
import { byId, counted, duration, messageOf, say, size } from '../dom.js';
import type { Format } from '../jobs/open-file.js';
import source from '../jobs/open-file.ts?source';
import { showCode } from '../views/code.js';
import { batchTable, rowsOf, tokenGrid, typeOf } from '../views/tensors.js';

const BATCH_ROWS = 8, COUNTING_ROWS = 256;

const ENDINGS: [RegExp, Format][] = [
  [/\.[ct]sv$/, 'csv'], [/\.(jsonl?|ndjson)$/, 'jsonl'], [/\.(libsvm|svm|svmlight)$/, 'libsvm'], [/\.npy$/, 'npy'], [/\.npz$/, 'npz'],
  [/(\.idx|ubyte)$/, 'idx'], [/\.tfrecords?(-\d+-of-\d+)?$/, 'tfrecord'],
];

/** Files that people will try, and that the core does not read. */
const ADVICE: [RegExp, string][] = [
  [/\.(png|jpe?g|gif|webp|bmp|avif|heic|tiff?)$/, 'this is an image. Millrace decodes images with its millrace/image add-on, which this page does not load.'],
  [/\.parquet$/, 'Parquet needs the millrace/parquet add-on, which this page does not load.'],
  [/\.(xlsx?|ods|numbers)$/, 'this is a spreadsheet. Save it as CSV, and drop that.'],
  [/\.(pdf|docx?|odt|pptx?)$/, 'this is a document. Save it as plain text, and drop that.'],
  [/\.(zip|tar|tgz|7z|rar|bz2|xz)$/, 'this is an archive. Unpack it, and drop one of its files.'],
];

const BROKEN_SAMPLE = 'mill,river,wheels\nAbbey Mill,Avon,2\nOld Forge,Wye,1\n"Kings Mill,Trent,3\nTown Mill,Lym,1\n';

function formatOf({ name }: File): Format {
  const chosen = byId<HTMLSelectElement>('format').value, bare = name.toLowerCase().replace(/\.(gz|zst)$/, '');
  if (chosen) return chosen as Format;
  const advice = ADVICE.find(([ending]) => ending.test(bare));
  if (advice) throw new Error(`${name}: ${advice[1]}`);
  return ENDINGS.find(([ending]) => ending.test(bare))?.[1] ?? 'text';
}

let current: File | undefined, reading = new AbortController();

function fail(error: unknown, file?: File): void {
  const message = messageOf(error), hint = /UTF-8/.test(message) ? ' If it is text, choose its encoding above.'
    : file?.name.endsWith('.json') ? ' Millrace reads JSON Lines, which has one object on each line.' : '';
  say('file-status', '');
  say('file-error', hint ? message.replace(/\.?$/, `.${hint}`) : message);
}

/** Shows the first batch, and then reads the whole file to count its rows and to find any fault in it. */
async function read(file: File): Promise<void> {
  reading.abort();
  const { signal } = reading = new AbortController(), next = byId<HTMLButtonElement>('next');
  current = file;
  byId('file-result').hidden = true;
  say('file-error', '');
  say('file-status', `Reading ${file.name}…`);
  try {
    if (file.size === 0) throw new Error(`${file.name} is empty.`);
    const format = formatOf(file), { open } = await import('../jobs/open-file.js');
    const { rows, vocab } = await open(file, format, byId<HTMLSelectElement>('encoding').value);
    const batches: Dataset = vocab ? rows.paddedBatch(BATCH_ROWS) : rows.raggedBatch(BATCH_ROWS);
    let iterator = batches.iterate({ signal });
    const showNext = async (): Promise<void> => {
      const { value: batch } = await iterator.next().then((result) => (result.done ? (iterator = batches.iterate({ signal })).next() : result));
      if (!batch || signal.aborted) return;
      const ids = batch.ids as DenseTensor<'int32'>;
      byId('file-batch').replaceChildren(vocab ? tokenGrid(ids, vocab, BATCH_ROWS) : batchTable(batch));
      say('file-batch-name', `Batch ${iterator.stats().elements}${vocab ? ` · ids: ${typeOf(ids)}` : ''}`);
      byId('file-result').hidden = false;
    };
    next.onclick = () => showNext().catch((error: unknown) => signal.aborted || fail(error, file));
    await showNext();

    const startMs = performance.now();
    let total = 0;
    for await (const batch of rows.raggedBatch(COUNTING_ROWS).iterate({ signal, reuseBuffers: true })) total += Math.max(...Object.values(batch).map(rowsOf));
    say('file-status', `${file.name}, ${size(file.size)}: ${counted(total, 'row')}, read in ${duration(performance.now() - startMs)}.`);
  } catch (error) {
    if (!signal.aborted) fail(error, file);
  }
}

async function readSample(name: string): Promise<void> {
  const response = await fetch(`data/${name}`);
  if (!response.ok) throw new Error(`${name} could not be fetched: HTTP ${response.status}.`);
  await readAfresh(new File([await response.blob()], name));
}

/** Choices made for the last file do not carry over to a sample. */
function readAfresh(file: File): Promise<void> {
  for (const id of ['format', 'encoding']) byId<HTMLSelectElement>(id).selectedIndex = 0;
  return read(file);
}

export function setUpFile(): void {
  const input = byId<HTMLInputElement>('chooser'), zone = byId('zone');
  input.onchange = () => {
    const file = input.files?.[0];
    // So that choosing the same file again, once mended, is a change.
    input.value = '';
    if (file) void read(file);
  };
  for (const id of ['format', 'encoding']) byId(id).onchange = () => current && read(current);
  byId('sample-json').onclick = () => readSample('speeches.jsonl.gz').catch(fail);
  byId('sample-idx').onclick = () => readSample('images.idx.gz').catch(fail);
  byId('sample-broken').onclick = () => readAfresh(new File([BROKEN_SAMPLE], 'mills.csv'));

  // The whole page takes a drop, since the browser would otherwise leave it to open the file.
  addEventListener('dragover', (event) => {
    if (!event.dataTransfer?.types.includes('Files')) return;
    event.preventDefault();
    zone.classList.add('over');
  });
  addEventListener('dragleave', () => zone.classList.remove('over'));
  addEventListener('drop', (event) => {
    const file = event.dataTransfer?.files[0];
    zone.classList.remove('over');
    if (!file) return;
    event.preventDefault();
    byId('file').scrollIntoView();
    if (event.dataTransfer.items[0]?.webkitGetAsEntry()?.isDirectory) fail(`${file.name} is a folder. Drop one of its files.`);
    else void read(file);
  });
  showCode('file-code', { 'open-file.ts': source });
}
