/** An add-on as its own TypeScript sees it. */

import type { Asset } from '../asset.js';
import { hashOf } from '../core/instance.js';
import { decodeHex, withCore } from '../core/module.js';
import type { Field } from '../core/plan.js';
import { type Blueprint, readInputs } from '../dataset/blueprint.js';
import { apply, Expr } from '../expr/expr.js';
import type { Input, ReaderOptions } from '../io/source.js';
import { newAsset } from '../run/pool.js';
import { addAddOn, type AddOnData } from './host.js';

const modules = new Map<string, WebAssembly.Module>();

function compile(name: string, packed: string): WebAssembly.Module {
  const module = modules.get(name) ?? withCore(() => new WebAssembly.Module(decodeHex(packed)));
  modules.set(name, module);
  return module;
}

export class AddOn implements Asset {
  readonly handle: number;
  readonly #data: AddOnData;
  #fingerprint: string | undefined;

  /** Compiles the module if it is new. `packed` is what `inline:NAME` gives, and each thread's `load` gets `setup`. */
  constructor(name: string, packed: string, setup: Uint8Array = new Uint8Array(0)) {
    this.#data = { name, module: compile(name, packed), setup };
    this.handle = newAsset(this);
    addAddOn(this.handle, this.#data);
  }

  pack(): AddOnData {
    return this.#data;
  }

  fingerprint(): string {
    return this.#fingerprint ??= `${this.#data.name} ${hashOf(this.#data.setup)}`;
  }

  /** Records an operation, of which the first `count` results are wanted. `name` is for messages. */
  call(name: string, options: unknown, operands: readonly unknown[], count = 1): Expr[] {
    const inputs = [apply(name, { addOn: { asset: this.handle, options: JSON.stringify(options) } }, operands, this).step];
    return Array.from({ length: count }, (_, part) => (count === 1 ? apply(name, { part }, inputs.map((step) => new Expr(step))) : new Expr({ name, op: { part }, inputs })));
  }

  /** A reader whose files the add-on scans, into rows of `fields`. */
  read(inputs: readonly Input[], readerOptions: ReaderOptions, options: unknown, fields: readonly Field[]): Blueprint {
    return readInputs(inputs, readerOptions, { addOn: [{ asset: this.handle, options: JSON.stringify(options) }, [...fields]] }, [this]);
  }
}
