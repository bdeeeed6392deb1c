import type { Blobs } from './blobs/blobs.js';
import { FOLDERS } from './envelope.js';

/** How long before its run starts an upload, or a tenant's render, may have been written. */
const HEAD_START_MS = 3_600_000;

/**
 * Removes what is older than the retention, and returns how many that were. `earliestStart` gives the start of the
 * oldest run that was still open at a given time: all that this run may have written stays.
 */
export async function expireArtifacts(
  blobs: Blobs,
  retentionMs: number,
  earliestStart: (openAt: Date) => Promise<Date | undefined>,
  signal?: AbortSignal,
): Promise<number> {
  const cutoff = Date.now() - retentionMs;
  let neededSince: number | undefined;
  let removed = 0;
  for (const folder of Object.values(FOLDERS)) {
    for await (const { name, writtenAt } of blobs.list(folder)) {
      if (signal?.aborted) return removed;
      if (!(writtenAt < cutoff)) continue;
      neededSince ??= ((await earliestStart(new Date(cutoff)))?.getTime() ?? Infinity) - HEAD_START_MS;
      if (writtenAt >= neededSince) continue;
      await blobs.remove(name);
      removed++;
    }
  }
  return removed;
}
