// A loopback server for tests: the checkout's files, and files that a page uploads and reads back with faults.
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setImmediate as tick } from 'node:timers/promises';
import zlib from 'node:zlib';
import { ROOT } from '../../scripts/shell.mjs';

const TYPES = { '.js': 'text/javascript', '.mjs': 'text/javascript', '.html': 'text/html', '.css': 'text/css' };

/** `content`, `times` over, from `start` to `end`. With `cut`, in pieces of that size that do not run together. */
async function* pieces(content, start, end, cut) {
  for (let at = start; at < end;) {
    const offset = at % content.length, piece = content.subarray(offset, offset + Math.min(end - at, cut || Infinity));
    at += piece.length;
    yield piece;
    if (cut) await tick();
  }
}

/**
 * Options in the query: `times` (repeats the content), `cut`, `breakAt` (drops the connection there), `ranges=0`,
 * `gzip=1` (a content encoding, even for ranges), `validators=0`, `token` (demands that bearer token).
 */
async function sendUpload(file, query, request, response) {
  if (query.token && request.headers.authorization !== `Bearer ${query.token}`) return response.writeHead(401).end();
  const size = file.content.length * Number(query.times ?? 1);
  const range = query.ranges !== '0' && /^bytes=(\d+)-(\d+)$/.exec(request.headers.range ?? '');
  const [start, end] = range ? [Number(range[1]), Math.min(size, Number(range[2]) + 1)] : [0, size];
  if (range && start >= size) return response.writeHead(416).end();
  response.writeHead(range ? 206 : 200, {
    ...range && { 'Content-Range': `bytes ${start}-${end - 1}/${size}` },
    ...query.gzip ? { 'Content-Encoding': 'gzip' } : { 'Content-Length': end - start },
    ...query.validators !== '0' && { ETag: `"${file.version}"` },
  });
  file.requests++;
  file.open++;
  const body = Readable.from(pieces(file.content, start, Math.min(end, Number(query.breakAt ?? Infinity)), Number(query.cut ?? 0)));
  body.on('data', (piece) => { file.sent += piece.length; });
  if (query.breakAt) {
    body.on('end', () => setTimeout(() => response.destroy(), 100)).pipe(response, { end: false });
  } else {
    await pipeline(body, ...query.gzip ? [zlib.createGzip({ level: 1 })] : [], response).catch(() => {});
  }
  file.open--;
}

/** `/files/NAME` takes a PUT and serves it back; `?stats` gives its traffic. `/page?csp=...` is a blank page. */
export async function startServer({ isolated = true, root = ROOT } = {}) {
  const uploads = new Map();
  const server = http.createServer(async (request, response) => {
    const url = new URL(request.url, 'http://127.0.0.1'), query = Object.fromEntries(url.searchParams);
    response.setHeader('Cache-Control', 'no-store');
    if (isolated) {
      response.setHeader('Cross-Origin-Opener-Policy', 'same-origin');
      response.setHeader('Cross-Origin-Embedder-Policy', 'require-corp');
    }
    if (url.pathname === '/page') {
      if (query.csp) response.setHeader('Content-Security-Policy', query.csp);
      return response.writeHead(200, { 'Content-Type': 'text/html' }).end('<!doctype html><link rel="icon" href="data:,"><body>');
    }
    const upload = uploads.get(url.pathname);
    if (request.method === 'PUT') {
      uploads.set(url.pathname, { content: await buffer(request), version: (upload?.version ?? 0) + 1, requests: 0, open: 0, sent: 0 });
      return response.end();
    }
    if (upload && 'stats' in query) return response.end(JSON.stringify({ ...upload, content: undefined }));
    if (upload) return sendUpload(upload, query, request, response);
    const file = path.join(root, path.normalize(decodeURIComponent(url.pathname)));
    if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) return response.writeHead(404).end();
    response.writeHead(200, { 'Content-Type': TYPES[path.extname(file)] ?? 'application/octet-stream' }).end(fs.readFileSync(file));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  return {
    origin: `http://127.0.0.1:${server.address().port}`,
    close() {
      server.closeAllConnections();
      return new Promise((resolve) => server.close(resolve));
    },
  };
}
