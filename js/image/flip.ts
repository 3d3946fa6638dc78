/** Mirror images. */

import { type Expr, internals } from '../index.js';
import { drawOf, type DrawOptions, numberOf } from './arguments.js';
import { extend, type ImageDType, type ImageExpr, type ImageForm } from './chain.js';

/** Which way to flip. */
export interface FlipOptions {
  /** Which rows to flip. By default, all. */
  when?: Expr<'bool', 'scalar'> | boolean;
}

/** Which way to flip, and how often. */
export interface RandomFlipOptions extends DrawOptions {
  /** The default is 0.5. */
  probability?: number;
}

function flip<E>(name: string, upDown: boolean, image: E, options: FlipOptions): E {
  internals.checkOptions(name, options, ['when']);
  return extend(name, image, (flag) => [{ flip: { upDown, when: { flag } } }], options.when ?? true);
}

function randomFlip<E>(name: string, upDown: boolean, image: E, options: RandomFlipOptions): E {
  internals.checkOptions(name, options, ['probability', 'draw', 'seed']);
  const probability = numberOf(`${name}: probability`, options.probability ?? 0.5, 'from 0 to 1', (number) => number >= 0 && number <= 1);
  return extend(name, image, (draw) => [{ flip: { upDown, when: { chance: { draw, probability } } } }], drawOf(name, options));
}

/** Reverses each row of pixels. */
export const flipLeftRight = <D extends ImageDType, F extends ImageForm>(image: ImageExpr<D, F>, options: FlipOptions = {}): ImageExpr<D, F> =>
  flip('flipLeftRight', false, image, options);

/** Reverses the order of the rows of pixels. */
export const flipUpDown = <D extends ImageDType, F extends ImageForm>(image: ImageExpr<D, F>, options: FlipOptions = {}): ImageExpr<D, F> =>
  flip('flipUpDown', true, image, options);

/** `flipLeftRight` for some images, chosen anew each epoch. */
export const randomFlipLeftRight = <D extends ImageDType, F extends ImageForm>(image: ImageExpr<D, F>, options: RandomFlipOptions = {}): ImageExpr<D, F> =>
  randomFlip('randomFlipLeftRight', false, image, options);

/** `flipUpDown` for some images, chosen anew each epoch. */
export const randomFlipUpDown = <D extends ImageDType, F extends ImageForm>(image: ImageExpr<D, F>, options: RandomFlipOptions = {}): ImageExpr<D, F> =>
  randomFlip('randomFlipUpDown', true, image, options);
