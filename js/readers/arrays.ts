/** Readers of files that hold one array, or a zip of them. */

import { probeArray, probeZip } from '../core/generated/millrace.js';
import { tray } from '../core/instance.js';
import { withCore } from '../core/module.js';
import type { ArrayKind, Member, Type } from '../core/plan.js';
import { type Blueprint, eventually, readInputs, zipped } from '../dataset/blueprint.js';
import { Dataset } from '../dataset/dataset.js';
import { invalid, MillraceError, placed } from '../errors.js';
import { fileInput, type Input, type ReaderOptions, type Source, type SourceOptions, toInputs } from '../io/source.js';
import { openHere } from '../run/here.js';
import { checkOptions, oneOf } from '../options.js';
import { DTYPES } from '../tensor/dtype.js';
import type { DType, Typed } from '../tensor/types.js';
import { lookAtHead } from './head.js';
import { BINARY_OPTIONS } from './records.js';

/** How to read an array file. */
export interface ArrayOptions<Name extends string = string, D extends DType = DType> extends ReaderOptions {
  /** The name of the field. The default is `value`. */
  field?: Name;
  /** Cast the values to this. By default they keep the first file's dtype. */
  dtype?: D;
}

type Rows<Name extends string, D extends DType> = Dataset<Record<Name, Typed<D, 'scalar' | 'fixed'>>>;

/** A header that seems truncated after the first of these is read again, up to the second. */
const USUAL_HEADER_BYTES = 1024, MAX_HEADER_BYTES = (1 << 20) + 12;

async function readArrays(kind: ArrayKind, inputs: Input[], options: ArrayOptions, checksums: number[] = []): Promise<Blueprint> {
  const probe = (enoughBytes: number): Promise<Type> => lookAtHead(inputs, options, () => probeArray(kind), { enoughBytes });
  const type = await probe(USUAL_HEADER_BYTES).catch((error: unknown) => {
    if (error instanceof MillraceError && error.code === 'DATA_LOSS') return probe(MAX_HEADER_BYTES);
    throw error;
  });
  const { field: name = 'value', dtype = type.dtype } = options;
  return readInputs(inputs, options, { array: { kind, field: { name, type: { ...type, dtype: oneOf('dtype', dtype, DTYPES) } }, checksums } });
}

function arrays<Name extends string, D extends DType>(kind: ArrayKind, source: Source, options: ArrayOptions): Rows<Name, D> {
  checkOptions(kind, options, ['field', 'dtype', ...BINARY_OPTIONS]);
  const inputs = toInputs(source, 'record', options);
  return new Dataset(eventually(() => readArrays(kind, inputs, options)));
}

/** A row for each index along the first axis of a NumPy `.npy` file. */
export const npy = <Name extends string = 'value', D extends DType = DType>(source: Source, options: ArrayOptions<Name, D> = {}): Rows<NoInfer<Name>, NoInfer<D>> =>
  arrays('npy', source, options);

/** A row for each index along the first axis of an IDX file, the format of MNIST. */
export const idx = <Name extends string = 'value', D extends DType = DType>(source: Source, options: ArrayOptions<Name, D> = {}): Rows<NoInfer<Name>, NoInfer<D>> =>
  arrays('idx', source, options);

/** A zip's directory is at its end, so the archive is held as a `Blob`, which the browser may keep on disk. */
async function blobOf(input: Input): Promise<Blob> {
  if ('location' in input && ('blob' in input.location || 'handle' in input.location)) return 'blob' in input.location ? input.location.blob : input.location.handle.getFile();
  const source = openHere(input), parts: Blob[] = [];
  try {
    for (let block; (block = await source.read());) parts.push(new Blob([block as Uint8Array<ArrayBuffer>]));
  } finally {
    source.close();
  }
  return new Blob(parts);
}

const TAIL_BYTES = 4 << 20, LEAD_BYTES = 1024, LOCAL_HEADER_BYTES = 30;

async function readMember(archive: Blob, name: string, { offset, compressedBytes, isDeflated, checksum }: Member, field: string): Promise<Blueprint> {
  const header = new DataView(await archive.slice(offset, offset + LOCAL_HEADER_BYTES).arrayBuffer());
  if (header.byteLength < LOCAL_HEADER_BYTES || header.getUint32(0) !== 0x504b0304) throw new MillraceError('DATA_LOSS', 'the zip archive is damaged');
  // The header ends with the lengths of the name and the extra field, which follow it.
  const start = offset + LOCAL_HEADER_BYTES + header.getUint16(26, true) + header.getUint16(28, true);
  const input = fileInput({ name: `${name}/${field}.npy`, unit: 'record', location: { blob: archive.slice(start, start + compressedBytes) } });
  return readArrays('npy', [input], { field, compression: isDeflated ? 'deflate' : 'none' }, [checksum]);
}

/** A field for each array of a NumPy `.npz` file, or for each of those named in `arrays`. They must be equally long, unless `shortest`. */
export function npz<const Name extends string = string>(
  source: Source, options: Pick<SourceOptions, 'fetch'> & { arrays?: readonly Name[]; shortest?: boolean } = {}): Rows<NoInfer<Name>, DType> {
  checkOptions('npz', options, ['arrays', 'shortest', 'fetch']);
  const [input, ...others] = toInputs(source, 'record', options) as [Input, ...Input[]];
  if (others.length > 0) throw invalid('npz reads one archive');
  const read = async (): Promise<Blueprint> => {
    const archive = await blobOf(input), tail = new Uint8Array(await archive.slice(-TAIL_BYTES).arrayBuffer());
    // This refuses an HTML page.
    await lookAtHead(toInputs(archive.slice(0, LEAD_BYTES), 'record', {}).map((lead) => ({ ...lead, name: input.name })), { compression: 'none' }, () => undefined);
    const listed = withCore(() => {
      tray.put(tail);
      return probeZip(archive.size);
    });
    const members = new Map(listed.filter(({ name }) => name.endsWith('.npy')).map((member) => [member.name.slice(0, -4), member]));
    if (members.size === 0) throw invalid('the archive has no .npy file');
    const parts = await Promise.all((options.arrays ?? [...members.keys()]).map(async (field) => {
      const member = members.get(field);
      if (!member) throw invalid(`there is no such array; the arrays are ${[...members.keys()].join(', ')}`, { field });
      return readMember(archive, input.name, member, field);
    }));
    return parts.length === 1 ? parts[0] as Blueprint : zipped(parts, options.shortest ?? false);
  };
  return new Dataset(eventually(() => read().catch((error: unknown) => {
    throw error instanceof MillraceError ? placed(error, { source: input.name }) : error;
  })));
}
