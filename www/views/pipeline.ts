/** Draws what `iterator.stats()` reports. */

import type { Stats } from 'millrace';
import { bar, byId, count, duration, element, percent, say, size } from '../dom.js';

/** Stages that hold rows back, so that their fill means something even at zero. */
const BUFFERS = ['shuffle', 'prefetch'];

function stage(name: string, isLimit: boolean, ...lines: (string | HTMLElement)[]): HTMLElement {
  return element('li', isLimit ? 'limit' : '', element('b', '', name), ...lines.map((line) => (typeof line === 'string' ? element('span', '', line) : line)));
}

export function drawPipeline({ stages, limit, bottleneck, elapsedMs, waitedMs, workers }: Stats, consumer: string): void {
  const drawn = stages.map(({ name, records, bytes, busyMs, fill }) => stage(
    name, name === limit || (limit === 'network' && name === 'read'),
    name === 'read' ? size(bytes) : `${count(records)} out`,
    ...fill > 0 || BUFFERS.includes(name) ? [`${percent(fill)} full`, bar(fill)] : [duration(busyMs)],
  ));
  // The list is flat, but a `read` starts a new branch, which the stage before it does not feed.
  stages.forEach(({ name }, at) => name === 'read' && drawn[at - 1]?.classList.add('beside'));
  byId('stages').replaceChildren(...drawn, stage(consumer, limit === 'consumer', 'consumer', `waits ${percent(waitedMs / (elapsedMs || 1))}`));
  say('bottleneck', bottleneck);
  say('workers', count(workers));
  say('transport', `${workers === 1 ? 'worker' : 'workers'}, by ${crossOriginIsolated ? 'shared memory' : 'messages'}`);
}

export function clearPipeline(): void {
  byId('stages').replaceChildren(...['read', 'parse', 'map', 'shuffle', 'batch', 'prefetch', 'model'].map((name) => stage(name, false, '–')));
  say('bottleneck', 'Once it runs, Millrace names the slowest part here.');
  for (const id of ['workers', 'throughput', 'fps']) say(id, '–');
}
