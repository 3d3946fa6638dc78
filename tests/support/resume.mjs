// The one check that every reader and stage must pass.
import { assert, plain } from './page.mjs';

/**
 * Saves the state before every `step`th element of `build()`, and resumes each in a dataset built afresh, with
 * another count of workers. Returns the elements.
 */
export async function checkResume(build, { step = 1, name = String(build), ...options } = {}) {
  const iterator = (await build()).iterate({ epoch: 2, ...options }), states = [JSON.stringify(iterator.state())], whole = [];
  for await (const element of iterator) {
    whole.push(plain(element));
    states.push(JSON.stringify(iterator.state()));
  }
  assert.isAbove(whole.length, 2, name);
  for (let at = 0; at < states.length; at += step) {
    const rest = await (await build()).toArray({ ...options, resumeFrom: states[at], workers: 1 + at % 2 });
    assert.deepEqual(rest.map(plain), whole.slice(at), `${name}, resumed at ${at}`);
  }
  return whole;
}
