export { type ArrayOptions, idx, npy, npz } from './arrays.js';
export type { ColumnOptions, Columns, ExampleOptions } from './columns.js';
export { type FolderReadOptions, type LabeledFolder, labeledFolder, type LabeledFolderOptions } from './folder.js';
export { inferColumns } from './infer.js';
export {
  type BatchExamplesOptions, files, type FixedLengthOptions, fixedLengthRecords, readBatchExamples, tfExamples, tfRecords,
} from './records.js';
export { csv, type CsvOptions, jsonLines, libsvm, textLines, type TextLinesOptions, type TextReaderOptions } from './text.js';
export { webDataset } from './web-dataset.js';
