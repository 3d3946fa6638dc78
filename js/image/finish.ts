/** The last steps before a model: the range of the levels, and the order of the axes. */

import { internals } from '../index.js';
import { numberOf, positive } from './arguments.js';
import { extend, type ImageDType, type ImageExpr, type ImageForm } from './chain.js';

/** How to scale levels for a model. */
export interface NormalizeOptions {
  /** One number, or one for each channel. The default is 0. */
  mean?: number | readonly number[];
  /** One number, or one for each channel. The default is 1. */
  std?: number | readonly number[];
  /** The level of white. The default is 255; a `uint16` image must give it. */
  max?: number;
}

function perChannel(name: string, values: unknown, check: (name: string, value: unknown) => number): number[] {
  return (Array.isArray(values) && values.length > 0 ? values : [values]).map((value) => check(name, value));
}

/**
 * `(level / max - mean) / std`. With no options, levels go from 0 to 1.
 * @example normalize(image, { mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] })
 */
export function normalize<F extends ImageForm>(image: ImageExpr<ImageDType, F>, options: NormalizeOptions = {}): ImageExpr<'float32', F> {
  internals.checkOptions('normalize', options, ['mean', 'std', 'max']);
  const mean = perChannel('normalize: mean', options.mean ?? 0, (name, value) => numberOf(name, value, 'a finite number'));
  const std = perChannel('normalize: std', options.std ?? 1, positive), max = options.max === undefined ? null : positive('normalize: max', options.max);
  return extend('normalize', image, () => [{ normalize: { mean, std, max } }]);
}

/** Turns `[height, width, channels]` into `[channels, height, width]`, so that a batch is NCHW. No image operation may follow it. */
export const channelsFirst = <D extends ImageDType, F extends ImageForm>(image: ImageExpr<D, F>): ImageExpr<D, F> =>
  extend('channelsFirst', image, () => ['channelsFirst']);
