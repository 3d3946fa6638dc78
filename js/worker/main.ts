/** A pool worker's script in a browser. */

import { work } from './work.js';

export type { Job } from './work.js';

work();
