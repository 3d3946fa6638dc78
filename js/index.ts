export { type ColumnInput, fromArrays } from './dataset/arrays.js';
export { zip, type ZipOptions } from './dataset/combine.js';
export { type Batched, type BatchOptions, Dataset, type PaddedBatchOptions } from './dataset/dataset.js';
export { fromQueue } from './dataset/from-queue.js';
export { fromIterable, type IterableSource } from './dataset/iterable.js';
export { type ErrorCode, type ErrorPlace, MillraceError } from './errors.js';
export type { AxisOptions, SplitOptions } from './expr/arguments.js';
export type { Expr, Operand, Row } from './expr/expr.js';
export { concat, constant, random, type RandomOptions, rowIndex, stack, where } from './expr/functions.js';
export { decodeCsv, parseExample, parseJson } from './expr/parse.js';
export { stringSplit, transform } from './expr/transform.js';
export type { ReaderOptions, Source, SourceOptions, TextOptions } from './io/source.js';
export { Moments, type SavedMoments } from './moments.js';
export { Feeder } from './queue/feeder.js';
export {
  FIFOQueue, PaddingFIFOQueue, PriorityQueue, type PriorityQueueOptions, type QueueOptions, RandomShuffleQueue, type RandomShuffleQueueOptions,
} from './queue/kinds.js';
export { dynamicPartition } from './queue/partition.js';
export { type CallOptions, type DequeueOptions, type ElementInput, Queue, type QueueHandle, type QueueStats } from './queue/queue.js';
export { type ArrayOptions, idx, npy, npz } from './readers/arrays.js';
export type { ColumnOptions, Columns, ExampleOptions } from './readers/columns.js';
export { inferColumns } from './readers/infer.js';
export {
  type BatchExamplesOptions, files, type FixedLengthOptions, fixedLengthRecords, readBatchExamples, tfExamples, tfRecords,
} from './readers/records.js';
export { csv, type CsvOptions, jsonLines, libsvm, textLines, type TextLinesOptions, type TextReaderOptions } from './readers/text.js';
export type { DatasetIterator, IterateOptions, Stats } from './run/iterator.js';
export { type Configuration, configure } from './run/pool.js';
export { batch, type BatchHelperOptions, shuffleBatch, type ShuffleBatchOptions } from './runner/batching.js';
export { Coordinator } from './runner/coordinator.js';
export type { ProducerContext, ProducerFunction } from './runner/functions.js';
export {
  enqueueData, type EnqueueDataOptions, type EpochOptions, type FillOptions, inputProducer, parallelRead, type ParallelReadOptions, prefetchQueue,
  type PrefetchQueueOptions, stringInputProducer,
} from './runner/producers.js';
export { type Producer, QueueRunner } from './runner/runner.js';
export { perClassQueues, type PerClassQueuesOptions, rejectionSample, stratifiedSample, type StratifiedSampleOptions } from './runner/sampling.js';
export { serve } from './runner/serve.js';
export type { WorkerFunction } from './runner/user-worker.js';
export { LookupTable, type SavedTable, type TableDatasetOptions, type TableFileOptions, type TableOptions, type Word } from './table.js';
export type {
  AxisLabel, DataOf, DenseTensor, DType, Element, Fields, FieldSpec, Form, RaggedTensor, ScalarOf, SparseTensor, Tensor, TensorInput, Typed, ValueInput,
} from './tensor/types.js';
