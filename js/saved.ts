/** The envelope of what users store as JSON. */

import { invalid, MillraceError } from './errors.js';
import { describe, isRecord } from './options.js';

export interface Saved<Kind extends string> {
  millrace: Kind;
  version: 1;
}

/** Takes the JSON as text or as parsed. */
export function openSaved(kind: string, json: unknown): Record<string, unknown> {
  let saved = json;
  try {
    if (typeof json === 'string') saved = JSON.parse(json);
  } catch (cause) {
    throw new MillraceError('DATA_LOSS', `the saved ${kind} is not valid JSON`, { cause });
  }
  if (!isRecord(saved) || saved.millrace !== kind) throw invalid(`expected a saved ${kind}, found ${describe(saved)}`);
  if (saved.version !== 1) throw new MillraceError('UNIMPLEMENTED', `the saved ${kind} has version ${describe(saved.version)}, which needs a later Millrace`);
  return saved;
}
