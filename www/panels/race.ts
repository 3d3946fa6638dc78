/** The race against tfjs-data. */

import { byId, count, duration, messageOf, say, size } from '../dom.js';
import millraceSource from '../jobs/race-millrace.ts?source';
import tfjsSource from '../jobs/race-tfjs.ts?source';
import type { prepare } from '../race/course.js';
import { measure, type Result } from '../race/measure.js';
import { showCode } from '../views/code.js';

const NAMES = { millrace: 'Millrace', tfjs: 'tfjs-data' }, LANES = ['millrace', 'tfjs'] as const;
type Lane = typeof LANES[number];

/** Lets the page paint, and the last loader's garbage be collected, before the clock starts. */
const settle = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, 300));

function drawLane(lane: Lane, share: number, { ms, freezeMs, checksum }: Partial<Result>): void {
  byId<HTMLProgressElement>(`${lane}-progress`).value = share;
  say(`${lane}-time`, ms === undefined ? '–' : duration(ms));
  say(`${lane}-freeze`, freezeMs === undefined ? '–' : duration(freezeMs));
  say(`${lane}-checksum`, checksum?.toString(16).padStart(8, '0') ?? '–');
}

function verdict({ millrace, tfjs }: Record<Lane, Result>, rows: number, bytes: number): string {
  if (millrace.rows !== rows || tfjs.rows !== rows || millrace.checksum !== tfjs.checksum) {
    throw new Error(`The results differ, so the times mean nothing. Of ${count(rows)} rows, Millrace gave ${count(millrace.rows)} and tfjs-data ${count(tfjs.rows)}.`);
  }
  const ratio = tfjs.ms / millrace.ms;
  return `${ratio >= 1 ? NAMES.millrace : NAMES.tfjs} was ${Math.max(ratio, 1 / ratio).toFixed(1)} times as fast. Both gave the same ${count(rows)} rows from ${size(bytes)}.`;
}

let course: Awaited<ReturnType<typeof prepare>> | undefined;

async function race(): Promise<string> {
  for (const lane of LANES) drawLane(lane, 0, {});
  say('race-status', 'Getting ready…');
  const { loaders, words, warmUp, file, rows } = course ??= await (await import('../race/course.js')).prepare();
  const results = {} as Record<Lane, Result>;
  let wasHidden = document.hidden;
  document.onvisibilitychange = () => { wasHidden = true; };
  for (const lane of LANES) {
    say('race-status', `${NAMES[lane]} is running…`);
    await measure(loaders[lane](warmUp, words));
    await settle();
    results[lane] = await measure(loaders[lane](file, words), (done, ms) => drawLane(lane, done / rows, { ms }));
    drawLane(lane, results[lane].rows / rows, results[lane]);
  }
  if (wasHidden) throw new Error('The tab was hidden, and a hidden tab draws no frames. Race again with it in view.');
  return verdict(results, rows, file.size);
}

export function setUpRace(pauseTraining: () => Promise<void>): void {
  const button = byId('go');
  button.onclick = async () => {
    // A button that was really disabled would lose the focus.
    if (button.ariaDisabled === 'true') return;
    button.ariaDisabled = 'true';
    say('race-error', '');
    try {
      byId('controls').inert = byId('drain').inert = true;
      await pauseTraining();
      say('race-status', await race());
    } catch (error) {
      say('race-status', '');
      say('race-error', messageOf(error));
    }
    byId('controls').inert = byId('drain').inert = false;
    button.ariaDisabled = 'false';
    say('go', 'Race again');
  };
  showCode('race-code', { 'race-millrace.ts': millraceSource, 'race-tfjs.ts': tfjsSource });
}
