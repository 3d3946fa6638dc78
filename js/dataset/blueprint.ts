/** A checked plan, with the things that it names by number. */

import { CheckedPlan } from '../core/generated/millrace.js';
import { withCore } from '../core/module.js';
import type { Field, Format, Plan, SourcePlan, StagePlan } from '../core/plan.js';
import type { InputName } from '../errors.js';
import { compressionOf, encodingOf, type Input, type Source, type TextOptions, toInputs } from '../io/source.js';
import type { LookupTable } from '../table.js';

export interface Blueprint {
  plan: Plan;
  /** In the order in which the plan mentions them. */
  inputs: readonly Input[];
  tables: readonly LookupTable[];
  /** Of the elements that it yields. */
  fields: readonly Field[];
}

/** A blueprint, or a way to get it when its fields are known only once some data has been read. */
export type Eventual = Blueprint | (() => Promise<Blueprint>);

function check(plan: Plan, inputs: readonly Input[], tables: readonly LookupTable[]): Blueprint {
  return withCore(() => {
    const checked = new CheckedPlan(plan), fields = checked.fields();
    checked.free();
    return { plan, inputs, tables, fields };
  });
}

export const fromSource = (source: SourcePlan, inputs: readonly Input[], tables: readonly LookupTable[] = []): Blueprint =>
  check({ source, stages: [] }, inputs, tables);

export const withStage = ({ plan, inputs, tables }: Blueprint, stage: StagePlan, more: readonly LookupTable[] = []): Blueprint =>
  check({ ...plan, stages: [...plan.stages, stage] }, inputs, [...tables, ...more]);

export function readFiles(source: Source, unit: InputName['unit'], options: TextOptions, format: Format): Blueprint {
  const inputs = toInputs(source, unit, options);
  return fromSource({ files: { count: inputs.length, compression: compressionOf(options), encoding: encodingOf(options), format } }, inputs);
}

/** Runs `find` at most once at a time, and never again after it has succeeded. */
export function eventually(find: () => Promise<Blueprint>): Eventual {
  let found: Promise<Blueprint> | undefined;
  return () => found ??= find().catch((error: unknown) => {
    found = undefined;
    throw error;
  });
}

/** Builds on other blueprints: at once if they are all known, and otherwise when they are. */
export function derive(parts: readonly Eventual[], build: (parts: Blueprint[]) => Blueprint): Eventual {
  if (parts.every((part) => typeof part !== 'function')) return build([...parts]);
  return eventually(async () => build(await Promise.all(parts.map(async (part) => (typeof part === 'function' ? part() : part)))));
}
