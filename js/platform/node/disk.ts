/** Named caches and scratch files on `node:fs`. */

import { createHash, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { DiskFile } from '../../storage/disk.js';
import type { Disk } from '../platform.js';
import { StoredFile } from './files.js';

const inRoot = (...names: string[]): string => path.resolve(process.env.MILLRACE_CACHE_DIR || 'node_modules/.cache/millrace', ...names);

/** A claim with this process's id that is older than the process was left by another, as happens in containers. */
function isHeld(claim: string, pid: number): boolean {
  try {
    return pid === process.pid ? fs.statSync(claim).mtimeMs > Date.now() - 1000 * process.uptime() : process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/**
 * Claims a cache's file against all threads and processes, and gives the way to let it go. Node has no file locks.
 * So each writes its claim and then looks for others: of two that race, at least one sees the other.
 */
function claim(name: string): () => void {
  const folder = inRoot('claims'), key = createHash('sha256').update(name).digest('hex'), own = `${process.pid}.${key}.${randomUUID()}`;
  const drop = (file: string): void => fs.rmSync(path.join(folder, file), { force: true });
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(path.join(folder, own), '');
  for (const other of fs.readdirSync(folder)) {
    if (other === own) continue;
    if (!isHeld(path.join(folder, other), parseInt(other))) {
      drop(other);
    } else if (other.includes(key)) {
      drop(own);
      throw new DOMException('the file is being written', 'NoModificationAllowedError');
    }
  }
  return () => drop(own);
}

const fileOf = (fd: number, onClosed?: () => void): DiskFile => ({
  write: (bytes, { at }) => fs.writeSync(fd, bytes, 0, bytes.length, at),
  read: (into, { at }) => fs.readSync(fd, into, 0, into.length, at),
  truncate: (size) => fs.ftruncateSync(fd, size),
  flush: () => fs.fsyncSync(fd),
  close() {
    onClosed?.();
    fs.closeSync(fd);
  },
});

/** It has no name once it is open, so nothing is left however the process ends. */
function openScratch(): DiskFile {
  const file = path.join(os.tmpdir(), `millrace-${randomUUID()}`), fd = fs.openSync(file, 'wx+', 0o600);
  fs.unlinkSync(file);
  return fileOf(fd);
}

export const disk: Disk = {
  async open(folder, name) {
    if (folder === 'scratch') return openScratch();
    await fs.promises.mkdir(inRoot(folder), { recursive: true });
    const release = claim(name);
    try {
      return fileOf(fs.openSync(inRoot(folder, name), fs.constants.O_RDWR | fs.constants.O_CREAT), release);
    } catch (error) {
      release();
      throw error;
    }
  },
  asBlob: async (folder, name) => new StoredFile(inRoot(folder, name), await fs.promises.stat(inRoot(folder, name))),
  async remove(folder, name) {
    if (folder === 'scratch') return;
    const release = claim(name);
    await fs.promises.rm(inRoot(folder, name), { force: true }).finally(release);
  },
  list: (folder) => fs.promises.readdir(inRoot(folder)).catch(() => []),
};
