import pLimit from 'p-limit';
import { WindlassError } from '../../model/failure.js';
import { type Inspection, type KeptRevision, type Revision, revision } from '../../model/release/record.js';
import { withUnfinished } from '../../model/release/revisions.js';
import { chartsIn, versionsOf } from '../../model/release/versions.js';
import { readSnapshot, type ReleaseRecord } from '../release/record.js';
import type { RecordReader } from './reader.js';

/** Each holds a whole release in memory. */
const SNAPSHOTS_AT_ONCE = 4;

export async function historyOf(
  reader: RecordReader,
  record: ReleaseRecord,
): Promise<Inspection['clusters'][number]> {
  const { lease } = record.head;
  const underWay = lease && (await reader.isUnderWay(lease)) ? lease.id : undefined;
  const kept = underWay ? record.head.revisions : withUnfinished(record.head);
  const revisions = await pLimit(SNAPSHOTS_AT_ONCE).map(kept, (each) => withVersions(reader, record, each));
  return { cluster: reader.name, revisions, underWay };
}

/** The summaries of 0.1.0, and of runs with targets, name no images, but their objects do. */
async function withVersions(
  { cluster }: RecordReader,
  record: ReleaseRecord,
  kept: KeptRevision,
): Promise<Revision> {
  const summary = revision.parse(kept);
  if (kept.images || !kept.snapshot) return summary;
  try {
    const snapshot = await readSnapshot(cluster, record, kept);
    const objects = snapshot.items.map(({ object }) => object);
    return { ...summary, ...versionsOf(objects, chartsIn(snapshot)) };
  } catch (error) {
    // Whoever has lost one revision's objects needs the history, to find another.
    if (error instanceof WindlassError && error.type === 'Unreadable') return summary;
    throw error;
  }
}
