// Compiled with a worker's types and no DOM, never run.
import { FIFOQueue, textLines } from 'millrace';

const folder = await navigator.storage.getDirectory();
textLines(await folder.getFileHandle('a.txt')).readFile('line', { base: folder }).mapJs({ worker: () => new Worker('a.js'), name: 'clean' });

const handle = new FIFOQueue({ capacity: 1, fields: { x: 'int8' } }).share();
postMessage(handle, handle.transfer);
