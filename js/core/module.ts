/** Compiles the inlined core on first use. Pool workers are sent the result, and do not bundle this file. */

import base64 from 'inline:wasm';
import { messageOf, MillraceError } from '../errors.js';
import { guarded, instantiate } from './instance.js';

let module: WebAssembly.Module | undefined;

export function loadCore(): WebAssembly.Module {
  if (module) return module;
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  try {
    module = new WebAssembly.Module(bytes);
  } catch (cause) {
    const needs = "Millrace needs WebAssembly with SIMD, and 'wasm-unsafe-eval' in any content security policy";
    throw new MillraceError('FAILED_PRECONDITION', `${needs} (${messageOf(cause)})`, { cause });
  }
  instantiate(module);
  return module;
}

/** Calls into the core from the public API. */
export function withCore<T>(call: () => T): T {
  loadCore();
  return guarded(call);
}
