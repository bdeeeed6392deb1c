import { lstat, mkdir, mkdtemp, readdir, realpath, rm, statfs, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, posix } from 'node:path';
import { invalidInput } from '../../model/failure.js';
import { type Files, Tree } from '../../source/pack/tree.js';

const MEMORY = '/dev/shm';
const PREFIX = 'windlass-render-';
const TMPFS = 0x01021994;
const PAGE = 4096;
const ABANDONED_MS = 3_600_000;

/** Lends a private folder, in memory where the system has room there: sources and values may hold secrets. */
export async function withScratch<T>(bytesNeeded: number, use: (folder: string) => Promise<T>): Promise<T> {
  const room = await statfs(MEMORY).then(
    ({ bavail, bsize }) => bavail * bsize,
    () => 0,
  );
  const onDisk = (): Promise<string> => mkdtemp(join(tmpdir(), PREFIX));
  const folder = await realpath(
    await (room > bytesNeeded ? mkdtemp(join(MEMORY, PREFIX)).catch(onDisk) : onDisk()),
  );
  try {
    return await use(folder);
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
    await sweep(dirname(folder));
  }
}

/** Lends a folder that holds the files, for a program that cannot read them from standard input. */
export function withFiles<T>(files: Files, use: (folder: string) => Promise<T>): Promise<T> {
  const size = [...files.values()].reduce((sum, bytes) => sum + bytes.length + PAGE, 0);
  return withScratch(2 * size, async (folder) => {
    for (const parent of new Set([...files.keys()].map(dirname)))
      await mkdir(join(folder, parent), { recursive: true });
    for (const [key, bytes] of files) await writeFile(join(folder, key), bytes);
    return use(folder);
  });
}

/** For a decrypted value that a program takes only from a real file. */
export async function checkInMemory(folder: string, place: string, fix: string): Promise<void> {
  if ((await statfs(folder)).type === TMPFS) return;
  const cause = `would write decrypted values to a disk, since there is no room in ${MEMORY}`;
  throw invalidInput({ place, cause, fix });
}

/** A tool's report, with the paths of the tree that lay in `folder` as the user knows them. */
export function withUserPaths(report: string, folder: string, { shownFrom }: Tree): string {
  return report.replaceAll(posix.join(folder, shownFrom, '/'), '').replaceAll(folder, '');
}

/** A worker that was killed could not clear its folders away. Those of other users resist, which is right. */
async function sweep(parent: string): Promise<void> {
  const names = await readdir(parent).catch(() => []);
  await Promise.allSettled(
    names
      .filter((name) => name.startsWith(PREFIX))
      .map(async (name) => {
        const { mtimeMs, uid } = await lstat(join(parent, name));
        const abandoned = Date.now() - mtimeMs > ABANDONED_MS && uid === (process.getuid?.() ?? uid);
        if (abandoned) await rm(join(parent, name), { recursive: true, force: true });
      }),
  );
}
