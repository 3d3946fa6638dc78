/** From a file's bytes to pixels. */

import { type Expr, internals } from '../index.js';
import { flag } from './arguments.js';
import { type ImageExpr, startChain } from './chain.js';

/** How to turn a file into pixels. */
export interface DecodeImageOptions<D extends 'uint8' | 'uint16' = 'uint8' | 'uint16'> {
  /** 1 is grey, 3 RGB (the default) and 4 RGBA. With 0, each image has as many as its file. */
  channels?: 0 | 1 | 3 | 4;
  /** The default is `uint8`. `uint16` keeps all of a 16-bit PNG, and scales other images up to 65535. */
  dtype?: D;
  /** For label masks: one channel of the stored numbers, which are a palette's indices or a grey image's unscaled levels. */
  indices?: boolean;
  /** Whether to turn the image upright as its EXIF data says. The default is `true`. */
  orient?: boolean;
  /** An image with more pixels is refused before any are allocated. The default is 100 million. */
  maxPixels?: number;
}

/**
 * Decodes a JPEG, PNG or WebP file to `[height, width, channels]`, with the same pixels in every browser.
 * @example files(picked).map((row) => ({ image: decodeImage(row.bytes) }))
 */
export function decodeImage<D extends 'uint8' | 'uint16' = 'uint8'>(file: Expr<'bytes', 'scalar'>, options: DecodeImageOptions<D> = {}): ImageExpr<NoInfer<D>, 'varying'> {
  internals.checkOptions('decodeImage', options, ['channels', 'dtype', 'indices', 'orient', 'maxPixels']);
  const indices = flag('decodeImage: indices', options.indices ?? false);
  const decoding = {
    channels: indices
      ? internals.oneOf('decodeImage: with `indices`, channels', options.channels ?? 1, [1])
      : internals.oneOf('decodeImage: channels', options.channels ?? 3, [0, 1, 3, 4]),
    dtype: internals.oneOf('decodeImage: dtype', options.dtype ?? 'uint8', ['uint8', 'uint16']),
    indices,
    orient: flag('decodeImage: orient', options.orient ?? true),
    maxPixels: internals.integer('decodeImage: maxPixels', options.maxPixels ?? 100_000_000, 1, Number.MAX_SAFE_INTEGER),
  };
  return startChain(file, decoding);
}
