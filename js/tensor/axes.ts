/** Labelled axes: users' labels, and the form that a plan carries them in. */

import type { AxisLabel as PlanLabel } from '../core/plan.js';
import { invalid } from '../errors.js';
import { describe } from '../options.js';
import type { AxisLabel, Dim } from './types.js';

export function toLabels(axes: readonly (string | AxisLabel)[], shape: readonly Dim[] | null): PlanLabel[] {
  const isArray: (value: unknown) => boolean = Array.isArray;
  if (!isArray(axes) || axes.length !== shape?.length) throw invalid('axes must be an array with a label for each axis of the shape');
  const labels = axes.map((axis, at) => {
    const { name, ticks } = typeof axis === 'string' ? { name: axis, ticks: undefined } : axis;
    if (typeof name !== 'string') throw invalid(`the name of an axis must be a string, found ${describe(name)}`);
    if (ticks && (ticks.length !== shape[at] || new Set(ticks).size < ticks.length)) {
      throw invalid(`the axis "${name}" has size ${shape[at]}, so it needs that many different ticks`);
    }
    return { name, ticks: ticks ? JSON.stringify([...ticks]) : null };
  });
  if (new Set(labels.map((label) => label.name)).size < labels.length) throw invalid('two axes have the same name');
  return labels;
}

/** Frozen, because every tensor of a field shares them. */
export const fromLabels = (labels: readonly PlanLabel[]): readonly AxisLabel[] => Object.freeze(labels.map(({ name, ticks }) =>
  Object.freeze(ticks === null ? { name } : { name, ticks: Object.freeze(JSON.parse(ticks) as string[]) })));

/** A tensor's labels must be its field's, which are the ones that come out again. A batch's first must be `batch`. */
export function checkLabels(given: readonly PlanLabel[], declared: readonly PlanLabel[] | null | undefined, stacked: boolean): void {
  if (stacked && given[0]?.name !== 'batch') throw invalid(`the first axis must be "batch", found ${describe(given[0]?.name)}`);
  const show = (labels: readonly PlanLabel[]): string => labels.map(({ name, ticks }) => name + (ticks ?? '')).join(', ');
  const found = show(given.slice(Number(stacked)));
  if (!declared && found) throw invalid(`the labels (${found}) would be lost; declare the field's \`axes\``);
  if (declared && found !== show(declared)) throw invalid(`expected the axes (${show(declared)}), found (${found})`);
}
