/** What the add-ons' entry points take from the core's, so that they all share one core. It is not public. */

export { derive, eventually } from '../dataset/blueprint.js';
export { invalid, placed } from '../errors.js';
export { apply, Expr } from '../expr/expr.js';
export { consume } from '../expr/trace.js';
export { READER_OPTIONS, toInputs } from '../io/source.js';
export { checkOptions, count, describe, integer, isRecord, oneOf, seedOf } from '../options.js';
export { columnSpecs } from '../readers/columns.js';
export { readHere } from '../run/here.js';
export { MAX_WORKERS, workerCount } from '../run/pool.js';
export { declaredFields } from '../tensor/fields.js';
export { AddOn } from './addon.js';
