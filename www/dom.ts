/** Small helpers for the page. Every string goes in as text, never as markup. */

export const byId = <T extends HTMLElement = HTMLElement>(id: string): T => document.getElementById(id) as T;

/** Leaves an unchanged text alone, so that a live region does not repeat itself. */
export function say(id: string, text: string): void {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export function element<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, className = '', ...children: (Node | string)[]): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** A bar that is `share` full. The number that it stands for is always written beside it. */
export function bar(share: number): HTMLElement {
  const made = element('span', 'bar');
  made.style.setProperty('--share', String(share));
  return made;
}

export const count = (value: number): string => Math.round(value).toLocaleString('en');
export const counted = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
export const percent = (share: number, digits = 0): string => `${(100 * share).toFixed(digits)}%`;
export const duration = (ms: number): string => (ms < 1000 ? `${count(ms)} ms` : `${(ms / 1000).toFixed(2)} s`);
export const size = (bytes: number): string => (bytes < 1e3 ? counted(bytes, 'byte') : bytes < 1e6 ? `${count(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`);
export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Runs one piece of work at a time. A new one aborts the last, and waits for it to end. */
export class Turns {
  #stop = new AbortController();
  #done = Promise.resolve();

  /** `work` must not reject. */
  take(work: (signal: AbortSignal) => Promise<void> | void = () => undefined): Promise<void> {
    this.#stop.abort();
    const { signal } = this.#stop = new AbortController();
    return this.#done = this.#done.then(() => work(signal));
  }
}
