/** Differences in how engines read, which no feature test shows. */

const AGENT = globalThis.navigator?.userAgent ?? 'Node';

/** Firefox takes a compressed response that was cut short for a whole one, and buffers without limit what nobody reads. */
export const IS_FIREFOX = /\bGecko\/\d/.test(AGENT);

export const IS_NODE = AGENT.startsWith('Node');

/** Chromium and Node are known to stop downloading what nobody reads. */
export const WAITS_FOR_READER = IS_NODE || AGENT.includes('Chrome/');
