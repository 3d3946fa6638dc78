// A loopback server for tests: the checkout's files, and files that a page uploads and reads back with faults.
//
//   /page?csp=...       a blank page
//   /io.js              the parts of js/io that io.mjs tests directly
//   /files/NAME         takes a PUT and serves it back; uploads.mjs lists the options in the query
//   /files/NAME?stats   its traffic since the PUT: { requests, open, sent, log, preflights, tokensAtCdn }
//   /cdn                the text of a second origin, which has the same /files/ with CORS. It hides every header that
//                       CORS hides by default, unless `expose=1`; with `cors=0` it does not allow CORS at all.
//   /hub/NAME           on either origin, as the Hugging Face Hub: checks `token=T`, then redirects to a signed URL on the
//                       other origin, with the rest of the query. A signature works once. With `expired=1` (and `faults`,
//                       `after`) it is out of date.
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { ROOT } from '../../scripts/shell.mjs';
import { meetsFault, sendUpload } from './uploads.mjs';

const TYPES = { '.js': 'text/javascript', '.mjs': 'text/javascript', '.html': 'text/html', '.css': 'text/css' };
const CORS = { 'Access-Control-Allow-Origin': '*', 'Access-Control-Allow-Headers': 'authorization, range' };

const IO = `export { instantiate } from './core/instance.js'; export { openLocation } from './io/open.js'; export * from './io/stamp.js';`;

async function bundleIo() {
  const { build } = await import('esbuild');
  return (await build({ stdin: { contents: IO, resolveDir: path.join(ROOT, 'js') }, bundle: true, format: 'esm', external: ['node:*'], write: false })).outputFiles[0].text;
}

export async function startServer({ isolated = true, root = ROOT } = {}) {
  const uploads = new Map(), signatures = new Set();
  let signed = 0;

  function redirect(upload, { token, ...query }, request, response, target) {
    if (token && request.headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end();
    const signature = `secret${signed++}`;
    if (!(query.expired && meetsFault(upload, query))) signatures.add(signature);
    return response.writeHead(302, { Location: `${target}?${new URLSearchParams({ ...query, signature })}` }).end();
  }

  async function answer(isCdn, request, response) {
    const url = new URL(request.url, 'http://127.0.0.1'), query = Object.fromEntries(url.searchParams);
    const name = url.pathname.replace(/^\/hub\//, '/files/'), upload = uploads.get(name);
    response.setHeader('Cache-Control', 'no-store');
    if (isolated) {
      response.setHeader('Cross-Origin-Opener-Policy', 'same-origin');
      response.setHeader('Cross-Origin-Embedder-Policy', 'require-corp');
    }
    if ((isCdn || query.signature) && query.cors !== '0') response.setHeaders(new Headers({ ...CORS, ...query.expose && { 'Access-Control-Expose-Headers': '*' } }));
    if (request.method === 'OPTIONS') {
      if (upload) upload.preflights++;
      return response.writeHead(204).end();
    }
    if (url.pathname === '/cdn') return response.end(cdn);
    if (url.pathname === '/io.js') return response.setHeader('Content-Type', TYPES['.js']).end(await bundleIo());
    if (url.pathname === '/page') {
      if (query.csp) response.setHeader('Content-Security-Policy', query.csp);
      return response.writeHead(200, { 'Content-Type': 'text/html' }).end('<!doctype html><link rel="icon" href="data:,"><body>');
    }
    if (request.method === 'PUT') {
      const traffic = { requests: 0, open: 0, sent: 0, log: [], preflights: 0, tokensAtCdn: 0 };
      uploads.set(name, { content: await buffer(request), version: (upload?.version ?? 0) + 1, turns: upload?.turns ?? {}, ...traffic });
      return response.end();
    }
    if (upload && 'stats' in query) return response.end(JSON.stringify({ ...upload, content: undefined, gzipped: undefined }));
    if (upload && name !== url.pathname) return redirect(upload, query, request, response, (isCdn ? origin : cdn) + name);
    if (upload && query.signature && request.headers.authorization) upload.tokensAtCdn++;
    if (query.signature && !signatures.delete(query.signature)) return response.writeHead(403).end();
    if (upload) return sendUpload(upload, query, request, response);
    const file = path.join(root, path.normalize(decodeURIComponent(url.pathname)));
    if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) return response.writeHead(404).end();
    return response.writeHead(200, { 'Content-Type': TYPES[path.extname(file)] ?? 'application/octet-stream' }).end(fs.readFileSync(file));
  }

  const servers = [false, true].map((isCdn) => http.createServer((request, response) => answer(isCdn, request, response)));
  await Promise.all(servers.map((server) => new Promise((resolve) => server.listen(0, '127.0.0.1', resolve))));
  const [origin, cdn] = servers.map((server) => `http://127.0.0.1:${server.address().port}`);
  return {
    origin,
    cdn,
    close: () => Promise.all(servers.map((server) => {
      server.closeAllConnections();
      return new Promise((resolve) => server.close(resolve));
    })),
  };
}
