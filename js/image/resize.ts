/** Resizing. */

import { internals } from '../index.js';
import { flag, MAX_SIDE, sizeOf } from './arguments.js';
import { extend, holdsLabels, type ImageDType, type ImageExpr, type ImageForm, type Size } from './chain.js';

/** How a new pixel is made from the old ones. */
export type ResizeMethod = 'bilinear' | 'bicubic' | 'nearest';
export type ResizeDType = 'uint8' | 'float32';

/** How to resize. */
export interface ResizeOptions<M extends ResizeMethod = ResizeMethod, To extends ResizeDType = ResizeDType> {
  /** The default is `bilinear`. Masks need `nearest`. */
  method?: M;
  /** Averages over all the pixels that shrink into one, as Pillow and torchvision do. The default is `false`, as in TensorFlow. */
  antialias?: boolean;
  /** Where the samples lie. The default is `halfPixel`. The others are for models trained with TensorFlow 1's default, or its `align_corners`. */
  sampling?: 'halfPixel' | 'tf1' | 'alignCorners';
  /** By default `float32`, or the image's own with `nearest`. Levels are never rescaled; `uint8` rounds and clamps them. */
  dtype?: To;
}

/** The dtype that resizing gives. `To` is `never` where none was asked for. */
export type Resized<D extends ImageDType, M extends ResizeMethod, To extends ResizeDType> = [To] extends [never] ? M extends 'nearest' ? D : 'float32' : To;

export const RESIZE_OPTIONS = ['method', 'antialias', 'sampling', 'dtype'];

export function resizing(name: string, image: ImageExpr, target: unknown, options: ResizeOptions): unknown {
  const method = internals.oneOf(`${name}: method`, options.method ?? 'bilinear', ['bilinear', 'bicubic', 'nearest']);
  const sampling = internals.oneOf(`${name}: sampling`, options.sampling ?? 'halfPixel', ['halfPixel', 'tf1', 'alignCorners']);
  const antialias = flag(`${name}: antialias`, options.antialias ?? false);
  if (sampling !== 'halfPixel' && (antialias || method === 'bicubic')) throw internals.invalid(`${name}: bicubic and antialiased resizing need the sampling halfPixel`);
  if (method !== 'nearest' && holdsLabels(image)) throw internals.invalid(`${name}: ${method} would blend the labels of a mask; use { method: 'nearest' }`);
  const dtype = options.dtype === undefined ? null : internals.oneOf(`${name}: dtype`, options.dtype, ['uint8', 'float32']);
  return { resize: { target, method, sampling, antialias, dtype } };
}

/**
 * Stretches an image to `[height, width]`, or scales it in proportion until its shorter side has a given length.
 * @example resize(decodeImage(row.jpg), [224, 224])   // float32 [224, 224, 3], levels 0 to 255
 */
export function resize<D extends ImageDType, M extends ResizeMethod = 'bilinear', To extends ResizeDType = never>(
  image: ImageExpr<D>, size: Size, options?: ResizeOptions<M, To>): ImageExpr<NoInfer<Resized<D, M, To>>, 'fixed'>;
export function resize<D extends ImageDType, F extends ImageForm, M extends ResizeMethod = 'bilinear', To extends ResizeDType = never>(
  image: ImageExpr<D, F>, size: { shorterSide: number }, options?: ResizeOptions<M, To>): ImageExpr<NoInfer<Resized<D, M, To>>, F>;
export function resize(image: ImageExpr, size: unknown, options: ResizeOptions = {}): ImageExpr {
  internals.checkOptions('resize', options, RESIZE_OPTIONS);
  if (internals.isRecord(size)) internals.checkOptions('resize', size, ['shorterSide']);
  const target = internals.isRecord(size)
    ? { shorterSide: internals.integer('resize: shorterSide', size.shorterSide, 1, MAX_SIDE) }
    : { area: sizeOf('resize', size) };
  return extend('resize', image, () => [resizing('resize', image, target, options)]);
}
