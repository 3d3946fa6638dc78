/** What `dist/index.js` holds: the API, and the platform for Node's entry to fill. */

export * from '../index.js';
export { platform } from './platform.js';
