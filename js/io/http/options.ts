/** The `fetch` option. */

import { integer } from '../../options.js';

export interface Patience {
  /** How often a failed request is tried again without any new byte arriving. The default is 10. */
  retries: number;
  /** A download that is silent for this long has failed. The default is 30,000; `Infinity` waits for ever. */
  stallMs: number;
}

/** What `fetch` takes, such as `headers` and `credentials`, and how to treat a bad network. */
export type FetchOptions = Omit<RequestInit, 'signal'> & Partial<Patience>;

export interface UrlLocation {
  url: string;
  init: FetchOptions;
  isPiece?: boolean;
}

/** Checks the options that are ours, and fills in their defaults. */
export const patienceOf = ({ retries = 10, stallMs = 30_000 }: FetchOptions): Patience => ({
  retries: retries === Infinity ? retries : integer('fetch.retries', retries, 0),
  stallMs: stallMs === Infinity ? stallMs : integer('fetch.stallMs', stallMs, 1),
});

/** Whether asking twice does no harm. */
export const isRepeatable = ({ init }: UrlLocation): boolean => (init.method ?? 'GET').toUpperCase() === 'GET';
