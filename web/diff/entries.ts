import { GRAVEST_FIRST } from '../../model/plan/highlights.js';
import type { Change } from '../../model/run/status.js';

/** One object's change, with all the clusters in which it is the same. */
export interface ChangeEntry extends Omit<Change, 'cluster'> {
  key: string;
  clusters: string[];
}

/** A plan in the order in which it is read: deletions first. */
export function entriesOf(changes: readonly Change[]): ChangeEntry[] {
  const entries = new Map<string, ChangeEntry>();
  for (const { cluster, ...change } of changes) {
    const key = JSON.stringify(change);
    const entry = entries.get(key) ?? { ...change, key, clusters: [] };
    entry.clusters.push(cluster);
    entries.set(key, entry);
  }
  return [...entries.values()].sort(
    (a, b) => GRAVEST_FIRST.indexOf(a.action) - GRAVEST_FIRST.indexOf(b.action),
  );
}
