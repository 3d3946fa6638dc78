// Serves an uploaded file as servers of many kinds would, good and bad. The URL's query says how.
//
// The file       times=N        the content, N times over
//                type=T         its Content-Type
// The server     ranges=0       ignores Range
//                most=N         sends at most N bytes of a range
//                head=0         refuses HEAD
//                validators=0   sends no ETag or Last-Modified
//                framing=F      sends no Content-Length: `chunked`, or `close` to end the body by closing the connection
//                gzip=1         compresses as it sends, even a range
//                gzip=stored    has only a compressed copy, of which ranges are parts, as an object store may
//                flushAt=N      with gzip=stored: pauses when what it has sent decodes to exactly N bytes
//                gzip=sidecar   sends a compressed copy with its own validators, unless a range is asked for
//                maxAge=S       lets the browser store the response
//                token=T        demands that bearer token
//                cut=N          sends pieces of N bytes; with everyMs=M, one every M ms
//                feed=1         is a live feed: no length, validators or ranges, and each request starts with its own number
// Faults         breakAt=N      drops the connection at that offset in what it has to send
//                stallAt=N      falls silent there
//                changes=1      with either: the content is reversed at that moment
//                status=N       answers so; with retryAfter=S
//                reset=1        drops the connection before any header
//                hang=1         never answers
//                faults=N       only N requests meet the fault; with after=N, not the first N. Each query has its own count.
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setImmediate as tick, setTimeout as sleep } from 'node:timers/promises';
import zlib from 'node:zlib';

/** `content`, over and over, from `start` to `end`. With `cut`, in pieces of that size that do not run together. */
async function* pieces(content, start, end, { cut, everyMs }) {
  for (let at = start; at < end;) {
    const offset = at % content.length, piece = content.subarray(offset, offset + Math.min(end - at, Number(cut ?? Infinity)));
    at += piece.length;
    yield piece;
    if (cut) await (everyMs ? sleep(Number(everyMs)) : tick());
  }
}

/** Counts a request that the query's fault applies to, and says whether it meets it. */
export function meetsFault(file, query) {
  const key = JSON.stringify({ ...query, signature: undefined }), turn = (file.turns[key] = (file.turns[key] ?? 0) + 1) - Number(query.after ?? 0);
  return turn > 0 && turn <= Number(query.faults ?? Infinity);
}

/** A gzip file whose `head` decodes to the first `at` bytes. */
function flushed(content, at) {
  const head = zlib.gzipSync(content.subarray(0, at), { finishFlush: zlib.constants.Z_SYNC_FLUSH });
  return { head, content: Buffer.concat([head, zlib.deflateRawSync(content.subarray(at)), zlib.gzipSync(content).subarray(-8)]) };
}

/** The bytes to serve, and the headers that describe them. */
function represent(file, query, request) {
  const isSidecar = query.gzip === 'sidecar' && !request.headers.range, isStored = isSidecar || query.gzip === 'stored';
  let content = isStored ? file.gzipped ??= zlib.gzipSync(file.content, { level: 1 }) : file.content;
  if (query.flushAt) {
    const copy = flushed(file.content, Number(query.flushAt));
    content = copy.content;
    Object.assign(query, { cut: copy.head.length, everyMs: 20 });
  }
  if (query.feed) content = Buffer.concat([Buffer.from(`${file.requests}\n`), content]);
  const headers = {
    ...query.type && { 'Content-Type': query.type },
    ...query.maxAge && { 'Cache-Control': `max-age=${query.maxAge}` },
    ...(isStored || query.gzip === '1') && { 'Content-Encoding': 'gzip' },
    ...query.validators !== '0' && !query.feed && {
      ETag: isSidecar ? `"gz${file.version}"` : query.gzip === '1' ? `W/"${file.version}-gzip"` : `"${file.version}"`,
      'Last-Modified': new Date(Date.UTC(2020, 0, file.version, Number(isSidecar))).toUTCString(),
    },
  };
  return { content, size: content.length * Number(query.times ?? 1), headers };
}

export async function sendUpload(file, query, request, response) {
  const isHead = request.method === 'HEAD';
  file.log.push(`${request.method} ${request.headers.range ?? ''}`.trim());
  if (query.token && request.headers.authorization !== `Bearer ${query.token}`) return response.writeHead(401).end();
  if (isHead && query.head === '0') return response.writeHead(403).end();
  if (query.status && meetsFault(file, query)) return response.writeHead(Number(query.status), query.retryAfter && { 'Retry-After': query.retryAfter }).end();
  if (query.reset && meetsFault(file, query)) return response.destroy();
  if (query.hang && meetsFault(file, query)) return undefined;

  const { content, size, headers } = represent(file, query, request), framing = query.framing ?? (query.feed || query.gzip === '1' ? 'chunked' : 'length');
  const range = query.ranges !== '0' && !query.feed && /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? ''), start = range ? Number(range[1]) : 0;
  const end = range ? Math.min(size, Number(range[2] || Infinity) + 1, start + Number(query.most ?? Infinity)) : size;
  if (range && start >= size) return response.writeHead(416, { 'Content-Range': `bytes */${size}` }).end();
  if (framing === 'close') Object.assign(response, { useChunkedEncodingByDefault: false, shouldKeepAlive: false });
  response.writeHead(range ? 206 : 200, {
    ...headers,
    ...range && { 'Content-Range': `bytes ${start}-${end - 1}/${size}` },
    ...framing === 'length' && { 'Content-Length': end - start },
  });
  if (isHead) return response.end();

  const faultAt = Number(query.breakAt ?? query.stallAt ?? Infinity), isFaulty = faultAt < end && meetsFault(file, query);
  const body = Readable.from(pieces(content, start, isFaulty ? faultAt : end, query));
  const encoders = query.gzip === '1' ? [zlib.createGzip({ level: 1, ...isFaulty && { finishFlush: zlib.constants.Z_SYNC_FLUSH } })] : [];
  file.requests++;
  file.open++;
  response.on('close', () => { file.open--; });
  body.on('data', (piece) => { file.sent += piece.length; });
  if (isFaulty) response.flushHeaders();
  if (isFaulty && query.changes) Object.assign(file, { content: Buffer.from(file.content).reverse(), gzipped: undefined, version: file.version + 1 });
  await pipeline(body, ...encoders, response, { end: !isFaulty }).catch(() => {});
  // A browser throws away what it has not yet handed over when a connection fails.
  if (isFaulty && query.breakAt) setTimeout(() => response.socket?.end(), 30);
}
