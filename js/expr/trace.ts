/** Runs a `map` or `filter` callback once, on symbolic fields, and records what it built as a program. */

import type { Asset } from '../asset.js';
import type { Field, Node, Op, Program } from '../core/plan.js';
import { invalid } from '../errors.js';
import { describe } from '../options.js';

/** One recorded operation. */
export interface Step {
  name: string;
  op: Op;
  inputs: readonly Step[];
  asset?: Asset | undefined;
}

export const PLAIN_JS_HINT = 'Use methods such as a.eq(b) and a.and(b), where(condition, a, b), or mapJs for plain JavaScript';

/** The steps that the running callback has made and must use. */
let made: Set<Step> | undefined;

export function record(step: Step): Step {
  made?.add(step);
  return step;
}

/** Excuses a step that a later one has taken over. */
export function consume(step: Step): void {
  made?.delete(step);
}

/** The row that a callback gets. Each read of a field is a step, so that `row.a ? x : y` is caught. */
function symbolicRow(names: readonly string[], wrap: (step: Step) => unknown, steps: Set<Step>): object {
  const known = new Set(names), reads = new Map<string, Step[]>();
  let described: string | symbol | undefined, omitted = new Map<string | symbol, Step[]>();
  return new Proxy({}, {
    has: (_, name) => known.has(name as string),
    // `...row` lists the fields, then describes and reads each. `{ a, ...rest }` reads `a` first and never describes it.
    ownKeys() {
      omitted = new Map([...reads].map(([name, earlier]) => [name, [...earlier]]));
      for (const step of [...omitted.values()].flat()) steps.delete(step);
      return [...names];
    },
    getOwnPropertyDescriptor(_, name) {
      described = name;
      for (const step of omitted.get(name) ?? []) steps.add(step);
      return known.has(name as string) ? { enumerable: true, configurable: true } : undefined;
    },
    get(_, name) {
      if (typeof name === 'symbol' || (name === 'then' && !known.has(name))) return undefined;
      if (!known.has(name)) throw invalid(`there is no such field; the fields are ${names.join(', ')}`, { field: name });
      const step: Step = { name: `row.${name}`, op: { field: name }, inputs: [] };
      if (described !== name) reads.set(name, [...reads.get(name) ?? [], record(step)]);
      described = undefined;
      return wrap(step);
    },
    set() {
      throw invalid('the row cannot be changed; return the new fields, as in { ...row, name: value }');
    },
  });
}

/**
 * `a || b` gives `a` without building `b`, so it leaves no trace. This finds it in the callback's text instead:
 * the name of each method called, or property read, just before a `||`, and '' for a variable that has a condition after it.
 */
function namesBeforeOr(callback: unknown): string[] {
  let text = String(callback);
  if (!text.includes('||')) return [];
  text = text.replace(/(["'`])(?:\\.|(?!\1).)*\1|\/\/.*|\/\*[^]*?\*\//g, '');
  const names: string[] = [];
  // Innermost parentheses are taken away in turn, a call's arguments leaving "#".
  for (let before; before !== text;) {
    names.push(...Array.from(text.matchAll(/\.(\w+#?)\s*\|\|/g), ([, name]) => name as string));
    if (/(?<![.\w$])[\w$]+\s*\|\|\s*[\w$.#]+\.(eq|ne|[lg][te]|and|or|not|contains|any|all)#/.test(text)) names.push('');
    before = text;
    text = text.replace(/(\.\w+)?\(([^()]*)\)/g, (_, method: string | undefined, inside: string) => (method ? `${method}#` : inside));
  }
  return names;
}

export interface Symbols {
  wrap: (step: Step) => unknown;
  /** `undefined` for what is not an expression. */
  unwrap: (value: unknown) => Step | undefined;
}

/** `resultsOf` names the expressions in what the callback returns. */
export function trace(
  operation: string,
  fields: readonly Field[],
  { wrap, unwrap }: Symbols,
  callback: (row: never) => unknown,
  resultsOf: (returned: unknown) => [string, unknown][],
): { program: Program; assets: Asset[] } {
  const outer = made, steps = made = new Set<Step>();
  let results;
  try {
    results = resultsOf(callback(symbolicRow(fields.map((field) => field.name), wrap, steps) as never));
  } finally {
    made = outer;
  }

  const nodes: Node[] = [], numbers = new Map<Step, number>(), assets: Asset[] = [];
  function add(step: Step): number {
    let number = numbers.get(step);
    if (number === undefined) {
      number = nodes.push({ name: step.name, op: step.op, inputs: step.inputs.map(add) }) - 1;
      numbers.set(step, number);
      if (step.asset) assets.push(step.asset);
    }
    return number;
  }
  const outputs = results.map(([name, value]): [string, number] => {
    const step = unwrap(value);
    if (!step) throw invalid(`${operation}: expected an expression, found ${describe(value)}. ${PLAIN_JS_HINT}`, { field: name || undefined });
    return [name, add(step)];
  });
  const why = `JavaScript's &&, ||, !, ===, ?: and if cannot see the values. ${PLAIN_JS_HINT}`;
  const dropped = [...steps].findLast((step) => !numbers.has(step));
  if (dropped) throw invalid(`${operation}: the result of ${dropped.name} is never used. ${why}`);
  const isFlag = (name: string): boolean => fields.some((field) => field.name === name && field.type.dtype === 'bool');
  for (const name of namesBeforeOr(callback)) {
    const wanted = name.endsWith('#') ? name.slice(0, -1) : isFlag(name) && `row.${name}`;
    if (name === '' || nodes.some((node) => node.name === wanted)) throw invalid(`${operation}: the || after ${wanted || 'a variable'} would ignore its right side. ${why}`);
  }
  return { program: { nodes, outputs }, assets };
}
