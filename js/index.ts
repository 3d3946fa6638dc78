/** @internal */
export * as internals from './addon/internals.js';
export { type ColumnInput, fromArrays } from './dataset/arrays.js';
export type { Batched, BatchOptions, BucketOptions, Packed, PackOptions, PaddedBatchOptions } from './dataset/batching.js';
export { type CacheEntry, type CacheOptions, clearCache, listCaches } from './dataset/cache.js';
export { mix, type MixOptions, zip, type ZipOptions } from './dataset/combine.js';
export { Dataset } from './dataset/dataset.js';
export type { InterleaveOptions, ShuffleOptions } from './dataset/order.js';
export type { Folder, ReadFileOptions } from './dataset/read-file.js';
export { fromQueue } from './dataset/from-queue.js';
export { fromIterable, type IterableSource } from './dataset/iterable.js';
export { type ErrorCode, type ErrorPlace, MillraceError } from './errors.js';
export type { AxisOptions, SplitOptions } from './expr/arguments.js';
export type { Expr, Operand, Row } from './expr/expr.js';
export { concat, constant, random, type RandomOptions, rowIndex, stack, where } from './expr/functions.js';
export { decodeCsv, parseExample, parseJson } from './expr/parse.js';
export { stringSplit, transform } from './expr/transform.js';
export type { FetchOptions } from './io/http.js';
export type { ReaderOptions, Source, SourceOptions, TextOptions } from './io/source.js';
export { Moments, type SavedMoments } from './moments.js';
export { Feeder } from './queue/feeder.js';
export {
  FIFOQueue, PaddingFIFOQueue, PriorityQueue, type PriorityQueueOptions, type QueueOptions, RandomShuffleQueue, type RandomShuffleQueueOptions,
} from './queue/kinds.js';
export { dynamicPartition } from './queue/partition.js';
export { type CallOptions, type DequeueOptions, type ElementInput, Queue, type QueueHandle, type QueueStats } from './queue/queue.js';
export * from './readers/index.js';
export type { DatasetIterator, IterateOptions } from './run/iterator.js';
export type { IteratorState } from './run/state.js';
export type { StageStats, Stats, TableStats } from './run/stats.js';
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
export { type Tfjs, type TfjsDataset, type TfjsOptions, toTfjs } from './tfjs.js';
export type {
  AxisLabel, DataOf, DenseTensor, DType, Element, Fields, FieldSpec, Form, RaggedTensor, ScalarOf, SparseTensor, Tensor, TensorInput, Typed, ValueInput,
} from './tensor/types.js';
