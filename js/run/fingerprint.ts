/** Tells pipelines apart, for saved states and named caches. What it gives is stored, so it must stay the same across releases. */

import { hashOf } from '../core/instance.js';
import type { Plan, SourcePlan, StagePlan } from '../core/plan.js';
import type { Blueprint } from '../dataset/blueprint.js';

/** The methods that users know these stages by. */
const METHODS: Record<string, string> = { files: 'the reader', parcels: 'the source', call: 'mapJs', fetch: 'readFile', keys: 'withKeys', bucket: 'bucketByLength', weave: 'the join' };

const known = new WeakMap<Blueprint, string[]>();

/** What JSON would lose, refuse or be slow with. */
function spelled(_: string, value: unknown): unknown {
  if (ArrayBuffer.isView(value)) return hashOf(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
  return typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value)) ? String(value) : value;
}

/** For rows that are in memory. */
export const hashOfValues = (values: unknown): string => hashOf(JSON.stringify(values, spelled));

/** An object URL is new on each page. */
const steadyName = (name: string): string => (name.startsWith('blob:') ? '' : name);

function kindOf(part: SourcePlan | StagePlan): string {
  return typeof part === 'string' ? part : Object.keys('pick' in part ? part.pick : part)[0] as string;
}

function describe({ plan, inputs, assets }: Blueprint): string[] {
  const assetOf = (handle: unknown): string | undefined => assets.find((asset) => asset.handle === handle)?.fingerprint();
  function steady(key: string, value: unknown): unknown {
    if (key === 'lookup' || key === 'asset') return assetOf(value);
    if (key === 'inputs' && Array.isArray(value)) return value.map((input: unknown) => (Array.isArray(input) ? [steadyName(String(input[0])), input[1] as unknown] : input));
    if (key === 'words' && Array.isArray(value)) return [assetOf(value[0]), value[1]];
    return spelled(key, value);
  }
  let claimed = 0;
  function entry(part: SourcePlan | StagePlan, content: unknown = part): string {
    const kind = kindOf(part), count = typeof part === 'object' && 'files' in part ? part.files.count : Number(['parcels', 'call', 'fetch', 'cache'].includes(kind));
    const own = inputs.slice(claimed, claimed += count).map((input) => [steadyName(input.name), input.identity?.()]);
    return `${METHODS[kind] ?? kind} ${hashOf(JSON.stringify([content, own], steady))}`;
  }
  function entries({ source, stages }: Plan): string[] {
    const join = 'zip' in source ? source.zip : 'weave' in source ? source.weave : undefined;
    const parts = join?.parts.flatMap(entries) ?? [], own = entry(source, join ? { ...join, parts: join.parts.length } : source);
    return [...parts, own, ...stages.filter((stage) => kindOf(stage) !== 'prefetch').map((stage) => entry(stage))];
  }
  return entries(plan);
}

/** For each source and stage that bears on the rows: what it is called, and a hash of its options and inputs. */
export function fingerprintOf(blueprint: Blueprint): string[] {
  const fingerprint = known.get(blueprint) ?? describe(blueprint);
  known.set(blueprint, fingerprint);
  return fingerprint;
}
