/** Files that Millrace keeps for itself. Every call rejects where there is no place for them. */

import { platform } from '../platform/platform.js';

export type Folder = 'cache' | 'scratch';

/** As `FileSystemSyncAccessHandle`, which only workers have. */
export interface DiskFile {
  write(bytes: Uint8Array, options: { at: number }): number;
  read(into: Uint8Array, options: { at: number }): number;
  truncate(size: number): void;
  flush(): void;
  close(): void;
}

/** Opens or makes a file. While it is open, nobody else can open or remove it. */
export const openFile = (folder: Folder, name: string): Promise<DiskFile> => platform.disk.open(folder, name);

export const fileAsBlob = (folder: Folder, name: string): Promise<Blob> => platform.disk.asBlob(folder, name);

export const removeFile = (folder: Folder, name: string): Promise<void> => platform.disk.remove(folder, name);

export const listFiles = (folder: Folder): Promise<string[]> => platform.disk.list(folder);
