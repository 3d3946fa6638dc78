/** Assets: the lookup tables and add-ons that plans name by number, and of which each worker needs a copy. */

import { type AddOnData, addAddOn, dropAddOn } from './addon/host.js';
import { tableDrop, tableUnpack } from './core/generated/millrace.js';
import { tray } from './core/instance.js';

export type AssetData = { table: Uint8Array<ArrayBuffer> } | AddOnData;

export interface Asset {
  readonly handle: number;
  /** What another thread needs for its copy. */
  pack(): AssetData;
  /** The same for equal assets, on any page. */
  fingerprint(): string;
}

export function addAsset(handle: number, data: AssetData): void {
  if (!('table' in data)) return addAddOn(handle, data);
  tray.put(data.table);
  tableUnpack(handle);
}

export function dropAsset(handle: number): void {
  tableDrop(handle);
  dropAddOn(handle);
}
