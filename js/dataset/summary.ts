import type { Summary } from '../core/plan.js';
import { invalid } from '../errors.js';
import { describe } from '../options.js';
import type { Element, Fields } from '../tensor/types.js';
import type { Dataset } from './dataset.js';

/** Reads a whole dataset in the workers, and gives the one element that sums up a field. */
export async function summarize<S extends Fields>(dataset: unknown, field: string, summary: Summary, signal: AbortSignal | undefined): Promise<Element<S>> {
  const source = dataset as Partial<Dataset> | undefined;
  if (!source?.withStage) throw invalid(`fromDataset: expected a dataset, found ${describe(dataset)}`);
  const iterator = source.withStage<S>({ summarize: [field, summary] }).iterate(signal && { signal }), { value } = await iterator.next();
  await iterator.close();
  return value as Element<S>;
}
