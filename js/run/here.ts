/** Runs a reader on the calling thread, for small jobs that must not wait for a worker. */

import { CheckedPlan, Outlet } from '../core/generated/millrace.js';
import type { Blueprint } from '../dataset/blueprint.js';
import type { BlockSource } from '../io/blocks.js';
import { openLocation } from '../io/open.js';
import type { Input } from '../io/source.js';
import { Driver } from './driver.js';

export const openHere = (input: Input): BlockSource => ('open' in input ? input.open({ run: new AbortController().signal }) : openLocation(input.location));

/** `consume` finds each parcel on the tray, or if it wants `elements`, in the outlet. It returns whether to go on. */
export async function runHere({ plan, inputs }: Blueprint, consume: (outlet: Outlet) => boolean, elements = false): Promise<void> {
  const checked = new CheckedPlan(plan);
  const driver = new Driver(checked, { seed: 0, epoch: 0, helpers: 0, alwaysShare: false }, { inputs, open: (index) => openHere(inputs[index] as Input) });
  const outlet = new Outlet(checked);
  await driver.run(() => {
    if (elements) outlet.load();
    if (!consume(outlet)) driver.stop();
  }).catch((thrown: unknown) => {
    if (!(thrown instanceof WebAssembly.RuntimeError)) outlet.free();
    throw thrown;
  });
  outlet.free();
}
