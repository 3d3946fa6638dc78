/** What is kept across a reload. It is in `localStorage`, since only that can be written while a page unloads. */

import type { IteratorState } from 'millrace';

export type TaskName = 'digits' | 'speeches';

/** As many as the plot in index.html has columns. */
export const EPOCHS = 5;

export interface Checkpoint {
  /** After the last batch that the weights have seen. */
  position: IteratorState;
  /** Each tensor's bytes, in base64. */
  weights: string[];
  /** One for each step. */
  losses: number[];
  epochsDone: number;
}

interface Stored {
  digits: Checkpoint;
  speeches: Checkpoint;
  chosen: TaskName;
}

const PREFIX = 'millrace-demo.';

export function recall<Key extends keyof Stored>(key: Key): Stored[Key] | undefined {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + key) ?? '') as Stored[Key];
  } catch {
    return undefined;
  }
}

/** Returns false if storage is full or forbidden. */
export function store<Key extends keyof Stored>(key: Key, value: Stored[Key] | undefined): boolean {
  try {
    if (value === undefined) localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

/** Whether training is under way. It belongs to the tab's history entry, so a reload goes on by itself and a later visit waits to be asked. */
export const wasTraining = (): boolean => history.state === 'training';
export const noteTraining = (isTraining: boolean): void => history.replaceState(isTraining ? 'training' : null, '');

export function packFloats(values: Float32Array): string {
  const bytes = new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
  let text = '';
  for (let at = 0; at < bytes.length; at += 8192) text += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return btoa(text);
}

export const unpackFloats = (text: string): Float32Array => new Float32Array(Uint8Array.from(atob(text), (byte) => byte.charCodeAt(0)).buffer);
