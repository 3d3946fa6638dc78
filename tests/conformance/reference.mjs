// Plain implementations that the rules use to say what our result must be.
import { textOf } from './codec.mjs';

export const INVALID = { error: 'INVALID_ARGUMENT' };

/** The lines of a UTF-8 file by our rules. */
export function linesOf(file) {
  const lines = textOf(file).replace(/^\ufeff/, '').split(/\r\n|\r|\n/);
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines;
}

/** Whether TensorFlow cuts this file into other lines than we do. */
export const hasOddLines = (file) => /^\ufeff|\r(?!\n)/.test(textOf(file));

export const wordsOf = (line) => line.split(/[ \t-\r]+/).filter(Boolean);

export const groups = (rows, size) => Array.from({ length: Math.ceil(rows.length / size) }, (_, i) => rows.slice(i * size, (i + 1) * size));

export const vector = (dtype, values) => ({ dtype, shape: [values.length], values });

export function padded(dtype, rows, pad, width = Math.max(...rows.map((row) => row.length))) {
  return { dtype, shape: [rows.length, width], values: rows.flatMap((row) => [...row, ...Array(width - row.length).fill(pad)]) };
}

export const scalar = (dtype, value) => ({ dtype, shape: [], values: [value] });

/** Lists of any lengths as a sparse matrix. */
export function sparse(dtype, rows) {
  const indices = rows.flatMap((row, i) => row.map((_, j) => [i, j]));
  return { indices, values: vector(dtype, rows.flat()), shape: [rows.length, Math.max(0, ...rows.map((row) => row.length))] };
}

/** The values in each row of a sparse matrix. */
export const rowsOf = ({ indices, values, shape }) => Array.from({ length: shape[0] }, (_, row) => values.values.filter((_, i) => indices[i][0] === row));

export const range = (length) => Array.from({ length }, (_, i) => i);
