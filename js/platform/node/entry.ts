/** The package as Node imports it: the same core, on Node's platform. */

import source from 'inline:worker';
import { platform } from '../core.js';
import { nodePlatform } from './platform.js';

Object.assign(platform, nodePlatform(source));

export * from '../core.js';
