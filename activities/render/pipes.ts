import { execFile } from 'node:child_process';
import { constants, open, rename } from 'node:fs/promises';
import { setTimeout as wait } from 'node:timers/promises';
import { promisify } from 'node:util';
import { at } from '../../model/kubernetes/object.js';

const POLL_MS = 5;

/** Puts named pipes in place of files, so that a program can read what must not touch a disk. */
export async function withPipes<T>(contents: Map<string, Uint8Array>, use: () => Promise<T>): Promise<T> {
  if (contents.size === 0) return use();
  await makePipes([...contents.keys()]);
  let ended = false;
  const result = use().finally(() => (ended = true));
  const serve = async (): Promise<void> => {
    for (; !ended; await wait(POLL_MS)) for (const [path, bytes] of contents) await answerReader(path, bytes);
  };
  return (await Promise.all([result, serve()]))[0];
}

async function makePipes(paths: string[]): Promise<void> {
  // By renaming, so that a reader never finds the name missing.
  const fresh = (path: string): string => `${path}.windlass-pipe`;
  await promisify(execFile)('mkfifo', ['-m', '600', ...paths.map(fresh)]);
  for (const path of paths) await rename(fresh(path), path);
}

/** Nothing here blocks, since a reader that is killed would leave a thread waiting for ever. */
async function answerReader(path: string, bytes: Uint8Array): Promise<void> {
  const pipe = await open(path, constants.O_WRONLY | constants.O_NONBLOCK).catch(unless('ENXIO'));
  if (!pipe) return;
  try {
    // The next reader gets a new pipe, or this one could be given the content twice.
    await makePipes([path]);
    for (let sent = 0; sent < bytes.length;) {
      const written = await pipe.write(bytes, sent).catch(unless('EAGAIN'));
      if (written) sent += written.bytesWritten;
      else await wait(POLL_MS);
    }
  } catch (error) {
    unless('EPIPE')(error);
  } finally {
    await pipe.close();
  }
}

const unless =
  (code: string) =>
  (error: unknown): undefined => {
    if (at(error, 'code') !== code) throw error;
  };
