import {
  centerCrop, channelsFirst, decodeImage, flipLeftRight, flipUpDown, normalize, randomCrop, randomFlipLeftRight, randomFlipUpDown, randomResizedCrop, resize,
} from '../../../dist/image.js';
import { files, fromArrays, random as draws, textLines, transform, where } from '../../../dist/index.js';
import { assert, collect, column, fails, nested, random, range, rows, serve, utf8 } from '../../support/page.mjs';

const BASE = '/tests/fixtures/images/';
const load = async (name) => (await fetch(BASE + name)).bytes();
const expected = async () => (await fetch(`${BASE}expected.json`)).json();

const decoder = (options, change = (image) => image) => {
  const run = transform((row) => ({ image: change(decodeImage(row.file, options)) }), { fields: { file: 'bytes' } });
  return (file) => run({ file }).image;
};
const compute = (image, change) => transform((row) => ({ image: change(row.image) }))({ image }).image;

/** Its values count up from 0, so each says where it came from. */
const ramp = (...shape) => ({ dtype: 'int32', shape, data: Int32Array.from(range(shape.reduce((a, b) => a * b))) });
const copies = (count, image) => fromArrays({ image: { ...image, shape: [1, ...image.shape] } }).repeat(count);
const decodeFiles = (list, options) => collect(files(list).map((row) => ({ image: decodeImage(row.bytes, options) })));

export default {
  async "every kind of file gives exactly Pillow's pixels"() {
    for (const [name, { options, shape, bytes }] of Object.entries((await expected()).files)) {
      const image = decoder(options)(await load(name));
      assert.deepEqual(image.shape, shape, name);
      assert.equal(new Uint8Array(image.data.buffer).toBase64(), bytes, name);
    }
  },

  async 'options choose the channels and the orientation'() {
    const [grey, alpha, turned, palette] = await Promise.all(['grey.jpg', 'alpha.png', 'orientation-6.jpg', 'palette.png'].map(load));
    assert.deepEqual([grey, alpha, palette].map((file) => decoder({ channels: 0 })(file).shape[2]), [1, 4, 3]);
    assert.deepEqual([true, false].map((orient) => decoder({ orient })(turned).shape), [[5, 3, 3], [3, 5, 3]]);
    assert.deepEqual(nested(decoder()(palette))[1][0], [128, 0, 0]);
  },

  async 'labels are never blended, cut or made up from colours'() {
    const [colours, deep] = await Promise.all(['alpha.png', 'deep.png'].map(load));
    await fails(() => decoder({ indices: true })(colours), { message: /stores colours/ });
    await fails(() => decoder({ indices: true })(deep), { message: /label 1700 does not fit/ });
    await fails(() => decoder({ indices: true }, (mask) => resize(flipUpDown(mask), [2, 2])), { message: /would blend the labels/ });
  },

  async 'a file that is cut anywhere is refused'() {
    const decode = decoder();
    for (const name of ['420.jpg', 'progressive.jpg', 'grey.jpg', 'palette.png', 'lossy.webp', 'lossless.webp']) {
      const file = await load(name);
      for (let end = file.length - 2; end >= 12; end -= 5) await fails(() => decode(file.subarray(0, end)), { code: 'DATA_LOSS', message: /cut short/ });
    }
  },

  async 'a file with changed bytes gives pixels or an error, and later files still decode'() {
    const decode = decoder({ maxPixels: 1e5 }), below = random(5);
    for (const name of ['420.jpg', 'progressive.jpg', 'cmyk.jpg', 'alpha.png', 'lossy.webp', 'lossless.webp']) {
      const file = await load(name), before = decode(file);
      for (let round = 0; round < 60; round++) {
        try {
          decode(file.with(below(file.length), below(256)));
        } catch (error) {
          assert.oneOf(error.code, ['DATA_LOSS', 'INVALID_ARGUMENT', 'RESOURCE_EXHAUSTED', 'UNIMPLEMENTED'], `${name}, round ${round}: ${error}`);
        }
      }
      assert.deepEqual(decode(file), before);
    }
  },

  async 'an error names the file at fault'() {
    const jpeg = await load('420.jpg'), good = new File([jpeg], 'good.jpg');
    await fails(decodeFiles([good, new File([jpeg.slice(0, -40)], 'cut.jpg'), good]), { code: 'DATA_LOSS', source: 'cut.jpg' });
    await fails(decodeFiles([new File(['GIF89a'], 'cat.jpg')]), { code: 'UNIMPLEMENTED', source: 'cat.jpg', message: /is GIF/ });
    const listed = fromArrays({ file: ['420.jpg', 'expected.json'] }).readFile('file', { base: BASE });
    await fails(collect(listed.map((row) => ({ image: decodeImage(row.file) }))), { code: 'INVALID_ARGUMENT', message: /expected\.json.*expected a JPEG, PNG or WebP/ });
  },

  async 'an image past the pixel limit is refused from its header'() {
    for (const file of await Promise.all(['420.jpg', 'alpha.png', 'lossy.webp'].map(load))) {
      assert.deepEqual(decoder({ maxPixels: 11 * 37 })(file).shape, [11, 37, 3]);
      await fails(() => decoder({ maxPixels: 11 * 37 - 1 })(file), { code: 'RESOURCE_EXHAUSTED', message: /37 pixels wide and 11 high.*maxPixels/ });
    }
    const huge = await load('420.jpg'), frame = huge.findIndex((byte, at) => byte === 0xff && huge[at + 1] === 0xc0);
    huge.fill(0xf0, frame + 5, frame + 9);
    await fails(() => decoder()(huge), { code: 'RESOURCE_EXHAUSTED', message: /limit of 100000000 pixels/ });
    await fails(() => decoder({ maxPixels: 2 ** 40 })(huge), { code: 'RESOURCE_EXHAUSTED', message: /1 GiB/ });
    await fails(() => compute(ramp(2, 2, 1), (image) => resize(image, [1e5, 1e5])), { message: /1 GiB/ });
  },

  async 'resizing is bicubic like Pillow, keeps proportions, and rounds to bytes'() {
    const file = await load('alpha.png'), { redBicubic5x9 } = await expected(), options = { method: 'bicubic', antialias: true };
    const floats = decoder({}, (image) => resize(image, [5, 9], options))(file).data;
    redBicubic5x9.forEach((level, at) => assert.closeTo(floats[3 * at], level, 0.002));
    assert.deepEqual(decoder({}, (image) => resize(image, { shorterSide: 5 }))(file).shape, [5, 16, 3]);
    const levels = { dtype: 'float32', shape: [1, 21, 1], data: Float32Array.from(range(21), (at) => [-9, 0.5, 1.5, 7.49, 254.6, 300, 1e20][at % 7]) };
    assert.deepEqual([...compute(levels, (image) => resize(image, [1, 21], { dtype: 'uint8' })).data], [...Uint8ClampedArray.from(levels.data)]);
  },

  'any count of channels is resized as each would be alone'() {
    for (const antialias of [false, true]) {
      const whole = compute(ramp(7, 9, 6), (image) => resize(image, [4, 5], { antialias }).slice(5, 6, { axis: 2 }));
      assert.deepEqual(whole, compute(ramp(7, 9, 6), (image) => resize(image.slice(5, 6, { axis: 2 }), [4, 5], { antialias })));
    }
  },

  'crops, flips, normalize and channelsFirst do as they say'() {
    assert.deepEqual(nested(compute(ramp(4, 5, 1), (image) => centerCrop(image, [2, 2]))), [[[6], [7]], [[11], [12]]]);
    assert.deepEqual(nested(compute(ramp(2, 2, 1), flipUpDown)), [[[2], [3]], [[0], [1]]]);
    assert.deepEqual(nested(compute(ramp(2, 2, 1), (image) => flipLeftRight(image, { when: false }))), [[[0], [1]], [[2], [3]]]);
    assert.deepEqual(nested(compute(ramp(2, 1, 2, 2), channelsFirst)), [[[[0, 2]], [[1, 3]]], [[[4, 6]], [[5, 7]]]]);
    assert.deepEqual(nested(compute(ramp(1, 2, 2), (image) => normalize(image, { max: 2, mean: [1, 0.5], std: [0.5, 4] }))), [[[-2, 0], [0, 0.25]]]);
  },

  async 'a chain gives what its steps give apart, the same in every browser'() {
    const steps = [(image) => resize(image, { shorterSide: 8 }, { antialias: true }), (image) => centerCrop(image, [6, 20]), flipLeftRight, (image) => resize(image, [7, 9]), normalize, channelsFirst];
    const file = await load('420.jpg'), fused = decoder({}, (image) => steps.reduce((before, step) => step(before), image))(file);
    assert.deepEqual(fused, steps.reduce(compute, decoder()(file)));
    assert.equal(new Uint8Array(await crypto.subtle.digest('SHA-256', fused.data)).toHex().slice(0, 16), '177ecd27d8d9441d');
  },

  async 'images of different sizes pass between stages'() {
    const decoded = fromArrays({ file: ['420.jpg', 'orientation-6.jpg', 'alpha.png'] }).readFile('file', { base: BASE }).map((row) => ({ image: decodeImage(row.file) }));
    const apart = await column(decoded.shuffle(1).map((row) => ({ image: flipUpDown(row.image) })), 'image');
    assert.deepEqual(apart, (await column(decoded, 'image')).map((image) => image.toReversed()));
    assert.deepEqual((await collect(decoded.paddedBatch(3)))[0].image.shape, [3, 11, 37, 3]);
  },

  async 'one draw treats an image and its mask alike, and its uses are independent'() {
    const augmented = copies(1200, ramp(4, 5, 1)).map(({ image }) => {
      const draw = draws.uniform(0, 1, { seed: 3 });
      const augment = (pixels) => randomFlipUpDown(randomFlipLeftRight(randomCrop(pixels, [3, 3], { draw }), { draw }), { draw });
      return { image: augment(normalize(image, { max: 1 })), mask: augment(image) };
    });
    const seen = await rows(augmented.iterate({ epoch: 0, workers: 2 }));
    assert.deepEqual(seen.map(({ image }) => image), seen.map(({ mask }) => mask));
    const counts = Object.values(Object.groupBy(seen, ({ mask }) => String(mask))).map(({ length }) => length);
    assert.lengthOf(counts, 2 * 3 * 2 * 2);
    counts.forEach((count) => assert.closeTo(count, 50, 25));
    assert.deepEqual(await rows(augmented.iterate({ epoch: 0, workers: 1 })), seen);
    assert.notDeepEqual(await rows(augmented.iterate({ epoch: 1 })), seen);
  },

  async 'a random resized crop keeps to its scale and ratio'() {
    const crops = (count, image, options) =>
      collect(copies(count, image).map((row) => ({ image: randomResizedCrop(row.image, [2, 2], { method: 'nearest', sampling: 'alignCorners', seed: 1, ...options }) })));
    const shapes = (await crops(200, ramp(60, 80, 1), { scale: [0.1, 0.4], ratio: [0.5, 2] }))
      .map(({ image: { data } }) => [(data[2] - data[0]) / 80 + 1, data[1] - data[0] + 1]);
    const extremes = (values) => [Math.min(...values), Math.max(...values)];
    extremes(shapes.map(([height, width]) => height * width / 4800)).forEach((scale, end) => assert.closeTo(scale, [0.1, 0.4][end], 0.02));
    extremes(shapes.map(([height, width]) => Math.log2(width / height))).forEach((ratio, end) => assert.closeTo(ratio, [-1, 1][end], 0.1));
    // No crop of that scale and ratio fits, so it takes the middle.
    assert.deepEqual([...(await crops(1, ramp(2, 20, 1), { scale: [1, 1], ratio: [1, 1] }))[0].image.data], [9, 10, 29, 30]);
  },

  async 'lines of image and mask paths give flipped pairs in shuffled batches'() {
    const pairs = [['420.jpg', 'palette.png'], ['lossy.webp', 'one-bit.png']];
    const batches = await rows(textLines(utf8(pairs.map((pair) => `${pair.join(' ')}\n`).join('').repeat(16)))
      .map(({ line }) => ({ image: line.split().at(0), mask: line.split().at(1) }))
      .readFile('image', { base: BASE })
      .readFile('mask', { base: BASE })
      .map((row) => {
        const when = draws.uniform(0, 1, { seed: 1 }).gt(0.5);
        return { image: flipLeftRight(decodeImage(row.image), { when }), mask: flipLeftRight(decodeImage(row.mask, { indices: true }), { when }) };
      })
      .shuffle(16, { seed: 1 })
      .batch(8));
    const possible = [];
    for (const [image, mask] of pairs) {
      const pair = [decoder()(await load(image)), decoder({ indices: true })(await load(mask))].map(nested);
      possible.push(String(pair), String(pair.map((pixels) => pixels.map((row) => row.toReversed()))));
    }
    const found = batches.flatMap(({ image, mask }) => image.map((pixels, at) => possible.indexOf(String([pixels, mask[at]]))));
    assert.sameMembers([...new Set(found)], [0, 1, 2, 3]);
    assert.deepEqual([batches.length, found.filter((kind) => kind < 2).length], [4, 16]);
  },

  async 'a field may hold a path or base64, even with slashes in it'() {
    const jpeg = await load('420.jpg'), fallback = jpeg.toBase64(), isPath = (row) => row.image.contains('.');
    const finish = (image) => resize(image, [29, 29], { sampling: 'tf1' }).cast('uint8');
    assert.include(fallback, '/');
    const images = fromArrays({ image: ['420.jpg', fallback, jpeg.toBase64({ alphabet: 'base64url' }), ''] })
      .map((row) => ({ image: where(row.image.eq(''), fallback, row.image) }))
      .readFile('image', { base: BASE, into: 'file', where: isPath })
      .map((row) => ({ image: finish(decodeImage(where(isPath(row), row.file, row.image.decodeBase64()))) }));
    assert.deepEqual(await column(images, 'image'), Array(4).fill(nested(decoder({}, finish)(jpeg))));
  },

  async 'the examples in docs/images.md give what they show'() {
    const text = await (await fetch('/docs/images.md')).text(), [, name, content] = /```text (\S+)\n([^]*?)```/.exec(text);
    const blocks = Array.from(text.matchAll(/```js\n([^]*?)```/g), ([, block]) => (block.includes('→') ? `{\n${block}}` : block));
    const code = ["import { assert } from '/tests/support/page.mjs';", `const base = '${BASE}';`, ...blocks].join('\n')
      .replace(name, await serve(content))
      .replace(/from 'millrace(?:\/(\w+))?'/g, (_, entry = 'index') => `from '/dist/${entry}.js'`)
      .replaceAll("from '/", `from '${location.origin}/`)
      .replace(/^(.*); \/\/ → (.*)$/gm, 'assert.deepEqual($1, $2);');
    assert.lengthOf(code.match(/^assert\./gm), text.split('→').length - 1);
    await import(URL.createObjectURL(new Blob([code], { type: 'text/javascript' })));
  },

  async 'a slip is refused with its cause'() {
    const slips = [
      [ramp(4, 4, 3), (image) => centerCrop(image, [5, 2]), /does not fit/],
      [ramp(4, 4, 3), (image) => resize(image, 224), /\[height, width\]/],
      [ramp(4, 4, 3), (image) => resize(image, [2, 2], { antiAlias: true }), /no option "antiAlias"/],
      [ramp(4, 4, 3), (image) => normalize(image, { mean: [0, 0] }), /2 values/],
      [ramp(4, 4, 3), (image) => normalize(image, { std: 0 }), /above 0/],
      [ramp(4, 4, 3), (image) => flipLeftRight(channelsFirst(image)), /channelsFirst last/],
      [ramp(4, 4, 3), (image) => flipLeftRight(image, { when: draws.uniform() }), /one bool/],
      [ramp(4, 4, 3), (image) => randomCrop(image, [2, 2], { draw: Math.random() }), /must be an expression/],
      [ramp(4, 4, 3), (image) => resize(image, [2, 2]) && flipUpDown(image), /resize is never used/],
      [ramp(3, 8, 8), (image) => resize(image, [2, 2]), /channels first/],
      [ramp(2, 2, 1), (image) => normalize(image.cast('uint16')), /needs `max`/],
      ['cat.jpg', decodeImage, /readFile/],
      ['cat.jpg', flipUpDown, /decodeImage first/],
    ];
    for (const [input, change, message] of slips) await fails(() => compute(input, change), { code: 'INVALID_ARGUMENT', message });
  },
};
