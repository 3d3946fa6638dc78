import { labeledFolder } from '../../../dist/index.js';
import { assert, column, fails, range, rows } from '../../support/page.mjs';

/** Files as `<input webkitdirectory>` gives them. Each holds its own path. */
const picked = (paths) => paths.map((path) => Object.defineProperty(new File([path], path.split('/').at(-1)), 'webkitRelativePath', { value: `pets/${path}` }));

async function withHandle(paths, use) {
  const root = await navigator.storage.getDirectory(), name = `folder-${Math.random()}`, top = await root.getDirectoryHandle(name, { create: true });
  for (const path of paths) {
    let folder = top;
    for (const part of path.split('/').slice(0, -1)) folder = await folder.getDirectoryHandle(part, { create: true });
    await new Blob([path]).stream().pipeTo(await (await folder.getFileHandle(path.split('/').at(-1), { create: true })).createWritable());
  }
  await use(top).finally(() => root.removeEntry(name, { recursive: true }));
}

const contents = async (dataset) => (await dataset.toArray()).map(({ bytes, label }) => [new TextDecoder().decode(bytes.data[0]), label.data[0]]);
const PATHS = ['dog/b.JPG', 'dog/a.png', 'cat/old/c.jpg', 'cat/notes.txt', 'cat-2/d.jpg', 'cat/.DS_Store', 'cat/._c.jpg', 'dog/Thumbs.db', '.git/x.jpg', 'README.md'];

export default {
  async 'subfolders are classes, numbered by name, and litter is left out'() {
    async function check(folder) {
      const pets = await labeledFolder(folder, { extensions: ['.jpg', 'PNG'] });
      assert.deepEqual([pets.classes, pets.counts], [['cat', 'cat-2', 'dog'], [1, 1, 2]]);
      assert.deepEqual(await contents(pets.read({ shuffle: false })), [['cat-2/d.jpg', 1], ['cat/old/c.jpg', 0], ['dog/a.png', 2], ['dog/b.JPG', 2]]);
      assert.deepEqual((await labeledFolder(folder)).counts, [2, 1, 2]);
    }
    await check(picked(PATHS));
    await withHandle(PATHS, check);
  },

  async 'a class may have any name'() {
    const paths = [' a/1', 'type: b/1', 'é #%/1', '猫/1'];
    assert.deepEqual(await contents((await labeledFolder(picked(paths))).read({ shuffle: false })), paths.map((path, label) => [path, label]));
  },

  async 'files are shuffled anew in each epoch, and a split shares none'() {
    const paths = range(60).map((n) => `${n % 3}/${n}`).sort(), pets = await labeledFolder(picked(paths)), dataset = pets.read();
    const [first, second] = [await column(dataset, 'path'), await column(dataset, 'path')];
    assert.notDeepEqual(first, second);
    assert.deepEqual(first.toSorted(), paths);
    assert.deepEqual(await column(pets.read({ seed: 1 }), 'path'), await column(pets.read({ seed: 1 }), 'path'));
    const parts = await Promise.all(pets.listing.split([0.7, 0.3]).map((part) => column(pets.read({ rows: part }), 'path')));
    assert.deepEqual(parts.flat().sort(), paths);
  },

  async 'given classes keep their numbers'() {
    const { listing, counts } = await labeledFolder(picked(['dog/a']), { classes: ['cat', 'dog'] });
    assert.deepEqual([await rows(listing), counts], [[{ path: 'dog/a', label: 1 }], [0, 1]]);
    await fails(labeledFolder(picked(['cow/a']), { classes: ['cat', 'dog'] }), { message: /"cow" is not among/ });
  },

  async 'a folder without classes is refused'() {
    await fails(labeledFolder(picked(['a.jpg'])), { code: 'NOT_FOUND', message: /no subfolder/ });
    await fails(labeledFolder('/pets/'), { code: 'INVALID_ARGUMENT' });
  },
};
