/** What a pass has done so far, and what holds it back. */

import type { Asset } from '../asset.js';
import type { LookupTable } from '../table.js';

/** What one stage has done in this pass. */
export interface StageStats {
  /** `read`, `feed` (arrays, iterables and queues), `parse`, or a method such as `map`. The last is `prefetch`. */
  name: string;
  /** What it has given out. A batch is one record. */
  records: number;
  bytes: number;
  /** Time spent computing, summed over the workers. */
  busyMs: number;
  /** Time for which the pipeline stood still until it delivered. */
  waitedMs: number;
  /** How full its buffer is, from 0 to 1. */
  fill: number;
}

/** How many of the words looked up in a table it lacked. */
export interface TableStats {
  table: LookupTable;
  words: number;
  unknown: number;
  /** `unknown` over `words`. */
  unknownShare: number;
}

/** The workers run ahead and report ten times a second, so their counts are final only at the end. */
export interface Stats {
  /** Elements taken in this epoch. */
  elements: number;
  /** The share of the pass that they make up, if that is known. */
  progress: number | undefined;
  /** Records that `onError: 'skip'` has left out. */
  skipped: number;
  workers: number;
  /** Since the first element: the time in all, and the part spent waiting for the workers. */
  elapsedMs: number;
  waitedMs: number;
  stages: StageStats[];
  tables: TableStats[];
  /** `consumer`, `network`, the name of a stage, or `nothing` before any work. */
  limit: string;
  /** The same as a sentence. */
  bottleneck: string;
}

/** The lead's counts. */
export interface Reading {
  /** Five numbers for each meter, as `Tally` in `src/engine/meter.rs`. */
  tallies: Float64Array;
  sentBytes: number;
  /** Some URL has had no size, as a live feed would not. */
  mayBeLive: boolean;
}

/** The consumer is the limit if it waits for less than this share of its time. */
const CONTENT = 0.1;

const percent = (share: number): string => `${Math.round(100 * Math.min(1, share))}%`;

type Counts = Omit<Stats, 'stages' | 'tables' | 'limit' | 'bottleneck'>;

function judge(stages: readonly StageStats[], { elements, elapsedMs, waitedMs, workers }: Counts, isRemote: boolean): [limit: string, sentence: string] {
  if (elements > 1 && waitedMs < CONTENT * elapsedMs) {
    return ['consumer', `The consumer limits the run: it waits for data only ${percent(waitedMs / elapsedMs)} of the time.`];
  }
  const costs = stages.flatMap(({ name, busyMs, waitedMs: waited }) => [{ name, ms: busyMs / workers, waits: false }, { name, ms: waited, waits: true }]);
  const total = costs.reduce((sum, { ms }) => sum + ms, 0), [worst] = costs.sort((a, b) => b.ms - a.ms);
  if (!worst || total === 0) return ['nothing', 'Nothing has been measured yet.'];
  const share = `${percent(worst.ms / total)} of the pipeline's time`;
  if (worst.waits && isRemote && ['read', 'readFile'].includes(worst.name)) return ['network', `The network limits the run: waiting for it takes ${share}.`];
  return [worst.name, `The ${worst.name} stage limits the run: ${worst.waits ? 'waiting for it' : 'its work'} takes ${share}.`];
}

export function summarize(
  counts: Counts, meters: readonly string[], tallies: Float64Array | undefined, output: Pick<StageStats, 'records' | 'bytes' | 'fill'>, assets: readonly Asset[], isRemote: boolean,
): Stats {
  const all = meters.map((name, at): StageStats => {
    const [records = 0, bytes = 0, busyMs = 0, waitedMs = 0, fill = 0] = tallies?.subarray(5 * at) ?? [];
    return { name, records: Math.ceil(records - 1e-6) || 0, bytes, busyMs, waitedMs, fill };
  });
  const tables = [...new Set(assets)].flatMap((table) => {
    const own = all.filter(({ name }) => name === `#${table.handle}`), sum = (key: 'records' | 'bytes'): number => own.reduce((total, meter) => total + meter[key], 0);
    return own.length > 0 ? [{ table: table as LookupTable, words: sum('records'), unknown: sum('bytes'), unknownShare: sum('bytes') / (sum('records') || 1) }] : [];
  });
  const stages = all.filter(({ name }) => !name.startsWith('#')), [limit, bottleneck] = judge(stages, counts, isRemote);
  return { ...counts, stages: [...stages, { name: 'prefetch', busyMs: 0, waitedMs: 0, ...output }], tables, limit, bottleneck };
}
