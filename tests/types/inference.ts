// Compiled against the built package, never run. Each line states a type, or that a mistake is caught.
import {
  csv, type Dataset, type DenseTensor, type Element, fromArrays, fromIterable, jsonLines, libsvm, LookupTable, mix, random, type RaggedTensor,
  type SparseTensor, stack, textLines, tfExamples, transform, where, zip,
} from 'millrace';

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
type ElementOf<D> = D extends Dataset<infer S> ? { [K in keyof Element<S>]: Element<S>[K] } : never;
declare function yields<Expected>(): <D>(dataset: D, ...mismatch: Same<ElementOf<D>, Expected> extends true ? [] : [found: ElementOf<D>]) => void;

const [en, vi] = await Promise.all(['/vocab.en', '/vocab.vi'].map((url) => LookupTable.fromFile(url, { defaultValue: 0 }))) as [LookupTable, LookupTable];
const lines = zip(textLines('/train.en', { field: 'en' }), textLines('/train.vi', { field: 'vi' }));
const ids = lines.map((row) => {
  const src = row.en.split().prepend('<s>').append('</s>').lookup(en);
  return { src, srcLen: src.size(), tgt: row.vi.split().lookup(vi).cast('int64') };
});

yields<{ line: DenseTensor<'string'> }>()(textLines('/a'));
yields<{ line: DenseTensor<'string'>; x: DenseTensor<'float32'> }>()(zip(textLines('/a'), fromArrays({ x: [1] }), { shortest: true }));
yields<{ src: DenseTensor<'int32'>; srcLen: DenseTensor<'int32'>; tgt: DenseTensor<'int64'> }>()(ids.shuffle(9).paddedBatch(2, { padValues: { src: 2 } }));
yields<{ src: RaggedTensor<'int32'>; srcLen: DenseTensor<'int32'>; tgt: RaggedTensor<'int64'> }>()(ids.raggedBatch(2));
yields<{ size: DenseTensor<'int32'> }>()(ids.filter((row) => row.srcLen.gt(1).and(true)).map((row) => ({ size: where(row.srcLen.gt(9), 9, row.srcLen) })));
yields<{ a: DenseTensor<'uint8'>; b: RaggedTensor<'string'>; c: DenseTensor<'int32'>; d: DenseTensor<'int16'> }>()(fromArrays(
  { a: new Uint8Array(1), b: [['x']], c: [1], d: { dtype: 'int16', shape: [1, 2], data: new Int16Array(2) } }, { fields: { c: 'int32' } }).raggedBatch(1));
yields<{ x: DenseTensor<'int64'>; y: DenseTensor<'bool'> }>()(fromIterable([{ x: 1n, y: [true] }]));
yields<{ x: SparseTensor<'int8'> }>()(fromIterable([], { fields: { x: { dtype: 'int8', kind: 'sparse' } } }).batch(2));
yields<{ x: DenseTensor<'float32'>; tags: RaggedTensor<'string'>; hot: DenseTensor<'float32'>; n: DenseTensor<'float32'> }>()(
  csv('/a', { columns: { a: 'float32', b: { dtype: 'int32', default: 0 }, c: 'string' } })
    .map(({ a, b, c }) => ({ x: stack([a.add(1), random.normal()]), tags: c.split('|'), hot: b.oneHot(3), n: c.toNumber() })).raggedBatch(2));
yields<{ a: RaggedTensor<'int32'> }>()(jsonLines('/a', { columns: { a: { dtype: 'int32', shape: [null, null] } } }));
yields<{ a: DenseTensor<'int64'> }>()(tfExamples('/a', { features: { a: 'int64' } }));
yields<{ label: DenseTensor<'float32'>; ids: RaggedTensor<'int32'>; values: RaggedTensor<'float32'> }>()(libsvm('/a').raggedBatch(2));
void (transform(({ text }) => ({ ids: text.split().lookup(en) }), { fields: { text: 'string' } })({ text: 'a' }).ids.data satisfies Int32Array);

for await (const { src } of ids.paddedBatch(128)) void (src.data satisfies Int32Array, src.shape satisfies number[]);

// @ts-expect-error There is no such field.
lines.map(({ de: _, ...rest }) => rest);
// @ts-expect-error Numbers cannot be split.
ids.map((row) => ({ x: row.src.split() }));
// @ts-expect-error A scalar is not a list.
lines.map((row) => ({ x: row.en.append('x') }));
// @ts-expect-error The pad value has the field's dtype.
ids.paddedBatch(2, { padValues: { src: '</s>' } });
// @ts-expect-error A filter needs one bool for each row.
ids.filter((row) => row.src.gt(0));

type Text = DenseTensor<'string'>;
type Ints = DenseTensor<'int32'>;
const tokens = ids.map(({ src }) => ({ src })), { train } = lines.split({ train: 0.9, test: 0.1 }), [first, second] = lines.split([0.5, 0.5]);

yields<{ en: Text; vi: Text }>()(mix([train, first]).concat(second).interleave(first).skip(1).take(9).shard(2, 0).shuffle('all').cache('a').repeat().prefetch(1));
yields<{ en: Text; vi: Text; key: Text }>()(lines.withKeys());
yields<{ en: DenseTensor<'bytes'>; vi: Text }>()(lines.readFile('en', { base: '/' }));
yields<{ en: Text; vi: Text; file: DenseTensor<'bytes'> }>()(lines.readFile('en', { base: document.createElement('input').files ?? [], into: 'file' }));
yields<{ src: Ints }>()(tokens.bucketByLength('src', { maxTokens: 99 }).unbatch());
yields<{ src: Ints; segmentIds: Ints; positions: Ints }>()(tokens.pack(9));
yields<{ n: Ints }>()(lines.mapJs((row) => ({ n: row.en.data.length }), { fields: { n: 'int32' } }));
void (await tokens.toArray() satisfies { src: Ints }[], tokens.toReadableStream() satisfies ReadableStream<{ src: Ints }>, (await tokens.preview())[0]?.src);

// @ts-expect-error There is no such field to read.
lines.readFile('de', { base: '/' });
// @ts-expect-error There is no such field to measure.
tokens.bucketByLength(['src', 'de'], { batchSize: 2 });
// @ts-expect-error There is no such field to pad.
tokens.pack(9, { padValues: { de: 0 } });
// @ts-expect-error There is no such field in a batch.
void (await tokens.batch(2).toArray())[0]?.de;
// @ts-expect-error There is no such part.
void lines.split({ train: 1 }).test;
// @ts-expect-error The fields differ.
lines.concat(tokens);
// @ts-expect-error The fields differ.
lines.interleave([tokens]);
