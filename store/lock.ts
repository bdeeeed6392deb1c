/**
 * Runs `work` while no other process holds the lock at `path`, and waits up to `waitMs` for its turn. The lock of a
 * killed holder lapses in seconds.
 */
export async function withLockAt<T>(path: string, work: () => Promise<T>, waitMs = 90_000): Promise<T> {
  const { lock } = await import('proper-lockfile');
  const release = await lock(path, {
    lockfilePath: path,
    realpath: false,
    stale: 10_000,
    update: 1000,
    retries: { retries: waitMs / 200, factor: 1.2, minTimeout: 20, maxTimeout: 200 },
    // A holder that was suspended for longer than `stale` finishes its work rather than crash.
    onCompromised: () => undefined,
  });
  try {
    return await work();
  } finally {
    await release().catch(() => undefined);
  }
}
