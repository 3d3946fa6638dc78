// Writes a ustar archive, independently of the reader.

const encode = (content) => (typeof content === 'string' ? new TextEncoder().encode(content) : content);

/** `members` maps each path, of 100 bytes at most, to its text or bytes. */
export function tarFile(members) {
  const entries = Object.entries(members).map(([path, content]) => [path, encode(content)]), sizeOf = (body) => 512 + Math.ceil(body.length / 512) * 512;
  const file = new Uint8Array(entries.reduce((sum, [, body]) => sum + sizeOf(body), 1024));
  let at = 0;
  for (const [path, body] of entries) {
    const header = file.subarray(at, at + 512);
    for (const [place, text] of [[0, path], [124, body.length.toString(8).padStart(11, '0')], [148, '        0'], [257, 'ustar\x0000']]) header.set(encode(text), place);
    header.set(encode(`${header.reduce((sum, byte) => sum + byte).toString(8).padStart(6, '0')}\0`), 148);
    file.set(body, at + 512);
    at += sizeOf(body);
  }
  return file;
}
