// The demo page. It imports the built package by name, as a user's app does.
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import webpack from 'webpack';

const www = (/** @type {string} */ file) => fileURLToPath(new URL(`www/${file}`, import.meta.url));

/** @type {import('webpack').Configuration} */
export default {
  mode: 'production',
  entry: { main: [www('main.ts'), www('index.html')] },
  output: { path: www('dist'), clean: true },
  resolve: { extensionAlias: { '.js': ['.ts', '.js'] } },
  module: {
    rules: [
      { test: www('sample.ts'), loader: www('corpus.cjs'), sideEffects: true },
      { test: /\.ts$/, exclude: www('sample.ts'), loader: 'esbuild-loader', options: { target: 'es2022' } },
      { test: /\.html$/, type: 'asset/resource', generator: { filename: '[base]' }, sideEffects: true },
    ],
  },
  plugins: [new webpack.DefinePlugin({ JOB_SOURCE: JSON.stringify(fs.readFileSync(www('job.ts'), 'utf8')) })],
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
