/** The stage that runs the user's JavaScript. To the core it is an input that is opened with some rows. */

import type { Field } from '../core/plan.js';
import { fromData, invalid } from '../errors.js';
import { type BlockSource, ignore } from '../io/blocks.js';
import type { Opening } from '../io/source.js';
import { describe, isRecord } from '../options.js';
import { applyToParcel, type MapFunction, type Signature } from '../runner/functions.js';
import { checkWorkerFunction, UserWorker, type WorkerFunction } from '../runner/user-worker.js';
import { type Blueprint, withStage } from './blueprint.js';

type Open = (parcel: Uint8Array<ArrayBuffer>, run: AbortSignal) => BlockSource;

function inWorkers(spec: WorkerFunction, threads: number, signature: Signature): Open {
  const teams = new WeakMap<AbortSignal, UserWorker[]>();
  return (parcel, run) => {
    const team = teams.get(run) ?? Array.from({ length: threads }, () => new UserWorker(spec, run));
    teams.set(run, team);
    const idlest = team.reduce((best, worker) => (worker.load < best.load ? worker : best));
    const result = idlest.run(() => [{ kind: 'map', name: spec.name, signature, parcel }, [parcel.buffer]]);
    return {
      async read() {
        const { parcels, error } = await result;
        if (parcels.length === 0 && error) throw fromData(error);
        return parcels.shift();
      },
      close: ignore,
    };
  };
}

export function withMapJs(rows: Blueprint, change: unknown, fields: readonly Field[] | undefined, batched: boolean): Blueprint {
  const takes = batched ? withStage(rows, { batch: { size: 1, dropRemainder: false, style: 'ragged' } }).fields : rows.fields;
  const signature = { takes, gives: fields ?? rows.fields, batched };
  if (typeof change !== 'function' && !isRecord(change)) throw invalid(`mapJs: expected a function or { worker, name }, found ${describe(change)}`);
  const threads = typeof change === 'function' ? 0 : checkWorkerFunction('mapJs', change as unknown as WorkerFunction);
  const call: Open = threads ? inWorkers(change as unknown as WorkerFunction, threads, signature) : (parcel) => applyToParcel(change as MapFunction, signature, parcel);
  const identity = (): string => (typeof change === 'function' ? String(change) : String(change.name));
  // The text of a bound function says nothing about it, and that of a worker's is out of reach.
  const isFleeting = threads > 0 || identity().includes('[native code]');
  const input = { name: 'mapJs', unit: 'record', identity, isFleeting, open: ({ argument, run }: Opening) => call(argument as Uint8Array<ArrayBuffer>, run) } as const;
  // On the calling thread, one call at a time keeps the function's own side effects in row order.
  return withStage({ ...rows, inputs: [...rows.inputs, input] }, { call: { fields: [...signature.gives], batched, concurrency: 2 * threads || 1 } });
}
