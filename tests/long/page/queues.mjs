import { passExactlyOnce, surviveTerminations } from '../../support/threads.mjs';

export default {
  '4 producers and 2 consumers pass a million elements once, in order': () => passExactlyOnce(1_000_000),
  '200 terminations cause no hang and no torn element': () => surviveTerminations(200),
};
