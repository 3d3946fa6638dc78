import { fixedLengthRecords, textLines, tfRecords } from '../../../dist/index.js';
import { bytesOf, each, textOf } from '../codec.mjs';
import { groups, hasOddLines, INVALID, linesOf } from '../reference.mjs';

const FORMATS = { GZIP: 'gzip', ZLIB: 'deflate' };

const optionsOf = ({ compression }) => (compression ? { compression: compression.toLowerCase() } : {});

/** The files as the browser inflates them, with `undefined` for one that it cannot. */
function inflated({ files, compression }) {
  return Promise.all(files.map(bytesOf).map(async (bytes) => {
    const format = FORMATS[compression] ?? (bytes[0] === 0x1f && bytes[1] === 0x8b ? 'gzip' : undefined);
    return format && bytes.length > 0 ? new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream(format))).bytes().catch(() => undefined) : bytes;
  }));
}

const records = (dataset) => each(dataset, ({ record }) => record.data[0]);

/** The data of each record of a TFRecord file that is whole. */
function unframed(bytes) {
  if (bytes.length === 0) return [];
  const end = 12 + new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
  return [bytes.slice(12, end), ...unframed(bytes.subarray(end + 4))];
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

  tfrecord_dataset: {
    play: (args) => records(tfRecords(args.files.map(bytesOf), optionsOf(args))),
    rules: {
      'a truncated stream is DATA_LOSS': (_, tf) => /truncated compressed|cut inside/.test(tf.hazard) && { error: 'DATA_LOSS', before_error: tf.expect },
      async 'gzip is known by its first bytes'(args) {
        const isGzip = (file) => bytesOf(file).toHex().startsWith('1f8b08');
        return !args.compression && args.files.every(isGzip) && { expect: (await inflated(args)).flatMap(unframed) };
      },
    },
  },

  fixed_length_record_dataset: {
    play: (args) => records(fixedLengthRecords(args.files.map(bytesOf), {
      ...optionsOf(args), recordBytes: args.record_bytes, headerBytes: args.header_bytes, footerBytes: args.footer_bytes,
    })),
    rules: {
      'a truncated stream is DATA_LOSS'({ files, compression, record_bytes, header_bytes = 0, footer_bytes = 0 }) {
        if (compression || record_bytes === 0) return undefined;
        const bodies = files.map(bytesOf).map((file) => file.slice(header_bytes, file.length - footer_bytes));
        const cut = bodies.findIndex((body) => body.length % record_bytes > 0);
        const whole = bodies.slice(0, cut + 1).flatMap((body) => groups(body, record_bytes)).filter((record) => record.length === record_bytes);
        return cut >= 0 && { error: 'DATA_LOSS', before_error: whole };
      },
    },
  },
};
