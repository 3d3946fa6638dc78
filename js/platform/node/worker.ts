/** A pool worker's script in Node. */

import { work } from '../../worker/work.js';
import { platform } from '../platform.js';
import { nodePlatform } from './platform.js';

Object.assign(platform, nodePlatform(''));
work();
