// The survey's cases. Each is the kind of its input, Millrace's way, and the way by hand. Both give the values of each batch.
import * as m from '../../dist/index.js';
import { batched, csvCells, filtered, fnv, lines, mapped, packed, prioritized, records, shuffled } from './by-hand.mjs';
import { asNpy, lineByLine, word } from './inputs.mjs';

const names = (count) => Array.from({ length: count }, (_, i) => `c${i}`);
const columns = (count, dtype) => ({ header: false, columns: Object.fromEntries(names(count).map((name) => [name, dtype])) });
const stacked = (dataset, count) => dataset.map((row) => ({ x: m.stack(names(count).map((name) => row[name])) }));

const [SMALL, LARGE] = [20_000, 1e6].map((size) => {
  let made;
  return () => {
    const words = made ? [] : [...new Set(Array.from({ length: size }, (_, rank) => word(rank)))];
    return made ??= { table: m.LookupTable.fromArray(words), map: new Map(words.map((text, id) => [text, id])) };
  };
});

async function* values(batches) {
  for await (const { x } of batches) yield x.data;
}

const text = (file, expression) => m.textLines(file).map(({ line }) => ({ x: expression(line) }));
const ids = (file, vocabulary = SMALL) => text(file, (line) => line.split().lookup(vocabulary().table));
const idsByHand = (file, vocabulary = SMALL, { map } = vocabulary()) => mapped(lines(file), (line) => line.split(' ').map((one) => map.get(one) ?? -1));
const numbersOf = (line, separator = ' ') => line.split(separator).map(Number);

/** A case whose rows only need batching. */
const rows = (input, Type, ours, byHand, more) => ({ input, ours: (file) => values(ours(file).raggedBatch(256)), byHand: (file) => batched(byHand(file), Type), ...more });
const expression = (input, Type, ours, byHand) => rows(input, Type, (file) => text(file, ours), (file) => mapped(lines(file), byHand));
const arithmetic = (Type, ours, byHand) => expression('numbers', Type, (line) => ours(line.split().toNumber()), (line) => byHand(numbersOf(line)));
const stage = (ours, byHand) => rows('prose', Int32Array, (file) => ours(ids(file)), (file) => byHand(idsByHand(file)), { warm: SMALL });
const batching = (ours, options) => ({ input: 'prose', warm: SMALL, ours: (file) => values(ours(ids(file))), byHand: (file) => batched(idsByHand(file), Int32Array, options) });
const lookup = (input, vocabulary) => rows(input, Int32Array, (file) => ids(file, vocabulary), (file) => idsByHand(file, vocabulary), { warm: vocabulary });
const table = (input, width) => rows(input, Float32Array, (file) => stacked(m.csv(file, columns(width, 'float32')), width), (file) => mapped(lines(file), (line) => numbersOf(line, ',')));
const floatRecords = (file) => mapped(records(file, () => 64), (bytes) => new Float32Array(bytes.buffer, bytes.byteOffset, 16));
const pieces = (file, count) => Array.from({ length: count }, (_, i) => file.slice(...[i, i + 1].map((at) => 64 * Math.floor(at * file.size / 64 / count))));

/** A worker fills the queue and the page empties it, against one thread with no queue to share. */
const queue = (make) => rows('floats', Float32Array, undefined, floatRecords, {
  async *ours(file) {
    const made = make({ capacity: 4096, fields: { x: { dtype: 'float32', shape: [16] }, rank: 'float32' } });
    const source = m.fixedLengthRecords(file, { recordBytes: 64 }).map(({ record }) => ({ x: record.decodeRaw('float32').reshape([16]), rank: m.random.uniform() }));
    new m.QueueRunner(made, [source]).start();
    for (let batch; (batch = await made.dequeueUpTo(256).catch((error) => (error.code === 'OUT_OF_RANGE' ? undefined : Promise.reject(error))));) yield batch.x.data;
  },
});

export const CASES = {
  'textLines, as strings': expression('prose', Array, (line) => line, (line) => line),
  'textLines, short lines': expression('short lines', Int32Array, (line) => line.length(), (line) => line.length),
  'textLines, a Blob of many parts': expression('parts', Int32Array, (line) => line.length(), (line) => line.length),
  'textLines, a stream of lines': rows('parts', Int32Array, (file) => text(file.stream(), (line) => line.length()), (file) => mapped(lines(file), (line) => line.length), {
    prepare: lineByLine,
  }),
  'textLines, gzip': rows('prose', Int32Array, (file) => text(file, (line) => line.length()), (file) => mapped(lines(file, true), (line) => line.length), {
    prepare: (file) => new Response(file.stream().pipeThrough(new CompressionStream('gzip'))).blob(),
  }),
  csv: table('table', 16),
  'csv, 1,000 columns': table('wide table', 1000),
  'csv, files of 200 lines': rows('table', Float32Array, (files) => stacked(m.csv(files, columns(16, 'float32')), 16), async function* (files) {
    for (const file of files) yield (await file.text()).trimEnd().split('\n').map((line) => numbersOf(line, ','));
  }, { prepare: async (file) => (await file.text()).match(/(?:.*\n){1,200}/g).map((part) => new Blob([part])) }),
  'csv, quoted': rows('quoted table', Array, (file) => stacked(m.csv(file, columns(4, 'string')), 4), (file) => mapped(lines(file), csvCells)),
  jsonLines: rows('json', Float32Array, (file) => m.jsonLines(file, { columns: { x: { dtype: 'float32', shape: [16] } } }), (file) => mapped(lines(file), (line) => JSON.parse(line).x)),
  'jsonLines, strings': rows('json', Array, (file) => m.jsonLines(file, { columns: { x: { dtype: 'string', from: 'text' } } }), (file) => mapped(lines(file), (line) => JSON.parse(line).text)),
  libsvm: rows('libsvm', Float32Array, (file) => m.libsvm(file).map((row) => ({ x: row.values })),
    (file) => mapped(lines(file), (line) => line.split(' ').slice(1).map((pair) => Number(pair.slice(pair.indexOf(':') + 1))))),
  tfRecords: rows('examples', Int32Array, (file) => m.tfRecords(file).map(({ record }) => ({ x: record.length() })),
    (file) => mapped(records(file, (view, at) => 16 + view.getUint32(at, true)), (bytes) => bytes.length - 16)),
  fixedLengthRecords: rows('floats', Float32Array, (file) => m.fixedLengthRecords(file, { recordBytes: 64 }).map(({ record }) => ({ x: record.decodeRaw('float32') })), floatRecords),
  npy: rows('floats', Float32Array, (file) => m.npy(asNpy(file), { field: 'x' }), floatRecords),
  '10,000 files': rows('floats', Int32Array, (files) => m.files(files).map(({ bytes }) => ({ x: bytes.length() })), async function* (files) {
    for (let at = 0; at < files.length; at += 6) yield Promise.all(files.slice(at, at + 6).map(async (file) => (await file.arrayBuffer()).byteLength));
  }, { prepare: (file) => pieces(file, Math.min(10_000, file.size / 64)) }),
  fromArrays: {
    input: 'floats',
    prepare: async (file) => new Float32Array(await file.arrayBuffer()),
    ours: (data) => values(m.fromArrays({ x: { dtype: 'float32', shape: [data.length / 16, 16], data } }).shuffle('all').batch(256)),
    byHand: (data) => batched(shuffled([Array.from({ length: data.length / 16 }, (_, i) => data.subarray(16 * i, 16 * i + 16))], Infinity), Float32Array),
  },
  fromIterable: rows('numbers', Float32Array, (all) => m.fromIterable(all, { fields: { x: { dtype: 'float32', shape: [16] } } }), (all) => [all.map(({ x }) => x)], {
    prepare: async (file) => (await file.text()).trim().split('\n').map((line) => ({ x: numbersOf(line) })),
  }),

  'split, lookup': lookup('prose', SMALL),
  'split, lookup, long lines': lookup('long lines', SMALL),
  'split, lookup, a million words': lookup('rare words', LARGE),
  'split, as strings': expression('prose', Array, (line) => line.split(), (line) => line.split(' ')),
  'characters, CJK': expression('cjk', Int32Array, (line) => line.split({ into: 'characters' }).hashBucket(9999), (line) => [...line].map((one) => fnv(one) % 9999)),
  hashBucket: expression('prose', Int32Array, (line) => line.split().hashBucket(9999), (line) => line.split(' ').map((one) => fnv(one) % 9999)),
  upper: expression('prose', Int32Array, (line) => line.upper().length(), (line) => line.toUpperCase().length),
  'lower, CJK': expression('cjk', Int32Array, (line) => line.lower().length(), (line) => [...line.toLowerCase()].length),
  'substr, strip': expression('prose', Int32Array, (line) => line.substr(3, 40).strip().length(), (line) => line.substr(3, 40).trim().length),
  replace: expression('prose', Int32Array, (line) => line.replace('e', 'EE').length(), (line) => line.replaceAll('e', 'EE').length),
  contains: expression('prose', Uint8Array, (line) => line.contains('tea'), (line) => Number(line.includes('tea'))),
  'reverse, join': expression('prose', Int32Array, (line) => line.split().reverse().join('_').length(), (line) => line.split(' ').reverse().join('_').length),
  decodeBase64: expression('base64', Uint8Array, (line) => line.decodeBase64().decodeRaw('uint8'), (line) => Uint8Array.fromBase64?.(line) ?? Buffer.from(line, 'base64')),
  toNumber: arithmetic(Float32Array, (x) => x, (x) => x),
  arithmetic: arithmetic(Float32Array, (x) => x.sub(3).div(7).abs().add(1).log(), (x) => x.map((one) => Math.log(Math.abs((one - 3) / 7) + 1))),
  'compare, where': arithmetic(Float32Array, (x) => m.where(x.gt(0), x, 0), (x) => x.map((one) => (one > 0 ? one : 0))),
  'mask, sum': arithmetic(Float32Array, (x) => x.mask(x.gt(0)).sum(), (x) => x.filter((one) => one > 0).reduce((sum, one) => sum + one, 0)),
  'slice, concat, padTo': arithmetic(Float32Array, (x) => m.concat([x.slice(8), x.slice(0, 4)]).padTo([20]), (x) => [...x.slice(8), ...x.slice(0, 4), ...new Array(8).fill(0)]),
  'reshape, transpose': arithmetic(Float32Array, (x) => x.reshape([4, 4]).transpose(), (x) => x.map((_, i) => x[i % 4 * 4 + (i >> 2)])),
  'random.normal': arithmetic(Float32Array, (x) => x.reshape([16]).add(m.random.normal(0, 1, { shape: [16] })),
    (x) => x.map((one) => one + Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random()))),
  multiHot: expression('ids', Float32Array, (line) => line.split().toNumber('int32').multiHot(100), (line) => {
    const hot = new Float32Array(100);
    for (const id of numbersOf(line)) hot[id] = 1;
    return hot;
  }),

  filter: stage((all) => all.filter(({ x }) => x.size().lt(20)), (all) => filtered(all, (x) => x.length < 20)),
  shard: stage((all) => all.shard(2, 0), (all, row = 0) => filtered(all, () => row++ % 2 === 0)),
  shuffle: stage((all) => all.shuffle(10_000), (all) => shuffled(all, 10_000)),
  "shuffle('all')": stage((all) => all.shuffle('all'), (all) => shuffled(all, Infinity)),
  mix: stage((all) => m.mix(all.split([0.5, 0.5])), (all) => all),
  pack: stage((all) => all.pack(512, { split: true }).map(({ x }) => ({ x })), (all) => packed(all, 512)),
  mapJs: stage((all) => all.mapJs(({ x }) => ({ x: x.data.reverse() })), (all) => mapped(all, (x) => x.reverse())),
  'mapJs, batched': stage((all) => all.mapJs((batch) => batch, { batched: true }), (all) => all),
  paddedBatch: batching((all) => all.paddedBatch(256), { pads: true }),
  'batches of 1': batching((all) => all.paddedBatch(1), { pads: true, size: 1 }),
  'batches of 4,096': batching((all) => all.paddedBatch(4096), { pads: true, size: 4096 }),
  bucketByLength: batching((all) => all.bucketByLength('x', { boundaries: [8, 16, 24, 32], batchSize: 256 }), { pads: true, bucketOf: (x) => x.length >> 3 }),

  FIFOQueue: queue((options) => new m.FIFOQueue(options)),
  PaddingFIFOQueue: queue((options) => new m.PaddingFIFOQueue(options)),
  RandomShuffleQueue: { ...queue((options) => new m.RandomShuffleQueue({ ...options, minAfterDequeue: 2048 })), byHand: (file) => batched(shuffled(floatRecords(file), 4096), Float32Array) },
  PriorityQueue: { ...queue((options) => new m.PriorityQueue({ ...options, priorityField: 'rank' })), byHand: (file) => batched(prioritized(floatRecords(file), 4096), Float32Array) },
};
