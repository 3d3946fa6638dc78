/** A checked plan, with the things that it names by number. */

import type { Asset } from '../asset.js';
import { CheckedPlan } from '../core/generated/millrace.js';
import { withCore } from '../core/module.js';
import type { Field, Files, Format, Plan, SourcePlan, StagePlan } from '../core/plan.js';
import { type InputName, invalid } from '../errors.js';
import { compressionOf, encodingOf, type Input, type ReaderOptions, type Source, type TextOptions, toInputs } from '../io/source.js';
import { oneOf, seedOf } from '../options.js';
import { warmUp } from '../run/pool.js';

export interface Blueprint {
  plan: Plan;
  /** In the order in which the plan mentions them. */
  inputs: readonly Input[];
  assets: readonly Asset[];
  /** Of the elements that it yields. */
  fields: readonly Field[];
}

/** A blueprint, or a way to get it when its fields are known only once some data has been read. */
export type Eventual = Blueprint | (() => Promise<Blueprint>);

function check(plan: Plan, inputs: readonly Input[], assets: readonly Asset[]): Blueprint {
  return withCore(() => {
    const checked = new CheckedPlan(plan), fields = checked.fields();
    checked.free();
    return { plan, inputs, assets, fields };
  });
}

export const fromSource = (source: SourcePlan, inputs: readonly Input[], assets: readonly Asset[] = []): Blueprint =>
  check({ source, stages: [] }, inputs, assets);

/** `join` makes a source of the parts' plans. */
export const joined = (parts: readonly Blueprint[], join: (plans: Plan[]) => SourcePlan): Blueprint =>
  fromSource(join(parts.map(({ plan }) => plan)), parts.flatMap(({ inputs }) => inputs), parts.flatMap(({ assets }) => assets));

export const zipped = (parts: readonly Blueprint[], shortest: boolean): Blueprint => joined(parts, (plans) => ({ zip: { parts: plans, shortest } }));

export const withStage = ({ plan, inputs, assets }: Blueprint, stage: StagePlan, more: readonly Asset[] = []): Blueprint =>
  check({ ...plan, stages: [...plan.stages, stage] }, inputs, [...assets, ...more]);

export function readInputs(inputs: readonly Input[], options: ReaderOptions & TextOptions, format: Format, assets: readonly Asset[] = []): Blueprint {
  const { onError = 'fail', onSkip, html = false, shuffleFiles = false } = options, skipsBadRecords = oneOf('onError', onError, ['fail', 'skip']) === 'skip';
  if (onSkip !== undefined && (!skipsBadRecords || typeof onSkip !== 'function')) throw invalid("onSkip must be a function, and needs onError: 'skip'");
  // A worker can start while the core compiles and the rest of the pipeline is built.
  warmUp();
  const files: Files = {
    count: inputs.length,
    format,
    compression: [compressionOf(options)],
    encoding: encodingOf(options),
    refusesHtml: !html,
    skipsBadRecords,
    shuffle: [Boolean(shuffleFiles), typeof shuffleFiles === 'object' ? seedOf(shuffleFiles.seed) : null],
  };
  return fromSource({ files }, inputs.map((input) => (skipsBadRecords ? { ...input, skips: { onSkip } } : input)), assets);
}

export const readFiles = (source: Source, unit: InputName['unit'], options: ReaderOptions & TextOptions, format: Format): Blueprint =>
  readInputs(toInputs(source, unit, options), options, format);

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
