import { decodeCsv, fromIterable, parseExample, transform } from '../../../dist/index.js';
import { bytesOf, dtypeFor, named, tensorOf } from '../codec.mjs';
import { sparse, vector } from '../reference.mjs';

const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value, name)]));

/** The rows that `parse` makes of some records, which go through it together. */
const parsed = (dtype, records, parse) =>
  Array.fromAsync(fromIterable(records.map((record) => ({ record })), { fields: { record: dtype } }).map((row) => parse(row.record)));

const stacked = (dtype, shape, rows) => ({ dtype, shape: [rows.length, ...shape], values: rows.flatMap((row) => [...row.data]) });

/** The parts of a protocol buffer that have this field number, as far as all its fields are short messages. */
function messages(bytes = [], number) {
  const [tag, length] = bytes;
  if (tag % 8 !== 2 || !(length < 128)) return [];
  return [...tag >> 3 === number ? [bytes.slice(2, 2 + length)] : [], ...messages(bytes.slice(2 + length), number)];
}

function columnOf(defaults, place, { select_cols, na_value }) {
  const { dtype, data } = tensorOf(defaults);
  // To TensorFlow, an empty string is missing if the column has no default.
  const nullValues = [...na_value ? [na_value] : [], ...dtype === 'string' && data.length === 0 ? [''] : []];
  return { dtype, from: select_cols?.[place], default: data.length > 1 ? [...data] : data[0], nullValues };
}

/** The cells of a well-formed record, as they are written. */
function cellsOf(record, delimiter) {
  const gap = RegExp.escape(delimiter);
  return Array.from((delimiter + record).matchAll(new RegExp(`${gap}( *"(?:[^"]|"")*" *|[^${gap}]*)`, 'g')), ([, cell]) => cell);
}

/** A rule for cases with a chosen cell for which `applies(cell, defaults)`. It gives our reading of all the cells. */
const whereCell = (applies) => ({ records, record_defaults, field_delim = ',', use_quote_delim = true, na_value, select_cols }, tf) => {
  const columns = record_defaults.map((_, i) => records.values.map((record) => cellsOf(record, field_delim)[select_cols?.[i] ?? i] ?? ''));
  if (!use_quote_delim || !columns.some((cells, i) => cells.some((cell) => applies(cell, record_defaults[i], tf)))) return undefined;
  const read = (cell, { dtype, values: [fallback] }) => {
    const quoted = /^ *"(.*)" *$/s.exec(cell)?.[1].replaceAll('""', '"'), text = quoted ?? cell;
    const isEmpty = dtype === 'string' ? cell === '' : text.trim() === '';
    return isEmpty || (na_value && text === na_value) ? fallback : text;
  };
  return { expect: record_defaults.map((defaults, i) => vector(defaults.dtype, columns[i].map((cell) => read(cell, defaults)))) };
};

/** `steps` is `[null]` for a feature list. Strings are `bytes`, as in TensorFlow. */
const featuresOf = (specs, steps = []) => mapValues(specs, ({ dtype, shape = [null], default: fallback, allow_missing }) =>
  ({ dtype: dtypeFor(dtype, true), shape: [...steps, ...shape], default: allow_missing ? [] : fallback && [...tensorOf(fallback, true).data] }));

export default {
  decode_csv: {
    async play(args) {
      const columns = named(args.record_defaults.map((defaults, place) => columnOf(defaults, place, args)));
      const options = { columns, delimiter: args.field_delim, ...args.use_quote_delim === false && { quote: null } };
      const rows = await parsed('string', args.records.values, (record) => decodeCsv(record, options));
      return Object.entries(columns).map(([name, { dtype }]) => stacked(dtype, [], rows.map((row) => row[name])));
    },
    rules: {
      'a quoted empty string is not missing': whereCell((cell, { dtype }, tf) => !tf.error && dtype === 'string' && cell === '""'),
      'a quote inside a cell is text, and spaces may surround a quoted cell': whereCell((cell) => /^[^"]+"/.test(cell)),
      'whitespace around a number does not count, and a blank number is missing': whereCell((cell, { dtype }) => dtype !== 'string' && /^ +$|[\r\n]$/.test(cell)),
      'an empty record has one empty cell': ({ records, record_defaults }) =>
        record_defaults.length === 1 && records.values.join() === '' && { expect: record_defaults },
    },
  },

  parse_example: {
    async play({ serialized, features }) {
      const rows = await parsed('bytes', serialized.map(bytesOf), (record) => parseExample(record, { features: featuresOf(features) }));
      return mapValues(features, ({ dtype, shape }, name) => {
        const column = rows.map((row) => row[name]);
        return shape ? stacked(column[0]?.dtype ?? dtype, column[0]?.shape ?? shape, column) : sparse(column[0]?.dtype ?? dtype, column.map((row) => [...row.data]));
      });
    },
    rules: {
      'every packed run of a list is read, as in any protocol buffer'({ serialized, features }) {
        const lists = serialized.length === 1 ? messages(messages(bytesOf(serialized[0]), 1)[0], 1).map((entry) => messages(messages(entry, 2)[0], 3)[0]) : [];
        const runs = lists.length === 1 ? messages(lists[0], 1) : [], values = runs.flatMap((run) => [...run]);
        return runs.length > 1 && values.every((byte) => byte < 128) && {
          expect: mapValues(features, ({ shape }) => (shape ? { dtype: 'int64', shape: [1, ...shape], values } : sparse('int64', [values]))),
        };
      },
    },
  },

  parse_sequence_example: {
    play({ serialized, context, sequence }) {
      const specs = { ...context, ...sequence };
      const result = transform((row) => mapValues(
        parseExample(row.record, { features: featuresOf(context), sequences: featuresOf(sequence, [null]) }),
        (feature, name) => (specs[name].kind === 'var_len' ? feature.toSparse() : feature),
      ))({ record: { dtype: 'bytes', shape: [], data: [bytesOf(serialized)] } });
      return mapValues({ context, sequence }, (part) => mapValues(part, (_, name) => result[name]));
    },
  },
};
