import { changesBetween, partOf, storedRevision } from '../../model/release/contents.js';
import type {
  DiffRequest,
  RevisionContents,
  RevisionDiff,
  RevisionRequest,
} from '../../model/release/reads.js';
import type { Snapshot } from '../../model/release/record.js';
import { writeYaml } from '../../source/documents/bulk.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { readSnapshot, type ReleaseRecord } from '../release/record.js';

/** Throws if the caller may not see these objects. */
type Check = (snapshot: Snapshot) => void;

export async function contentsOf(
  cluster: Cluster,
  record: ReleaseRecord,
  wanted: Pick<RevisionRequest, 'part' | 'revision'> & { showSecrets?: boolean },
  check?: Check,
): Promise<RevisionContents> {
  const revision = storedRevision(record.head, wanted.revision);
  const snapshot = await readSnapshot(cluster, record, revision);
  check?.(snapshot);
  return partOf(revision, snapshot, wanted);
}

export async function diffOf(
  cluster: Cluster,
  record: ReleaseRecord,
  wanted: Pick<DiffRequest, 'from' | 'to'> & { cluster: string },
  check?: Check,
): Promise<RevisionDiff> {
  const [from, to] = [storedRevision(record.head, wanted.from), storedRevision(record.head, wanted.to)];
  const snapshots = await Promise.all([
    readSnapshot(cluster, record, from),
    readSnapshot(cluster, record, to),
  ]);
  for (const snapshot of snapshots) check?.(snapshot);
  const [before, after] = snapshots;
  const compared: typeof snapshots =
    from.provenance.helm || to.provenance.helm ? [asHelmRecords(before), asHelmRecords(after)] : snapshots;
  return { from: from.number, to: to.number, changes: changesBetween(wanted.cluster, compared, writeYaml) };
}

/** Helm installs a chart's `crds/` but leaves them out of its manifest, so they would seem to have come or gone. */
function asHelmRecords(snapshot: Snapshot): Snapshot {
  return { ...snapshot, items: snapshot.items.filter(({ bundledCrd }) => !bundledCrd) };
}
