import { textLines } from '../../../dist/index.js';
import { bytesOf, each, textOf } from '../codec.mjs';
import { hasOddLines, INVALID, linesOf } from '../reference.mjs';

const FORMATS = { GZIP: 'gzip', ZLIB: 'deflate' };

const optionsOf = ({ compression }) => (compression ? { compression: compression.toLowerCase() } : {});

/** The files as the browser inflates them, with `undefined` for one that it cannot. */
function inflated({ files, compression }) {
  return Promise.all(files.map(bytesOf).map(async (bytes) => {
    const format = FORMATS[compression] ?? (bytes[0] === 0x1f && bytes[1] === 0x8b ? 'gzip' : undefined);
    return format && bytes.length > 0 ? new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream(format))).bytes().catch(() => undefined) : bytes;
  }));
}

const TRUNCATION = {
  'a truncated stream is DATA_LOSS': (_, tf) => /truncated compressed|cut inside/.test(tf.hazard) && { error: 'DATA_LOSS' },
};

export default {
  text_line_dataset: {
    play: (args) => each(textLines(args.files.map(bytesOf), optionsOf(args)), ({ line }) => line.data[0]),
    rules: {
      ...TRUNCATION,
      async 'text is UTF-8, a BOM is dropped, a CR ends a line, and gzip is known by its first bytes'(args) {
        const files = await inflated(args);
        if (files.includes(undefined)) return undefined;
        if (files.some((file) => textOf(file) === undefined)) return INVALID;
        const detected = !args.compression && files.some((file, i) => file.length !== bytesOf(args.files[i]).length);
        return (detected || files.some(hasOddLines)) && { expect: files.flatMap(linesOf) };
      },
    },
  },
};
