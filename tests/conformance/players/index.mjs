import datasets from './datasets.mjs';
import readers from './readers.mjs';
import recipes from './recipes.mjs';
import tables from './tables.mjs';

export const PLAYERS = { ...datasets, ...readers, ...recipes, ...tables };
