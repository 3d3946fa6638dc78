// The app's own worker. It serves a function for `mapJs`, and runs a pipeline of its own.
import { serve } from 'millrace';
import { job } from './job.js';

serve({ square: ({ x }) => ({ x: x.data[0] ** 2 }) });
addEventListener('message', ({ data }) => data.text && job(data.text).catch(String).then((result) => postMessage({ result })));
