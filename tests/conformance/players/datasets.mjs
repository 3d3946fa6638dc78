import { fromIterable, textLines, zip } from '../../../dist/index.js';
import { dtypeFor, each, isBinary, named, scalarOf, tensorOf } from '../codec.mjs';
import { groups, INVALID, padded } from '../reference.mjs';

/** As in the generator, only dtype and rank are declared. */
function datasetOf(elements, binary, first = 0) {
  const specs = (elements[0] ?? [{ dtype: 'int32', shape: [] }]).map(({ dtype, shape }) => ({ dtype: dtypeFor(dtype, binary), shape: shape.map(() => null) }));
  return fromIterable(elements.map((element) => named(element.map((tensor) => tensorOf(tensor, binary)), first)), { fields: named(specs, first) });
}

const components = (dataset) => each(dataset, Object.values);

const isSubnormal = ({ dtype, values: [value] }) => dtype === 'float32' && Number(value) !== 0 && Math.abs(value) < 2 ** -126;

/** A padded batch of `rows`, with `pad` wherever they do not reach. */
function repadded(batch, rows, pad) {
  const indexOf = (place) => batch.shape.map((size, axis) => Math.floor(place / batch.shape.slice(axis + 1).reduce((a, b) => a * b, 1)) % size);
  const isInside = ([row, ...index]) => index.every((at, axis) => at < rows[row].shape[axis]);
  return { ...batch, values: batch.values.map((value, place) => (isInside(indexOf(place)) ? value : pad)) };
}

export default {
  batch: {
    play: (args) => components(datasetOf(args.elements, isBinary(args)).batch(args.batch_size, { dropRemainder: args.drop_remainder })),
  },

  padded_batch: {
    play: (args) => components(datasetOf(args.elements, isBinary(args)).paddedBatch(args.batch_size, {
      dropRemainder: args.drop_remainder,
      padShapes: named(args.padded_shapes ?? []),
      padValues: named((args.padding_values ?? []).map((value) => (value.shape.length > 0 ? tensorOf(value).data : scalarOf(value, isBinary(args))))),
    })),
    rules: {
      'a subnormal pad value is not flushed to zero'({ elements, batch_size, padding_values: pads = [] }, tf) {
        if (!pads.some(isSubnormal)) return undefined;
        const batches = (tf.expect ?? tf.before_error)?.map((batch, i) =>
          batch.map((tensor, field) => repadded(tensor, groups(elements, batch_size)[i].map((element) => element[field]), pads[field].values[0])));
        return tf.error ? { error: tf.error, before_error: batches } : { expect: batches };
      },
      'a JavaScript number has no dtype'({ elements, batch_size, padding_values: [pad] = [] }) {
        const [first] = elements[0] ?? [];
        if (!pad || pad.dtype === first.dtype || !pad.dtype.startsWith('float') || !Number.isInteger(Number(pad.values[0]))) return undefined;
        return { expect: groups(elements, batch_size).map((group) => [padded(first.dtype, group.map(([row]) => row.values), Number(pad.values[0]))]) };
      },
    },
  },

  unbatch: {
    play: (args) => components(datasetOf(args.elements, isBinary(args)).unbatch()),
  },

  bucket_by_sequence_length: {
    play: (args) => components(datasetOf(args.elements, isBinary(args)).bucketByLength('c0', {
      boundaries: args.bucket_boundaries,
      batchSize: args.bucket_batch_sizes,
      padToBoundary: args.pad_to_bucket_boundary,
      dropRemainder: args.drop_remainder,
      padValues: named((args.padding_values ?? []).map((value) => scalarOf(value, isBinary(args)))),
    })),
    rules: {
      'boundaries that do not rise are refused': ({ bucket_boundaries: all }) => all.some((boundary, i) => boundary <= all[i - 1]) && INVALID,
      'a row past the last boundary fails at once'({ elements, bucket_boundaries: boundaries, bucket_batch_sizes: sizes }, tf) {
        if (tf.error !== 'INTERNAL') return undefined;
        const buckets = elements.map(([{ shape }]) => boundaries.filter((boundary) => boundary <= shape[0]).length), before = buckets.slice(0, buckets.indexOf(boundaries.length));
        const filled = sizes.reduce((sum, size, bucket) => sum + Math.floor(before.filter((one) => one === bucket).length / size), 0);
        return { ...INVALID, before_error: tf.before_error?.slice(0, filled) };
      },
    },
  },

  concatenate: {
    play: (args) => components(datasetOf(args.first, isBinary(args)).concat(datasetOf(args.second, isBinary(args)))),
  },

  interleave: {
    play({ sources, cycle_length: cycleLength, block_length: blockLength }) {
      const lines = textLines(sources.map((values) => new Blob([values.join('\n')])));
      return components(lines.interleave({ cycleLength, blockLength }).map(({ line }) => ({ value: line.toNumber('int32') })));
    },
  },

  shard: {
    play: (args) => components(datasetOf(args.elements, isBinary(args)).shard(args.num_shards, args.index)),
  },

  take_skip_repeat: {
    play: (args) => components(args.steps.reduce((dataset, [method, count]) => dataset[method](count), datasetOf(args.elements, isBinary(args)))),
  },

  zip: {
    play: (args) => components(zip(...args.datasets.map((elements, part) => datasetOf(elements, isBinary(args), 100 * part)))),
    rules: {
      'unequal lengths fail': ({ datasets }, tf) => new Set(datasets.map((part) => part.length)).size > 1 && { ...INVALID, before_error: tf.expect },
    },
  },
};
