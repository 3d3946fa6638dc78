/** Readers of binary records. */

import { readFiles, readInputs } from '../dataset/blueprint.js';
import type { Batched } from '../dataset/batching.js';
import { Dataset } from '../dataset/dataset.js';
import { READER_OPTIONS, type ReaderOptions, type Source, SOURCE_OPTIONS, toInputs } from '../io/source.js';
import { checkOptions, integer } from '../options.js';
import type { Typed } from '../tensor/types.js';
import { type Columns, type ColumnsOf, type ExampleOptions, exampleSpecs } from './columns.js';

export const BINARY_OPTIONS = [...SOURCE_OPTIONS, ...READER_OPTIONS];

type Records = Dataset<{ record: Typed<'bytes', 'scalar'> }>;
type None = Record<never, never>;

/** A row for each record of a TFRecord file. Both checksums of each are checked. */
export function tfRecords(source: Source, options: ReaderOptions = {}): Records {
  checkOptions('tfRecords', options, BINARY_OPTIONS);
  return new Dataset(readFiles(source, 'record', options, 'tfRecords'));
}

/** A row for each tf.Example, or with `sequences` each SequenceExample, of a TFRecord file. */
export function tfExamples<const F extends Columns = None, const Q extends Columns = None>(
  source: Source, options: ReaderOptions & ExampleOptions<F, Q>): Dataset<ColumnsOf<F & Q>> {
  checkOptions('tfExamples', options, ['features', 'sequences', ...BINARY_OPTIONS]);
  return new Dataset(readFiles(source, 'record', options, { parsed: { example: exampleSpecs(options) } }));
}

/** How `readBatchExamples` shuffles, repeats and batches. */
export interface BatchExamplesOptions<F extends Columns = Columns, Q extends Columns = Columns> extends ReaderOptions, ExampleOptions<F, Q> {
  batchSize: number;
  /** Whether to shuffle the files and the records. The default is true. */
  shuffle?: boolean;
  /** The size of the shuffle buffer. The default is 10,000. */
  capacity?: number;
  /** The default is to go on for ever. */
  epochs?: number;
  seed?: number;
}

/** Batches of parsed examples, each with a `key` such as `train.tfrecord:12`. Features whose size varies are ragged. */
export function readBatchExamples<const F extends Columns = None, const Q extends Columns = None>(
  source: Source, options: BatchExamplesOptions<F, Q>): Dataset<Batched<ColumnsOf<F & Q> & { key: Typed<'string', 'scalar'> }, 'varying' | 'ragged'>>;
export function readBatchExamples(source: Source, options: BatchExamplesOptions): unknown {
  checkOptions('readBatchExamples', options, ['batchSize', 'shuffle', 'capacity', 'epochs', 'seed', 'features', 'sequences', ...BINARY_OPTIONS]);
  const { batchSize, shuffle = true, capacity = 10_000, epochs, seed, ...rest } = options;
  const rows = tfExamples(source, { shuffleFiles: shuffle && (seed === undefined || { seed }), ...rest }).withKeys();
  return (shuffle ? rows.shuffle(capacity, { seed }) : rows).repeat(epochs).raggedBatch(batchSize);
}

/** The sizes of the parts of a file of equal records. */
export interface FixedLengthOptions extends ReaderOptions {
  recordBytes: number;
  /** Bytes to pass over at the start and the end of each file. */
  headerBytes?: number;
  footerBytes?: number;
}

/** A row for each `recordBytes` bytes. */
export function fixedLengthRecords(source: Source, options: FixedLengthOptions): Records {
  checkOptions('fixedLengthRecords', options, ['recordBytes', 'headerBytes', 'footerBytes', ...BINARY_OPTIONS]);
  const { recordBytes, headerBytes = 0, footerBytes = 0 } = options;
  const fixedLength = {
    recordBytes: integer('recordBytes', recordBytes, 1), headerBytes: integer('headerBytes', headerBytes, 0), footerBytes: integer('footerBytes', footerBytes, 0),
  };
  return new Dataset(readFiles(source, 'record', options, { fixedLength }));
}

/** A row for each file. Its bytes are as they are, unless `compression` is given. */
export function files(source: Source, options: ReaderOptions = {}): Dataset<{ name: Typed<'string', 'scalar'>; bytes: Typed<'bytes', 'scalar'> }> {
  checkOptions('files', options, BINARY_OPTIONS);
  const inputs = toInputs(source, 'record', options);
  return new Dataset(readInputs(inputs, { compression: 'none', html: true, ...options }, { whole: inputs.map(({ name }) => name) }));
}
