// Plays cases in the page and compares the outcomes.
//
// A player is `{ play(args), rules }`. `play` gives a result, or an async iterable of them for a dataset. Each rule
// is a difference from TensorFlow that docs/tensorflow.md lists: a function of the arguments and TensorFlow's outcome
// that gives our outcome where it applies. Rules never call Millrace.
import { MillraceError } from '../../dist/index.js';
import { canonical } from './codec.mjs';
import { PLAYERS } from './players/index.mjs';

async function outcomeOf(player, args) {
  const yielded = [];
  try {
    const result = await player.play(args);
    if (!result?.[Symbol.asyncIterator]) return { expect: result };
    for await (const item of result) yielded.push(item);
    return { expect: yielded };
  } catch (error) {
    if (!(error instanceof MillraceError)) throw error;
    return { error: error.code, message: error.message, before_error: yielded };
  }
}

const show = (value) => JSON.stringify(canonical(value));

/** Compares two dense tensors whose values may differ within limits. */
function excess(actual, expected, { max_abs: maxAbs, mean_abs: meanAbs = Infinity }) {
  const [found, wanted] = [actual, expected].map(canonical), [foundType, wantedType] = [found, wanted].map(({ dtype, shape }) => `${dtype} [${shape}]`);
  if (foundType !== wantedType) return `expected ${wantedType}, found ${foundType}`;
  const gaps = wanted.values.map((value, at) => (value === found.values[at] ? 0 : Math.abs(value - found.values[at])));
  const largest = gaps.reduce((a, b) => Math.max(a, b), 0), mean = gaps.reduce((a, b) => a + b, 0) / Math.max(1, gaps.length);
  return largest <= maxAbs && mean <= meanAbs ? undefined : `the values differ by up to ${largest}, and by ${mean} on average`;
}

function mismatch(actual, expected, args, { normalize = (result) => result }) {
  if (expected.error || actual.error) {
    if (actual.error !== expected.error) return `expected ${expected.error ?? 'success'}, found ${actual.error ? `${actual.error}: ${actual.message}` : show(actual.expect)}`;
    if (!expected.before_error || args.compression) return undefined;
  }
  if (expected.tolerance) return excess(actual.expect, expected.expect, expected.tolerance);
  const [found, wanted] = [actual, expected].map((outcome) => show(outcome.error ? outcome.before_error : normalize(outcome.expect)));
  if (found === wanted) return undefined;
  const from = Math.max(0, [...wanted].findIndex((letter, at) => letter !== found[at]) - 200);
  return `from character ${from}, expected ${wanted.slice(from, from + 400)}, found ${found.slice(from, from + 400)}`;
}

async function judge(player, vector) {
  if (!player) return { failure: 'this op cannot be played' };
  const actual = await outcomeOf(player, vector.args);
  for (const [rule, apply] of Object.entries(player.rules ?? {})) {
    const ours = await apply(vector.args, vector);
    if (!ours || !mismatch(ours, vector, vector.args, player)) continue;
    const failure = mismatch(actual, ours, vector.args, player);
    return failure ? { failure: `by the rule "${rule}", ${failure}` } : { rule };
  }
  return { failure: mismatch(actual, vector, vector.args, player) };
}

export async function judgeAll(op, lines) {
  const verdicts = [];
  for (const vector of lines.map((line) => JSON.parse(line))) {
    verdicts.push({ name: vector.name, ...await judge(PLAYERS[op], vector).catch((error) => ({ failure: error.stack })) });
  }
  return verdicts;
}
