// Tests that run in the examples' page, whose import map has the libraries. tests/quick/runtimes.test.mjs passes each to the page as text.

export async function epochsKeepTheirOrder() {
  const [tf, { fromArrays, toTfjs }] = await Promise.all([import('@tensorflow/tfjs'), import('millrace')]);
  await tf.setBackend('cpu');
  const x = Float32Array.from({ length: 12 }, (_, at) => at), build = () => fromArrays({ x }).shuffle(12, { seed: 7 }).batch(4);
  const expected = [];
  for (let epoch = 0; epoch < 4; epoch++) expected.push((await build().toArray({ epoch })).flatMap((batch) => [...batch.x.data]));

  const model = tf.sequential({ layers: [tf.layers.dense({ inputShape: [1], units: 1 })] });
  model.compile({ optimizer: tf.train.sgd(0.001), loss: 'meanSquaredError' });
  const before = tf.memory().numTensors;
  async function fit(options, args) {
    const seen = [], watched = { tensor: (values, ...rest) => (seen.push([...values]), tf.tensor(values, ...rest)) };
    const data = toTfjs(watched, build(), { xs: 'x', ys: 'x', ...options });
    await model.fitDataset(data, args);
    const state = data.state();
    await data.close();
    return { state, order: seen.filter((_, at) => at % 2 === 0).flat() };
  }
  const [plain, later, stopped] = [await fit({}, { epochs: 3 }), await fit({ epoch: 2 }, { epochs: 4, initialEpoch: 2 }), await fit({}, { epochs: 1, batchesPerEpoch: 1 })];
  const resumed = await fit({ resumeFrom: stopped.state }, { epochs: 2 });
  return { expected, plain: plain.order, later: later.order, resumed: resumed.order, leaked: tf.memory().numTensors - before };
}

export async function unfinishedPassesAreFreed() {
  const [tf, { fromIterable, toTfjs }] = await Promise.all([import('@tensorflow/tfjs'), import('millrace')]);
  await tf.setBackend('cpu');
  let started = 0, open = 0;
  const endless = fromIterable(function* () {
    started++;
    open++;
    try {
      for (;;) yield { x: new Float32Array(1000), y: 1 };
    } finally {
      open--;
    }
  }, { fields: { x: { dtype: 'float32', shape: [1000] }, y: 'float32' } }).batch(2);
  const model = tf.sequential({ layers: [tf.layers.dense({ inputShape: [1000], units: 1 })] });
  model.compile({ optimizer: tf.train.sgd(0.001), loss: 'meanSquaredError' });
  const before = tf.memory().numTensors, data = toTfjs(tf, endless, { xs: 'x', ys: 'y' });
  const settled = async (wanted) => {
    for (let tries = 0; open > wanted && tries < 250; tries++) await new Promise((resolve) => setTimeout(resolve, 20)).then(() => gc());
    return open;
  };
  await data.iterator();
  await model.fitDataset(data, { epochs: 3, batchesPerEpoch: 2, validationData: data, validationBatches: 1 });
  const afterCollection = await settled(1);
  await data.close();
  return { started, afterCollection, afterClose: await settled(0), leaked: tf.memory().numTensors - before };
}

/** A model with two named inputs learns y = 3a - b from scalar fields. */
export async function regression() {
  const [tf, { fromArrays, toTfjs }] = await Promise.all([import('@tensorflow/tfjs'), import('millrace')]);
  await tf.setBackend('cpu');
  const wave = (speed) => Float32Array.from({ length: 128 }, (_, at) => Math.sin(at * speed));
  const batches = fromArrays({ a: wave(1), b: wave(2.3) }).map((row) => ({ ...row, y: row.a.mul(3).sub(row.b) })).batch(16);
  const inputs = ['left', 'right'].map((name) => tf.input({ name, shape: [1] }));
  const model = tf.model({ inputs, outputs: tf.layers.dense({ units: 1 }).apply(tf.layers.concatenate().apply(inputs)) });
  model.compile({ optimizer: tf.train.sgd(0.4), loss: 'meanSquaredError' });
  await model.fitDataset(toTfjs(tf, batches, { xs: { right: 'b', left: 'a' }, ys: ['y'] }), { epochs: 3 });
  return [...await model.getWeights()[0].data()].map((weight) => Math.round(weight * 100) / 100);
}

/** What each of some fields becomes, or the error. */
export async function conversions() {
  const [tf, { fromArrays, toTfjs }] = await Promise.all([import('@tensorflow/tfjs'), import('millrace')]);
  await tf.setBackend('cpu');
  const before = tf.memory().numTensors, rows = fromArrays({
    good: [1, 2], int8: Int8Array.of(-128, 127), uint8: Uint8Array.of(0, 255), uint16: Uint16Array.of(0, 65535), int32: Int32Array.of(2 ** 24 + 1, -1),
    int64: BigInt64Array.of(-(2n ** 31n), 2n ** 31n - 1n), huge: BigInt64Array.of(0n, 2n ** 31n), float64: Float64Array.of(0.1, 1), bool: [true, false], text: ['é', 'a b'],
  }).map((row) => ({ ...row, words: row.text.split() }));
  async function outcome(dataset, ys) {
    const iterator = await toTfjs(tf, dataset, { xs: 'good', ys }).iterator();
    try {
      const { value } = await iterator.next(), result = [value.ys.dtype, await value.ys.array()];
      tf.dispose(value);
      return result;
    } catch (error) {
      return await iterator.next().catch((again) => again === error) === true ? `${error.code} ${error.message}` : 'the error was not repeated';
    }
  }
  const outcomes = { unbatched: await outcome(rows, 'good') };
  for (const field of ['int8', 'uint8', 'uint16', 'int32', 'int64', 'huge', 'float64', 'bool', 'text', 'words', 'absent']) outcomes[field] = await outcome(rows.raggedBatch(2), field);
  return { ...outcomes, leaked: tf.memory().numTensors - before };
}

/** Takes up to `count` messages of the examples' feed. */
export async function takeFromFeed(count, maxWaiting) {
  const [{ fromIterable }, { listen }] = await Promise.all([import('millrace'), import('/live-feed.mjs')]);
  const ticks = [], feed = listen(`ws://${location.host}/feed`, maxWaiting);
  // Nothing is read until the page has heard a whole burst.
  if (maxWaiting) await globalThis.untilHungUp();
  try {
    for await (const { tick } of fromIterable(feed, { fields: { tick: 'int32' } })) if (ticks.push(tick.data[0]) === count) break;
    return { ticks };
  } catch (error) {
    return { ticks, error: error.message };
  }
}
