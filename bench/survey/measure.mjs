// Times one case of the survey, in a page or in Node.
import { CASES } from './cases.mjs';
import { makeFile } from './inputs.mjs';

async function time(batches) {
  const start = performance.now();
  let values = 0;
  for await (const batch of batches()) values += batch.length;
  return { ms: performance.now() - start, values };
}

const median = (numbers) => Number(numbers.toSorted((a, b) => a - b)[numbers.length >> 1].toPrecision(3));

export const names = () => Object.keys(CASES);

/** Milliseconds, with tables built beforehand. The first small run is cold if the page is new. */
export async function measure(name, bytes, rounds) {
  const { input, prepare = (file) => file, warm, ours, byHand } = CASES[name], small = await prepare(await makeFile(input, 0));
  warm?.();
  const smallMs = [];
  for (let round = 0; round < 10; round++) smallMs.push((await time(() => ours(small))).ms);
  const file = await makeFile(input, bytes), large = await prepare(file), runs = { ours: [], byHand: [], read: [] };
  for (let round = 0; round < rounds; round++) {
    const timed = { ours: await time(() => ours(large)), byHand: await time(() => byHand(large)), read: await time(() => file.stream()) };
    if (timed.ours.values !== timed.byHand.values) throw new Error(`Millrace gave ${timed.ours.values} values, and JavaScript ${timed.byHand.values}`);
    for (const way in runs) runs[way].push(timed[way].ms);
  }
  const [oursMs, byHandMs, readMs] = Object.values(runs).map(median);
  return { ratio: median([byHandMs / oursMs]), oursMs, byHandMs, readMs, smallFirstMs: median([smallMs[0]]), smallWarmMs: median(smallMs.slice(1)) };
}
