export { type ColumnInput, fromArrays } from './dataset/arrays.js';
export { zip, type ZipOptions } from './dataset/combine.js';
export { type Batched, type BatchOptions, Dataset, type PaddedBatchOptions } from './dataset/dataset.js';
export { fromIterable, type IterableSource } from './dataset/iterable.js';
export { textLines, type TextLinesOptions } from './dataset/readers.js';
export { type ErrorCode, type ErrorPlace, MillraceError } from './errors.js';
export type { Expr, Operand, Row } from './expr/expr.js';
export { constant, where } from './expr/functions.js';
export type { Source, SourceOptions, TextOptions } from './io/source.js';
export type { DatasetIterator, IterateOptions } from './run/iterator.js';
export { type Configuration, configure } from './run/pool.js';
export { LookupTable, type TableFileOptions, type TableOptions, type Word } from './table.js';
export type {
  DataOf, DenseTensor, DType, Element, Fields, FieldSpec, Form, RaggedTensor, ScalarOf, SparseTensor, Tensor, TensorInput, Typed, ValueInput,
} from './tensor/types.js';
