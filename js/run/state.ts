/** An iterator's position as users store it. */

import { hashOf } from '../core/instance.js';
import { withCore } from '../core/module.js';
import type { Blueprint } from '../dataset/blueprint.js';
import { MillraceError } from '../errors.js';
import { LIVE } from '../io/stamp-text.js';
import { openSaved, type Saved } from '../saved.js';
import { fingerprintOf } from './fingerprint.js';
import { latestStamps, type Stamps } from './stamps.js';

/** Plain JSON, for `iterate({ resumeFrom })`. */
export interface IteratorState extends Saved<'IteratorState'> {
  epoch: number;
  /** How many elements the consumer had taken in that epoch. */
  taken: number;
  /** Stands in for every seed that the pipeline was not given. */
  seed: number;
  /** A fingerprint of each source and stage. */
  pipeline: string[];
  /** The versions of the files last opened. */
  data: Record<string, string>;
  /** Where the stages stood. It only spares reading from the start, and a release that cannot use it does that. */
  shortcut: string;
  checksum: string;
}

export interface Place {
  seed: number;
  epoch: number;
  taken: number;
  shortcut: Uint8Array;
}

/** Stores such as databases may reorder an object's keys, but numbered keys always list in order. */
const checksumOf = ({ epoch, taken, seed, pipeline, data, shortcut }: Omit<IteratorState, 'checksum'>): string =>
  withCore(() => hashOf(JSON.stringify([epoch, taken, seed, pipeline, data, shortcut])));

function checkReplayable({ inputs }: Blueprint, stamps?: Stamps): void {
  const source = inputs.find((input) => input.isOneShot || stamps?.get(input) === LIVE)?.name;
  if (source) throw new MillraceError('FAILED_PRECONDITION', 'this source cannot be read again, so a position in it cannot be saved or resumed', { source });
}

/** The blueprint may be unknown before the first element. */
export function saveState(blueprint: Blueprint | undefined, { seed, epoch, taken, shortcut }: Place, stamps: Stamps): IteratorState {
  if (blueprint) checkReplayable(blueprint, stamps);
  const state = {
    millrace: 'IteratorState', version: 1, epoch, taken, seed,
    pipeline: blueprint ? withCore(() => fingerprintOf(blueprint)) : [],
    data: latestStamps(stamps, blueprint?.inputs ?? []),
    shortcut: btoa(Array.from(shortcut, (byte) => String.fromCharCode(byte)).join('')),
  } as const;
  return { ...state, checksum: checksumOf(state) };
}

export function openState(json: IteratorState | string): IteratorState {
  const state = structuredClone(openSaved('IteratorState', json)) as unknown as IteratorState;
  if (state.checksum !== checksumOf(state)) throw new MillraceError('DATA_LOSS', 'the saved IteratorState is damaged or was edited');
  return state;
}

export const placeOf = (state: IteratorState): Place => ({ ...state, shortcut: Uint8Array.from(atob(state.shortcut), (letter) => letter.charCodeAt(0)) });

export function checkPipeline(blueprint: Blueprint, { pipeline: saved }: IteratorState): void {
  checkReplayable(blueprint);
  const own = withCore(() => fingerprintOf(blueprint)), at = [...own, ''].findIndex((entry, index) => entry !== (saved[index] ?? ''));
  if (at < 0 || saved.length === 0) return;
  const [ours, theirs] = [own[at], saved[at]].map((entry) => entry?.replace(/ \S+$/, '') ?? 'nothing');
  const why = ours === theirs ? `${ours} differs in its options, data or tables` : `this one has ${ours} where that had ${theirs}`;
  throw new MillraceError('FAILED_PRECONDITION', `the state was saved from another pipeline: at step ${at + 1}, ${why}`);
}
