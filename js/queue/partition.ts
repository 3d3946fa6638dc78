import { QueueShape } from '../core/generated/millrace.js';
import { tray } from '../core/instance.js';
import { withCore } from '../core/module.js';
import type { Field } from '../core/plan.js';
import { invalid } from '../errors.js';
import { integer } from '../options.js';
import { inferType } from '../tensor/fields.js';
import { flatten, product } from '../tensor/flatten.js';
import { ElementReader } from '../tensor/read.js';
import type { DenseTensor, DTypeOf, ValueInput } from '../tensor/types.js';
import { ParcelWriter } from '../tensor/write.js';
import { specOf } from './kinds.js';

/**
 * Sends each slice of `data` to the tensor that `partitions` names. The shape of `data` must start with that of `partitions`.
 * @example dynamicPartition([10, 20, 30], [1, 0, 1], 2) // [20] and [10, 30]
 */
export function dynamicPartition<T extends ValueInput>(data: T, partitions: ValueInput, count: number): DenseTensor<DTypeOf<T>>[] {
  integer('dynamicPartition: the count', count, 1, 1 << 20);
  const values = flatten(data, { type: inferType('data', data), inferred: true }, false);
  const keys = flatten(partitions, { type: { dtype: 'int32', kind: 'dense', shape: null } }, false);
  if (values.kind !== 'dense' || keys.kind !== 'dense' || keys.dims.some((size, axis) => size !== values.dims[axis]) || !keys.dtype.includes('int')) {
    throw invalid(`dynamicPartition: expected dense data whose shape [${values.dims.join(', ')}] starts with that of the integer partitions, [${keys.dims.join(', ')}]`);
  }
  const rows = product(keys.dims), shape = values.dims.slice(keys.dims.length);
  const fields: Field[] = [{ name: 'data', type: { dtype: values.dtype, kind: 'dense', shape } }, { name: 'partitions', type: { dtype: keys.dtype, kind: 'dense', shape: [] } }];
  return withCore(() => {
    const writer = new ParcelWriter(fields, true), shaper = new QueueShape(specOf(fields, 'fifo', Infinity));
    writer.setColumns({ data: { dtype: values.dtype, shape: [rows, ...shape], data: values.values }, partitions: { dtype: keys.dtype, shape: [rows], data: keys.values } });
    writer.end();
    shaper.partition(count);
    shaper.free();
    return [...new ElementReader(fields).readAll(tray.copy())].map((batch) => batch.data as DenseTensor<DTypeOf<T>>);
  });
}
