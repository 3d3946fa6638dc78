/** Reads URLs. `http/source.ts` sets the pace, `http/download.ts` gets the bytes, and `http/reply.ts` makes one request. */

export { type FetchOptions, patienceOf } from './http/options.js';
export { HttpSource } from './http/source.js';
