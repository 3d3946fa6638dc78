import { constant, transform, where } from '../../../dist/index.js';
import { isBinary, scalarOf, sparseOf, tensorOf } from '../codec.mjs';
import { INVALID, range } from '../reference.mjs';

const compute = (input, change) => transform((row) => ({ result: change(row.input) }))({ input }).result;

export default {
  sparse_to_dense: {
    play: (args) => compute(sparseOf(args.input, isBinary(args)), (input) => input.toDense(args.default_value && scalarOf(args.default_value, isBinary(args)))),
    rules: {
      'sparse indices may come in any order'({ input: { indices, values, shape } }) {
        const places = indices.map((index) => index.reduce((place, at, axis) => place * shape[axis] + at, 0));
        if (!places.some((place, i) => place < places[i - 1])) return undefined;
        const dense = range(shape.reduce((a, b) => a * b)).map((place) => values.values[places.indexOf(place)] ?? (values.dtype === 'string' ? '' : 0));
        return { expect: { dtype: values.dtype, shape, values: dense } };
      },
    },
  },

  sparse_reshape: {
    play: ({ input, shape }) => compute(sparseOf(input), (sparse) => sparse.reshape(shape)),
  },

  one_hot: {
    play: ({ indices, depth, axis = -1, on_value, off_value }) => compute(tensorOf(indices), (ids) => {
      const [on, off] = on_value ? [on_value, off_value].map((value) => constant(scalarOf(value), value.dtype)) : [];
      const hot = on ? where(ids.oneHot(depth, { dtype: 'bool' }), on, off) : ids.oneHot(depth);
      const rank = indices.shape.length;
      return axis === -1 ? hot : hot.transpose([...range(axis), rank, ...range(rank).slice(axis)]);
    }),
    rules: {
      'an index out of range is an error': ({ indices, depth }) => indices.values.some((index) => index < 0 || index >= depth) && INVALID,
    },
  },
};
