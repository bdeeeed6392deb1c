import type { Finding } from '../finding.js';
import type { Head } from './record.js';
import { type Release, releaseKey } from './release.js';
import { isSettled } from './revisions.js';

/** The run that last changed a release in one cluster. */
export interface LastWrite {
  cluster: string;
  id: string;
  runId: string;
  at: number;
  settled: boolean;
}

/** A run that is under way, or never ended, has left a lease but no revision. A repair changes nothing of substance. */
export function lastWriteOf(cluster: string, head: Head): LastWrite | undefined {
  const { lease, revisions } = head;
  const revision = revisions.findLast(({ operation }) => operation !== 'repair');
  const last = lease
    ? { ...lease, at: lease.expiresAt }
    : revision && { ...revision, at: Date.parse(revision.at) };
  return last && { cluster, id: last.id, runId: last.runId, at: last.at, settled: isSettled(head) };
}

/**
 * A rollback over several clusters takes back one run: the latest. Where that run never came, the release is still
 * what the others return to, and a step back there would be a downgrade. These are the clusters to leave alone.
 */
export function unreached(release: Release, writes: readonly LastWrite[]): Finding[] {
  const [latest] = writes.toSorted((a, b) => b.at - a.at);
  return writes
    .filter(({ runId, settled }) => settled && runId !== latest?.runId)
    .map(({ cluster }) => ({
      check: 'rollback',
      severity: 'warn',
      cluster,
      object: `Release/${releaseKey(release)}`,
      message: `stays as it is in ${cluster}, which the latest run, ${latest?.id}, did not change`,
      fix: `to go back there too, roll back with --context ${cluster}`,
    }));
}
