/** The reader of WebDataset's tar shards. */

import { type Blueprint, eventually, readInputs } from '../dataset/blueprint.js';
import { Dataset } from '../dataset/dataset.js';
import { invalid } from '../errors.js';
import { type Input, type ReaderOptions, type Source, toInputs } from '../io/source.js';
import { checkOptions } from '../options.js';
import { readHere } from '../run/here.js';
import type { DenseTensor, DType, Typed } from '../tensor/types.js';
import { type ColumnOptions, type Columns, type ColumnsOf, columnSpecs } from './columns.js';
import { replayable } from './head.js';
import { BINARY_OPTIONS } from './records.js';

type Keyed = { key: Typed<'string', 'scalar'> };

const HEAD_SAMPLES = 16;

const dtypeOf = (extension: string): DType =>
  (/(^|\.)(cls2?|index|inx)$/.test(extension) ? 'int32' : /(^|\.)(txt|text|transcript|json)$/.test(extension) ? 'string' : 'bytes');

/** A column for each extension in the first samples. Text and bytes that some of them lack are empty there. */
async function learnColumns(inputs: Input[], options: ReaderOptions): Promise<Columns> {
  const { peek, rest } = replayable(inputs[0] as Input), samples: string[][] = [];
  inputs[0] = rest;
  await readHere(readInputs([peek], { ...options, onError: 'fail', onSkip: undefined }, { tar: [] }), ({ key }) => {
    const [extensions = ''] = (key as DenseTensor<'string'>).data;
    return samples.push(extensions.replace(/[A-Z]/g, (letter) => letter.toLowerCase()).split('/')) < HEAD_SAMPLES;
  });
  if (samples.length === 0) throw invalid('the shard has no samples to learn the columns from', { source: peek.name });
  return Object.fromEntries([...new Set(samples.flat())].map((from): [string, ColumnOptions] => {
    const dtype = dtypeOf(from), hasGaps = dtype !== 'int32' && !samples.every((sample) => sample.includes(from));
    return [from === 'key' || from === '' ? `.${from}` : from, { dtype, from, ...hasGaps && { default: '' } }];
  }));
}

/**
 * A row for each sample of a tar shard: its `key`, and a field for each column, read from the member with that extension.
 * Without `columns`, the first samples decide.
 * @example webDataset('/train-{000..127}.tar', { columns: { image: { dtype: 'bytes', from: ['jpg', 'png'] }, cls: 'int32' } })
 */
export function webDataset<const C extends Columns>(source: Source, options: ReaderOptions & { columns: C }): Dataset<Keyed & ColumnsOf<C>>;
export function webDataset(source: Source, options?: ReaderOptions): Dataset<Keyed & Record<string, Typed<'bytes' | 'string' | 'int32', 'scalar'>>>;
export function webDataset(source: Source, options: ReaderOptions & { columns?: Columns } = {}): unknown {
  checkOptions('webDataset', options, ['columns', ...BINARY_OPTIONS]);
  const inputs = toInputs(source, 'record', options);
  function read(columns: Columns): Blueprint {
    const tar = columnSpecs(columns, 'tar');
    if (tar.length === 0) throw invalid('there are no columns');
    return readInputs(inputs, options, { tar });
  }
  return new Dataset(options.columns ? read(options.columns) : eventually(async () => read(await learnColumns(inputs, options))));
}
