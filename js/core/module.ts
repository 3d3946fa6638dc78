/** Compiles the inlined core on first use. Pool workers are sent the result, and do not bundle this file. */

import wasm from 'inline:wasm';
import { messageOf, MillraceError } from '../errors.js';
import { guarded, instantiate } from './instance.js';

let module: WebAssembly.Module | undefined;

/** Hexadecimal gzips a sixth smaller than base64. The built-in decoder saves 6 ms, but browsers have had it only since 2025. */
export function decodeHex(hex: string): Uint8Array<ArrayBuffer> {
  if ('fromHex' in Uint8Array) return (Uint8Array.fromHex as (text: string) => Uint8Array<ArrayBuffer>)(hex);
  const digits = new TextEncoder().encode(hex), bytes = new Uint8Array(hex.length / 2), value = (digit = 0): number => (digit & 15) + 9 * (digit >> 6);
  for (let i = 0; i < bytes.length; i++) bytes[i] = value(digits[2 * i]) << 4 | value(digits[2 * i + 1]);
  return bytes;
}

/** `compiled` is the core as another thread compiled it. */
export function loadCore(compiled?: WebAssembly.Module): WebAssembly.Module {
  if (module) return module;
  try {
    module = compiled ?? new WebAssembly.Module(decodeHex(wasm));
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
