/** Files in the origin's private file system. Every call rejects where there is none. */

export type Folder = 'cache' | 'scratch';

/** As `FileSystemSyncAccessHandle`, which only workers have. */
export interface DiskFile {
  write(bytes: Uint8Array, options: { at: number }): number;
  read(into: Uint8Array, options: { at: number }): number;
  truncate(size: number): void;
  flush(): void;
  close(): void;
}

const folderOf = async (folder: Folder): Promise<FileSystemDirectoryHandle> =>
  (await navigator.storage.getDirectory()).getDirectoryHandle(`millrace-${folder}`, { create: true });

/** Opens or makes a file. While it is open, nobody else can open or remove it. */
export async function openFile(folder: Folder, name: string): Promise<DiskFile> {
  const handle = await (await folderOf(folder)).getFileHandle(name, { create: true });
  return (handle as unknown as { createSyncAccessHandle(): Promise<DiskFile> }).createSyncAccessHandle();
}

export const fileAsBlob = async (folder: Folder, name: string): Promise<Blob> => (await (await folderOf(folder)).getFileHandle(name)).getFile();

export const removeFile = async (folder: Folder, name: string): Promise<void> => (await folderOf(folder)).removeEntry(name);

export async function listFiles(folder: Folder): Promise<string[]> {
  const names = [];
  for await (const name of (await folderOf(folder)).keys()) names.push(name);
  return names;
}
