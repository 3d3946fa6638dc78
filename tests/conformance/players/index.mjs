import datasets from './datasets.mjs';
import images from './images.mjs';
import parsers from './parsers.mjs';
import queues from './queues.mjs';
import readers from './readers.mjs';
import recipes from './recipes.mjs';
import strings from './strings.mjs';
import tables from './tables.mjs';
import tensors from './tensors.mjs';

export const PLAYERS = { ...datasets, ...images, ...parsers, ...queues, ...readers, ...recipes, ...strings, ...tables, ...tensors };
