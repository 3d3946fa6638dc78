// The demo page. It imports the built package by name, as a user's app does. `webpack` writes a static site to www/dist.
import { fileURLToPath } from 'node:url';
import { emitData } from './www/data.mjs';

const www = (/** @type {string} */ file) => fileURLToPath(new URL(`www/${file}`, import.meta.url));

/** TensorFlow.js as one finished file, which spares webpack a thousand modules. */
const TFJS = www('../node_modules/@tensorflow/tfjs/dist/tf.es2017.min.js');

/** @type {import('webpack').Configuration} */
export default {
  mode: 'production',
  entry: { main: [www('main.ts'), www('index.html'), www('style.css')] },
  output: { path: www('dist'), chunkFilename: '[contenthash].js', clean: true },
  resolve: { extensionAlias: { '.js': ['.ts', '.js'] }, alias: { '@tensorflow/tfjs$': TFJS } },
  module: {
    noParse: TFJS,
    rules: [{
      oneOf: [
        // The page shows the files that it runs.
        { resourceQuery: /^\?source$/, type: 'asset/source' },
        { test: /\.ts$/, loader: 'esbuild-loader', options: { target: 'es2022' } },
        { test: /\.(html|css)$/, type: 'asset/resource', generator: { filename: '[base]' }, sideEffects: true },
      ],
    }],
  },
  plugins: [emitData],
  optimization: { minimize: false },
  performance: false,
  stats: 'errors-warnings',
  devServer: {
    host: 'localhost',
    static: false,
    hot: false,
    compress: false,
    headers: { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' },
  },
};
