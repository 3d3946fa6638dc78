/** Records image operations. One on the result of another joins its chain, and a chain is one call of the add-on. */

import packed from 'inline:addon';
import { type Expr, internals } from '../index.js';

/** The dtypes that an image's levels may have. */
export type ImageDType = 'uint8' | 'uint16' | 'int32' | 'float32';

/** `fixed` where the size is known before any row is read. */
export type ImageForm = 'fixed' | 'varying';

/** Pixels of the shape `[height, width, channels]`, perhaps under further axes. */
export type ImageExpr<D extends ImageDType = ImageDType, F extends ImageForm = ImageForm> = Expr<D, F>;

/** In pixels. */
export type Size = readonly [height: number, width: number];

/** `decode` and `operations` are what `addons/image/src/chain.rs` reads. */
interface Chain {
  names: readonly string[];
  decode?: { indices: boolean };
  operations: readonly unknown[];
  /** The image or its file, and then the expressions that the operations name by their place here. */
  operands: readonly unknown[];
}

const chains = new WeakMap<object, Chain>();
let addOn: InstanceType<typeof internals.AddOn> | undefined;

function record<E>(chain: Chain): E {
  addOn ??= new internals.AddOn('image', packed);
  const [image] = addOn.call(chain.names.join(', '), { decode: chain.decode, operations: chain.operations }, chain.operands) as [Expr];
  chains.set(image, chain);
  return image as E;
}

export function expression(name: string, value: unknown): Expr {
  if (value instanceof internals.Expr) return value as Expr;
  throw internals.invalid(`${name} must be an expression, as in a map or transform callback; found ${internals.describe(value)}`);
}

export const startChain = <E>(file: unknown, decode: { indices: boolean }): E =>
  record({ names: ['decodeImage'], decode, operations: [], operands: [expression('decodeImage: the file', file)] });

/** Whether the pixels are known to be labels, which must not be blended. */
export const holdsLabels = (image: object): boolean => chains.get(image)?.decode?.indices ?? false;

/** Adds operations to an image's chain. `describe` gets the place of `operand`, if there is one. */
export function extend<E>(name: string, image: unknown, describe: (place: number) => unknown[], operand?: unknown): E {
  const source = expression(`${name}: the image`, image), earlier = chains.get(source);
  if (earlier?.names.includes('channelsFirst')) throw internals.invalid(`${name}: the image already has its channels first; call channelsFirst last`);
  if (earlier) for (const step of [source.step, ...source.step.inputs]) internals.consume(step);
  const { names, operations, operands, ...rest } = earlier ?? { names: [], operations: [], operands: [source] };
  return record({
    ...rest,
    names: [...names, name],
    operations: [...operations, ...describe(operands.length)],
    operands: operand === undefined ? operands : [...operands, operand],
  });
}
