/** Datasets read from files. */

import { type Source, TEXT_OPTIONS, type TextOptions } from '../io/source.js';
import { checkOptions } from '../options.js';
import type { Typed } from '../tensor/types.js';
import { readFiles } from './blueprint.js';
import { Dataset } from './dataset.js';

export interface TextLinesOptions<Name extends string = string> extends TextOptions {
  /** The name of the field. The default is `line`. */
  field?: Name;
}

/** A row for each line, blank ones too, without its line break. LF, CRLF and CR each end a line. */
export function textLines<Name extends string = 'line'>(source: Source, options: TextLinesOptions<Name> = {}): Dataset<Record<NoInfer<Name>, Typed<'string', 'scalar'>>> {
  checkOptions('textLines', options, ['field', ...TEXT_OPTIONS]);
  return new Dataset(readFiles(source, 'line', options, { lines: { field: options.field ?? 'line' } }));
}
