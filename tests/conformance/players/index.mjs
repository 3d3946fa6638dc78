import datasets from './datasets.mjs';
import queues from './queues.mjs';
import readers from './readers.mjs';
import recipes from './recipes.mjs';
import tables from './tables.mjs';

export const PLAYERS = { ...datasets, ...queues, ...readers, ...recipes, ...tables };
