/** Looks at the start of a file, for readers whose fields depend on it. */

import { explain, tray } from '../core/instance.js';
import { withCore } from '../core/module.js';
import { readInputs } from '../dataset/blueprint.js';
import { MillraceError, placed } from '../errors.js';
import type { BlockSource } from '../io/blocks.js';
import type { Input, Opening, ReaderOptions, TextOptions } from '../io/source.js';
import { readHere } from '../run/here.js';
import type { DenseTensor } from '../tensor/types.js';

const HEAD_BYTES = 1 << 20;

export interface Head {
  /** Decompressed, and in UTF-8 if it is text. */
  bytes: Uint8Array<ArrayBuffer>;
  isWhole: boolean;
}

/** Makes a stream good for a look at its head and then a whole read. */
export function replayable(input: Input): { peek: Input; rest: Input } {
  if (!('open' in input) || !input.isOneShot) return { peek: input, rest: input };
  let source: BlockSource | undefined, last = Promise.resolve<Uint8Array | undefined>(undefined);
  const seen: Promise<Uint8Array | undefined>[] = [];
  const peek = (opening: Opening): BlockSource => {
    const opened = source ??= input.open(opening);
    let at = 0;
    return { read: () => seen[at++] ??= last = last.then(() => opened.read()).then((block) => block?.slice()), close: () => undefined };
  };
  const rest = (opening: Opening): BlockSource => {
    const opened = source, earlier = seen.splice(0);
    source = undefined;
    return opened ? { read: () => earlier.shift() ?? opened.read(), close: () => opened.close() } : input.open(opening);
  };
  return { peek: { ...input, open: peek }, rest: { ...input, open: rest } };
}

/** The length of `bytes` up to their `count`th LF, or else all of it. */
function throughLines(bytes: Uint8Array, count: number): number {
  let end = 0;
  for (let line = 0; line < count; line++) {
    end = bytes.indexOf(10, end) + 1;
    if (end === 0) return bytes.length;
  }
  return end;
}

/**
 * Gives what `look` makes of the first input's head, which is on the tray and has about `lines` lines at most.
 * It stops reading once it has `enoughBytes`.
 * It leaves `inputs` ready to be read from their start.
 */
export async function lookAtHead<T>(inputs: Input[], options: ReaderOptions & TextOptions, look: (head: Head) => T,
  { lines = Infinity, enoughBytes = HEAD_BYTES } = {}): Promise<T> {
  const { peek, rest } = replayable(inputs[0] as Input), blocks: Uint8Array<ArrayBuffer>[] = [];
  inputs[0] = rest;
  const blueprint = readInputs([peek], { ...options, onError: 'fail', onSkip: undefined }, 'blocks');
  let length = 0, isWhole = true;
  try {
    await readHere(blueprint, ({ bytes }) => {
      const [block] = (bytes as DenseTensor<'bytes'>).data as [Uint8Array<ArrayBuffer>];
      blocks.push(block);
      return isWhole = (length += block.length) < enoughBytes;
    });
    const all = new Uint8Array(await new Blob(blocks).arrayBuffer()), bytes = all.subarray(0, throughLines(all, lines));
    return withCore(() => {
      tray.put(bytes);
      return look({ bytes, isWhole: isWhole && bytes.length === length });
    });
  } catch (thrown) {
    const error = explain(thrown);
    throw error instanceof MillraceError ? placed(error, { source: peek.name }) : error;
  }
}
