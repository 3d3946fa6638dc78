/** Crops. */

import { internals } from '../index.js';
import { drawOf, type DrawOptions, positive, share, sizeOf } from './arguments.js';
import { extend, type ImageDType, type ImageExpr, type ImageForm, type Size } from './chain.js';
import { RESIZE_OPTIONS, type Resized, type ResizeDType, type ResizeMethod, type ResizeOptions, resizing } from './resize.js';

/** Keeps the middle `[height, width]` of an image, or a fraction of each side. An image that is too small is an error. */
export function centerCrop<D extends ImageDType>(image: ImageExpr<D>, size: Size): ImageExpr<D, 'fixed'>;
export function centerCrop<D extends ImageDType, F extends ImageForm>(image: ImageExpr<D, F>, size: { fraction: number }): ImageExpr<D, F>;
export function centerCrop(image: ImageExpr, size: unknown): ImageExpr {
  if (internals.isRecord(size)) internals.checkOptions('centerCrop', size, ['fraction']);
  const crop = internals.isRecord(size) ? { fraction: share('centerCrop: fraction', size.fraction) } : { center: sizeOf('centerCrop', size) };
  return extend('centerCrop', image, () => [{ crop }]);
}

/** Keeps `[height, width]` at a random place, each equally likely. An image that is too small is an error. */
export function randomCrop<D extends ImageDType>(image: ImageExpr<D>, size: Size, options: DrawOptions = {}): ImageExpr<D, 'fixed'> {
  internals.checkOptions('randomCrop', options, ['draw', 'seed']);
  return extend('randomCrop', image, (draw) => [{ crop: { random: { area: sizeOf('randomCrop', size), draw } } }], drawOf('randomCrop', options));
}

type Bounds = readonly [min: number, max: number];

/** The range of the random crop, and how it is resized. */
export interface RandomResizedCropOptions<M extends ResizeMethod = ResizeMethod, To extends ResizeDType = ResizeDType> extends ResizeOptions<M, To>, DrawOptions {
  /** The crop's share of the image's pixels. The default is `[0.08, 1]`. */
  scale?: Bounds;
  /** The crop's width over its height. The default is `[3 / 4, 4 / 3]`. */
  ratio?: Bounds;
}

function boundsOf(name: string, bounds: unknown, check: (name: string, value: unknown) => number): Bounds {
  if (!Array.isArray(bounds) || bounds.length !== 2 || bounds[0] > bounds[1]) throw internals.invalid(`${name} must be [min, max], found ${internals.describe(bounds)}`);
  return [check(`${name}: min`, bounds[0]), check(`${name}: max`, bounds[1])];
}

/** Crops a part of random size, shape and place, and resizes it to `[height, width]`: the usual augmentation for ImageNet. */
export function randomResizedCrop<D extends ImageDType, M extends ResizeMethod = 'bilinear', To extends ResizeDType = never>(
  image: ImageExpr<D>, size: Size, options: RandomResizedCropOptions<M, To> = {}): ImageExpr<NoInfer<Resized<D, M, To>>, 'fixed'> {
  const name = 'randomResizedCrop';
  internals.checkOptions(name, options, ['scale', 'ratio', 'draw', 'seed', ...RESIZE_OPTIONS]);
  const scale = boundsOf(`${name}: scale`, options.scale ?? [0.08, 1], share), ratio = boundsOf(`${name}: ratio`, options.ratio ?? [3 / 4, 4 / 3], positive);
  const operations = (draw: number): unknown[] => [{ crop: { shaped: { scale, ratio, draw } } }, resizing(name, image, { area: sizeOf(name, size) }, options)];
  return extend(name, image, operations, drawOf(name, options));
}
