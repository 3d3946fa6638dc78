import { webDataset } from '../../../dist/index.js';
import { tarFile } from '../../support/tar.mjs';
import { assert, column, compress, fails, plain, range, rows, serve, streamOf, utf8 } from '../../support/page.mjs';

const SHARD = tarFile({ 'a/0.JPG': 'zero', 'a/._0.cls': 'litter', 'a/0.cls': '7\n', 'a/0.txt': 'né', 'a/1.png': 'one', 'a/1.cls': '8' });
const columns = { image: { dtype: 'string', from: ['jpg', '.png'] }, cls: 'int32', caption: { dtype: 'string', from: 'text;txt', default: '?' } };
const SAMPLES = [{ key: 'a/0', image: 'zero', cls: 7, caption: 'né' }, { key: 'a/1', image: 'one', cls: 8, caption: '?' }];

export default {
  async 'webDataset gives a row for each sample'() {
    for (const source of [SHARD, await serve(SHARD), await compress(SHARD), streamOf(SHARD, () => 300)]) assert.deepEqual(await rows(webDataset(source, { columns })), SAMPLES);
    assert.deepEqual(await rows(webDataset([SHARD, SHARD], { columns })), [...SAMPLES, ...SAMPLES]);
  },

  async 'webDataset learns its columns from the first samples'() {
    const [first, second] = await webDataset(streamOf(SHARD, () => 300)).toArray();
    assert.deepEqual(Object.entries(first).map(([name, { dtype }]) => `${name} ${dtype}`), ['key string', 'jpg bytes', 'cls int32', 'txt string', 'png bytes']);
    assert.deepEqual([first.jpg.data[0], first.cls.data[0], second.jpg.data[0].length, second.txt.data[0]], [utf8('zero'), 7, 0, '']);
    const large = new Blob([tarFile({ '0.mp4': new Uint8Array(3 << 20), '0.json': '{}' })]);
    assert.deepEqual(await column(webDataset(large), 'json'), ['{}']);
  },

  async 'an error names the shard and the member'() {
    const file = new File([SHARD], 's.tar');
    const late = webDataset(file, { columns }).shuffle(1).batch(2).map((row) => ({ n: row.cls, image: row.image.toNumber('int32') }));
    await fails(rows(late), { source: 's.tar', record: 0, message: /a\/0\.JPG/ });
    await fails(rows(webDataset(file, { columns: { jpg: 'bytes' } })), { source: 's.tar', record: 1, field: 'jpg', message: /a\/1: .*only png\/cls/ });
    await fails(rows(webDataset(file.slice(0, -1024), { columns })), { code: 'DATA_LOSS', message: /truncated/ });
    await fails(rows(webDataset(new File(['a,b\n'.repeat(200)], 'x.csv'))), { code: 'DATA_LOSS', source: 'x.csv', message: /is this a tar file/ });
  },

  async 'a bad sample can be skipped'() {
    const heard = [], options = { columns: { cls: 'int32', jpg: 'string' }, onError: 'skip', onSkip: (error) => heard.push(error.message) };
    const file = new File([tarFile({ '0.jpg': 'a', '0.cls': 'cat', '1.jpg': 'b', '1.cls': '1' })], 's.tar');
    assert.deepEqual(await rows(webDataset(file, options).batch(2)), [{ key: ['1'], cls: [1], jpg: ['b'] }]);
    assert.deepEqual(heard, ['s.tar, record 0, field "cls": 0.cls: expected an int32, found "cat"']);
  },

  async 'a shard resumes where it stopped'() {
    const shard = tarFile(Object.fromEntries(range(60).flatMap((n) => [[`${n}.bin`, new Uint8Array(30_000)], [`${n}.cls`, `${n}`]])));
    const dataset = webDataset(new Blob([shard]), { columns: { bin: 'bytes', cls: 'int32' } }).map(({ cls }) => ({ cls })), iterator = dataset.iterate();
    for (const n of range(45)) assert.equal(plain((await iterator.next()).value).cls, n);
    const resumeFrom = iterator.state();
    await iterator.close();
    assert.deepEqual(await column(dataset.iterate({ resumeFrom }), 'cls'), range(60).slice(45));
  },
};
