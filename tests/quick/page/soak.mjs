import { assert } from '../../support/page.mjs';
import { soak } from '../../support/soak.mjs';

export const reload = true;

export default {
  async 'runs that are stopped, abandoned and broken at random give no wrong batch'() {
    const { runs, batches, kills } = await soak({ seed: 1, runs: 30 });
    assert.isAbove(batches, 5 * runs);
    assert.isAbove(kills, 0);
  },
};
