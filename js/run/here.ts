/** Runs a reader on the calling thread, for small jobs that must not wait for a worker. */

import { CheckedPlan, Outlet } from '../core/generated/millrace.js';
import type { Blueprint } from '../dataset/blueprint.js';
import { type BlockSource, type Extent, WHOLE } from '../io/blocks.js';
import { openLocation } from '../io/open.js';
import type { Input, Opening } from '../io/source.js';
import { ElementReader } from '../tensor/read.js';
import type { Element } from '../tensor/types.js';
import { Driver } from './driver.js';

export const openHere = (input: Input, extent: Extent = WHOLE): BlockSource =>
  ('location' in input ? openLocation(input.location, extent) : (input as { open(opening: Opening): BlockSource }).open({ run: new AbortController().signal, extent }));

function drive(plan: CheckedPlan, inputs: readonly Input[], forOutlet: boolean, consume: () => boolean): Promise<void> {
  const options = { seed: 0, epoch: 0, helpers: 0, alwaysShare: false, memoryBytes: 0 };
  const driver = new Driver(plan, options, { inputs, open: (index, extent) => openHere(inputs[index] as Input, extent) });
  return driver.run(forOutlet, () => void (consume() || driver.stop()));
}

/** `consume` finds each parcel on the tray, and returns whether to go on. */
export function runHere({ plan, inputs }: Blueprint, consume: () => boolean): Promise<void> {
  const checked = new CheckedPlan(plan);
  return drive(checked, inputs, false, consume).finally(() => checked.free());
}

/** `consume` gets each element, and returns whether to go on. */
export async function readHere({ plan, inputs, fields }: Blueprint, consume: (element: Element) => boolean): Promise<void> {
  const [checked, outlet, reader] = [new CheckedPlan(plan), new Outlet(new CheckedPlan(plan)), new ElementReader(fields)];
  await drive(checked, inputs, true, () => {
    outlet.load();
    while (outlet.next()) if (!consume(reader.readTray())) return false;
    return true;
  }).finally(() => checked.free());
  outlet.free();
}
