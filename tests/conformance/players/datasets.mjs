import { fromIterable, zip } from '../../../dist/index.js';
import { dtypeFor, each, isBinary, named, scalarOf, tensorOf } from '../codec.mjs';
import { groups, INVALID, padded } from '../reference.mjs';

/** As in the generator, only dtype and rank are declared. */
function datasetOf(elements, binary, first = 0) {
  const specs = (elements[0] ?? [{ dtype: 'int32', shape: [] }]).map(({ dtype, shape }) => ({ dtype: dtypeFor(dtype, binary), shape: shape.map(() => null) }));
  return fromIterable(elements.map((element) => named(element.map((tensor) => tensorOf(tensor, binary)), first)), { fields: named(specs, first) });
}

const components = (dataset) => each(dataset, Object.values);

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

  zip: {
    play: (args) => components(zip(...args.datasets.map((elements, part) => datasetOf(elements, isBinary(args), 100 * part)))),
    rules: {
      'unequal lengths fail': ({ datasets }, tf) => new Set(datasets.map((part) => part.length)).size > 1 && { ...INVALID, before_error: tf.expect },
    },
  },
};
