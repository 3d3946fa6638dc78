/** Describes a read for the add-on's module. `addons/parquet/src/scan.rs` is the other side. */

import packed from 'inline:addon';
import type { ColumnSpec, Scalar } from '../core/plan.js';
import type { Blueprint } from '../dataset/blueprint.js';
import { internals } from '../index.js';
import type { Input, ReaderOptions } from '../io/source.js';

export type Format = 'parquet' | 'arrow';

let made: InstanceType<typeof internals.AddOn> | undefined;
const addOn = (): InstanceType<typeof internals.AddOn> => made ??= new internals.AddOn('parquet', packed);

/** JSON has no NaN, infinity, negative zero or bigint. */
function forJson(scalar: Scalar): unknown {
  if ('number' in scalar) return { number: Object.is(scalar.number, -0) ? '-0' : String(scalar.number) };
  return 'bigint' in scalar ? { bigint: String(scalar.bigint) } : { other: scalar };
}

export function readColumns(format: Format, inputs: readonly Input[], options: ReaderOptions, specs: readonly ColumnSpec[]): Blueprint {
  if (specs.length === 0) throw internals.invalid(`${format}: \`columns\` is empty`);
  const nameless = specs.find(({ from }) => from.length === 0);
  if (nameless) throw internals.invalid('`from` must name a column', { field: nameless.field.name });
  const columns = specs.map((spec) => [{ ...spec, default: null }, spec.default?.map(forJson) ?? null]);
  return addOn().read(inputs, options, { format, columns }, specs.map(({ field }) => field));
}

/** Its one row has the file's schema, as JSON. */
export const readSchema = (format: Format, input: Input): Blueprint =>
  addOn().read([input], {}, { format }, internals.declaredFields({ schema: 'string' }));
