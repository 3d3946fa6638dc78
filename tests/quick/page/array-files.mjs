import { idx, npy, npz } from '../../../dist/index.js';
import { damaged, idxFile, join, npyFile, zipFile } from '../../support/fixtures.mjs';
import { assert, column, compress, fails, rows, serve, streamOf } from '../../support/page.mjs';

const values = (dataset) => column(dataset, 'value');
const MATRIX = npyFile('<f4', [2, 3], Float32Array.of(0, 1, 2, 3, 4, 5)), ROWS = [[0, 1, 2], [3, 4, 5]];
const LABELS = npyFile('<i4', [2], Int32Array.of(7, 8));

export default {
  async 'npy gives the rows of the first axis'() {
    for (const source of [MATRIX, await serve(MATRIX), await compress(MATRIX), streamOf(MATRIX, () => 5)]) assert.deepEqual(await values(npy(source)), ROWS);
    assert.deepEqual(await values(npy([MATRIX, MATRIX])), [...ROWS, ...ROWS]);
    assert.deepEqual(await values(npy(npyFile('<f4', [2, 3], Float32Array.of(0, 3, 1, 4, 2, 5), { fortran: true }))), ROWS);
    assert.deepEqual(await values(npy(npyFile('<i4', [], Int32Array.of(42)))), [42]);
  },

  async 'npy waits for no more than its header, however long that is'() {
    const start = npyFile('<i4', [1 << 20], new Int32Array(1024).fill(5));
    const stalled = new ReadableStream({ start: (controller) => controller.enqueue(start) });
    assert.deepEqual(await values(npy(stalled).take(1)), [5]);
    const header = `${"{'descr': '|u1', 'fortran_order': False, 'shape': (2,), }".padEnd(4095)}\n`;
    assert.deepEqual(await values(npy(streamOf(join([0x93], 'NUMPY', [1, 0, 0, 16], header, [3, 4]), () => 500))), [3, 4]);
  },

  async 'npy widens, swaps and decodes'() {
    const cases = [
      ['<f2', Uint16Array.of(0x3e00, 0xfc00), [1.5, -Infinity]], ['>i2', Uint8Array.of(1, 0, 255, 254), [256, -2]],
      ['<u4', Uint32Array.of(1, 2 ** 32 - 1), [1n, 4294967295n]], ['|b1', Uint8Array.of(1, 0), [1, 0]], ['<U2', Uint32Array.of(0xe9, 0, 97, 98), ['é', 'ab']],
    ];
    for (const [descr, data, expected] of cases) assert.deepEqual(await values(npy(npyFile(descr, [2], data))), expected, descr);
  },

  async 'npy refuses what it cannot read whole and right'() {
    await fails(rows(npy(new File([MATRIX.slice(0, -1)], 'x.npy'))), { code: 'DATA_LOSS', source: 'x.npy', message: /promises 2 rows/ });
    await fails(rows(npy(MATRIX.slice(0, 40))), { code: 'DATA_LOSS' });
    await fails(rows(npy(join(MATRIX, [0]))), { message: /goes on after/ });
    await fails(rows(npy([MATRIX, LABELS])), { message: /expected rows of/ });
    await fails(rows(npy(npyFile('|O', [1], new Uint8Array(8)))), { code: 'UNIMPLEMENTED', message: /pickled/ });
    await fails(rows(npy(npyFile('<f8', [1, 2 ** 40], new Uint8Array(8)))), { code: 'RESOURCE_EXHAUSTED' });
    await fails(rows(npy(await serve('<!doctype html><p>Not found'))), { message: /HTML page/ });
  },

  async 'npz gives a field for each array'() {
    const expected = [{ x: ROWS[0], y: 7 }, { x: ROWS[1], y: 8 }];
    for (const deflate of [false, true]) {
      const archive = await zipFile({ 'x.npy': MATRIX, 'y.npy': LABELS }, { deflate });
      for (const source of [archive, new Blob([archive]), await serve(archive), `${await serve(archive)}?ranges=0`]) assert.deepEqual(await rows(npz(source)), expected);
    }
  },

  async 'npz arrays of different lengths must be chosen among'() {
    const archive = await zipFile({ 'x.npy': MATRIX, 'one.npy': npyFile('<i4', [1], Int32Array.of(9)) });
    await fails(rows(npz(archive)), { message: /shortest/ });
    assert.deepEqual(await rows(npz(archive, { shortest: true })), [{ x: ROWS[0], one: 9 }]);
    assert.deepEqual(await rows(npz(archive, { arrays: ['one'] })), [{ one: 9 }]);
    await fails(rows(npz(archive, { arrays: ['y'] })), { field: 'y', message: /the arrays are x, one/ });
  },

  async 'npz notices damage'() {
    const archive = await zipFile({ 'x.npy': MATRIX });
    await fails(rows(npz(damaged(archive, 35 + MATRIX.length - 4))), { code: 'DATA_LOSS', message: /checksum/ });
    await fails(rows(npz(new File([archive.slice(0, -10)], 'x.npz'))), { code: 'DATA_LOSS', source: 'x.npz' });
    await fails(rows(npz(await serve('<!doctype html><p>Not found'))), { message: /HTML page/ });
  },

  async 'IDX is big-endian'() {
    const images = idxFile(0x08, [2, 1, 2], [1, 2, 3, 255]);
    assert.deepEqual(await values(idx(await compress(images))), [[[1, 2]], [[3, 255]]]);
    assert.deepEqual(await values(idx(idxFile(0x0b, [2], [1, 0, 255, 254]))), [256, -2]);
    await fails(rows(idx(images.slice(0, -1))), { code: 'DATA_LOSS' });
    await fails(rows(idx(MATRIX)), { message: /not an IDX file/ });
  },
};
