/** The loss curve. The plot stretches to fit its box, so its labels are ordinary text around it. */

import { byId, element, say } from '../dom.js';

const SMOOTHED_STEPS = 25;

/** `expectedSteps` is the width of the plot. */
export function drawCurve(losses: readonly number[], expectedSteps: number): void {
  let mean = 0;
  const smooth = losses.map((loss, step) => mean += (loss - mean) / Math.min(step + 1, SMOOTHED_STEPS));
  const top = Math.max(0.5, Math.ceil(2 * Math.max(...smooth)) / 2), width = Math.max(expectedSteps, losses.length);
  const points = (values: readonly number[]): string =>
    values.map((value, step) => `${(100 * step / width).toFixed(2)},${(100 - 100 * Math.min(1, value / top)).toFixed(1)}`).join(' ');
  byId('curve-raw').setAttribute('points', points(losses));
  byId('curve-smooth').setAttribute('points', points(smooth));
  byId('curve-scale').replaceChildren(...[top, top / 2, 0].map((value) => element('span', '', losses.length > 0 ? String(value) : '')));
  say('loss', losses.length > 0 ? mean.toFixed(3) : '–');
}
