import { display, identity } from '../../model/kubernetes/object.js';
import { isOwnedBy } from '../../model/plan/ownership.js';
import type { Release } from '../../model/release/release.js';
import { revisionInForce } from '../../model/scan/drift.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { readInventory, readRecord, readSnapshot } from '../release/record.js';

/** The live objects that a release owns, and that its last good revision does not have. They are no drift. */
export async function leftoversOf(
  cluster: Cluster,
  release: Release,
  signal: AbortSignal,
): Promise<string[]> {
  const record = await readRecord(cluster, release);
  const revision = record && revisionInForce(record.head, Date.now());
  if (!record || !revision) return [];
  const [{ items }, entries] = await Promise.all([
    readSnapshot(cluster, record, revision),
    readInventory(cluster, record),
  ]);
  const wanted = new Set(items.map(({ object }) => identity(object)));
  const others = entries.filter(({ ref, hook }) => !hook && !wanted.has(identity(ref))).map(({ ref }) => ref);
  const live = [...(await cluster.getMany(others, { signal })).values()];
  return live
    .filter((object) => isOwnedBy(object, release) && !object.metadata.deletionTimestamp)
    .map(display)
    .sort();
}
