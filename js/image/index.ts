export type { DrawOptions } from './arguments.js';
export type { ImageDType, ImageExpr, ImageForm, Size } from './chain.js';
export { centerCrop, randomCrop, randomResizedCrop, type RandomResizedCropOptions } from './crop.js';
export { decodeImage, type DecodeImageOptions } from './decode.js';
export { channelsFirst, normalize, type NormalizeOptions } from './finish.js';
export { flipLeftRight, type FlipOptions, flipUpDown, randomFlipLeftRight, type RandomFlipOptions, randomFlipUpDown } from './flip.js';
export { resize, type ResizeMethod, type ResizeOptions } from './resize.js';
