import { centerCrop, decodeImage, flipLeftRight, resize } from '../../../dist/image.js';
import { transform } from '../../../dist/index.js';
import { bytesOf, tensorOf } from '../codec.mjs';

const compute = (image, change) => transform((row) => ({ result: change(row.image) }))({ image: tensorOf(image) }).result;

/** TensorFlow ignores EXIF orientation. */
const decode = ({ contents, channels = 0, dtype = 'uint8' }) =>
  transform((row) => ({ image: decodeImage(row.file, { channels, dtype, orient: false }) }), { fields: { file: 'bytes' } })({ file: bytesOf(contents) }).image;

const isJpeg = (contents) => bytesOf(contents).toHex().startsWith('ffd8');
const isPng = (contents) => bytesOf(contents).toHex().startsWith('89504e47');

/** The browser's own decoding of an opaque image, as RGBA. */
async function browserPixels(contents) {
  const bitmap = await createImageBitmap(new Blob([bytesOf(contents)])), { width, height } = bitmap;
  const canvas = new OffscreenCanvas(width, height).getContext('2d');
  canvas.drawImage(bitmap, 0, 0);
  return { dtype: 'uint8', shape: [height, width, 4], values: [...canvas.getImageData(0, 0, width, height).data] };
}

const DECODING = {
  play: decode,
  rules: {
    'a JPEG may be given an alpha channel': async ({ contents, channels }) =>
      channels === 4 && isJpeg(contents) && { expect: await browserPixels(contents), tolerance: { max_abs: 12, mean_abs: 1.5 } },
    'a damaged image is DATA_LOSS': ({ contents }, { error }) => error && (isJpeg(contents) || isPng(contents)) && { error: 'DATA_LOSS' },
    'an added alpha channel is opaque'({ contents, channels, dtype }, { expect }) {
      const file = bytesOf(contents), depth = file[24];
      if (channels !== 4 || !isPng(contents) || depth >= 8 || new TextDecoder('latin1').decode(file).includes('tRNS')) return undefined;
      return { expect: { ...expect, values: expect.values.map((level, at) => (at % 4 < 3 ? level : dtype === 'uint16' ? 65535 : 255)) } };
    },
  },
};

export default {
  decode_jpeg: DECODING,
  decode_png: DECODING,

  resize: {
    play: ({ image, size, method = 'bilinear', antialias = false }) => compute(image, (pixels) => resize(pixels, size, { method, antialias })),
  },

  resize_bilinear_v1: {
    play({ image, size, align_corners, half_pixel_centers }) {
      // Asking for two samplings at once is spelt as one that does not exist.
      const sampling = [align_corners && 'alignCorners', half_pixel_centers && 'halfPixel'].filter(Boolean).join(' and ') || 'tf1';
      return compute(image, (pixels) => resize(pixels, size, { sampling }));
    },
  },

  central_crop: {
    play: ({ image, central_fraction }) => compute(image, (pixels) => centerCrop(pixels, { fraction: central_fraction })),
  },

  flip_left_right: {
    play: ({ image }) => compute(image, (pixels) => flipLeftRight(pixels)),
  },
};
