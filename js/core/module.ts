/** Compiles the inlined core on first use. Pool workers are sent the result, and do not bundle this file. */

import wasm from 'inline:wasm';
import { messageOf, MillraceError } from '../errors.js';
import { guarded, instantiate } from './instance.js';

let module: WebAssembly.Module | undefined;

/** The built-in decoder takes 6 ms off the first batch, but browsers have had it only since 2025. */
export function decodeBase64(base64: string): Uint8Array<ArrayBuffer> {
  if ('fromBase64' in Uint8Array) return (Uint8Array.fromBase64 as (text: string) => Uint8Array<ArrayBuffer>)(base64);
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/** `compiled` is the core as another thread compiled it. */
export function loadCore(compiled?: WebAssembly.Module): WebAssembly.Module {
  if (module) return module;
  try {
    module = compiled ?? new WebAssembly.Module(decodeBase64(wasm));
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
