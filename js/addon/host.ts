/** This thread's instances of the add-ons. It carries the core's notes to them (`src/addon/`, `addons/kit/`). */

import { linkAddOns } from '../core/generated/millrace.js';
import { messageOf } from '../errors.js';

/** An add-on, and the bytes that it loads before it runs an operation. */
export interface AddOnData {
  name: string;
  module: WebAssembly.Module;
  setup: Uint8Array;
}

interface Exports {
  memory: WebAssembly.Memory;
  reserve(length: number): number;
  address(): number;
  length(): number;
  keep(asset: number): void;
  release(asset: number, file: number): void;
  call(asset: number, file: number): void;
}

class Instance {
  readonly exports: Exports;
  readonly kept = new Set<number>();

  constructor(module: WebAssembly.Module) {
    this.exports = new WebAssembly.Instance(module).exports as unknown as Exports;
  }

  put(message: Uint8Array): void {
    const at = this.exports.reserve(message.length) >>> 0;
    new Uint8Array(this.exports.memory.buffer).set(message, at);
  }

  message(): Uint8Array {
    return new Uint8Array(this.exports.memory.buffer, this.exports.address() >>> 0, this.exports.length() >>> 0);
  }
}

const assets = new Map<number, AddOnData>();
/** An instance that traps is taken out of here. It goes on serving the files that it has open. */
const instances = new Map<string, Instance>();
const files = new Map<number, Instance>();

/** Gives the reply, or throws the cause of a trap. */
function carry(asset: number, file: number, message: Uint8Array): Uint8Array {
  if (message.length === 0) {
    files.get(file)?.exports.release(asset, file);
    files.delete(file);
    return new Uint8Array(0);
  }
  const { name, module, setup } = assets.get(asset) as AddOnData;
  let instance = files.get(file) ?? instances.get(name);
  try {
    if (!instance) instances.set(name, instance = new Instance(module));
    if (file) files.set(file, instance);
    if (!instance.kept.has(asset)) {
      instance.put(setup);
      instance.exports.keep(asset);
      instance.kept.add(asset);
    }
    instance.put(message);
    instance.exports.call(asset, file);
    return instance.message();
  } catch (trap) {
    if (instances.get(name) === instance) instances.delete(name);
    throw new TextDecoder().decode(instance?.message().subarray(0, 200)) || messageOf(trap);
  }
}

export function addAddOn(asset: number, data: AddOnData): void {
  linkAddOns(carry);
  assets.set(asset, data);
}

export function dropAddOn(asset: number): void {
  const instance = instances.get(assets.get(asset)?.name ?? '');
  if (instance?.kept.delete(asset)) instance.exports.release(asset, 0);
  assets.delete(asset);
}
