import { kindGates, type WaitTarget } from '../../model/health/health.js';
import { display, identity, type KubeObject } from '../../model/kubernetes/object.js';
import { ReleaseMasker } from '../../model/mask/release.js';
import { isJob } from '../../model/plan/hooks.js';
import { waitSetting } from '../../model/plan/jobs.js';
import { declarations as declarationsSchema } from '../../model/project/declarations.js';
import type { ReleaseSummary } from '../../model/release/reads.js';
import type { InventoryEntry, Snapshot } from '../../model/release/record.js';
import { isApiError } from '../kubernetes/api-error.js';
import { healthCriteria } from '../plan/health-criteria.js';
import { observe } from '../wait/observe.js';
import type { RecordReader } from './reader.js';

const MOST_UNHEALTHY = 20;
const LONGEST_MESSAGE = 500;

export type ReleaseHealth = Pick<ReleaseSummary, 'health' | 'unhealthy'> & { live: KubeObject[] };

/** The revisions that may be running, as far as the record has their objects, and all that the release has written. */
export interface Deployed {
  snapshots: readonly Snapshot[];
  /** The number of the newest of those revisions. */
  storedUpTo?: number;
  inventory: readonly InventoryEntry[];
}

/** Judges the release's objects as a deploy's wait would, but once. */
export async function healthOfRelease(reader: RecordReader, deployed: Deployed): Promise<ReleaseHealth> {
  const made = new Set(deployed.inventory.flatMap(({ ref, uid }) => (uid ? identity(ref) : [])));
  try {
    const observed = await observe(reader.cluster, await targetsOf(reader, deployed), reader.signal);
    // What was never made is not missing, and neither is a Job that its TTL has removed.
    const judged = observed.filter(({ ref, live }) => live ?? (made.has(identity(ref)) && !isJob(ref)));
    const failed = judged.filter(({ health, live }) => health.state === 'failed' || !live);
    const progressing = judged.filter(({ health, live }) => health.state === 'progressing' && live);
    const masker = new ReleaseMasker(failed.length + progressing.length > 0 ? deployed.snapshots : []);
    return {
      health: failed.length > 0 ? 'failed' : progressing.length > 0 ? 'progressing' : 'healthy',
      unhealthy: [...failed, ...progressing].slice(0, MOST_UNHEALTHY).map(({ ref, health }) => ({
        object: display(ref),
        message: masker.text(health.message).slice(0, LONGEST_MESSAGE),
      })),
      live: judged.flatMap(({ live }) => live ?? []),
    };
  } catch (error) {
    if (!isApiError(error, 'forbidden')) throw error;
    return { health: 'unknown', unhealthy: [{ message: error.message }], live: [] };
  }
}

/** What the release still asks for. Leftovers and hooks do not count. */
async function targetsOf(
  { cluster, healthRules = [] }: RecordReader,
  { inventory, snapshots, storedUpTo = -1 }: Deployed,
): Promise<WaitTarget[]> {
  const { wait, healthCheckExprs = [] } = snapshots.at(-1)?.declarations ?? declarationsSchema.parse({});
  const rendered = new Map(
    snapshots.flatMap(({ items }) => items.map(({ object }) => [identity(object), object])),
  );
  const objects = inventory
    .filter(({ ref, hook, since }) => !hook && (rendered.has(identity(ref)) || since > storedUpTo))
    .map(({ ref }): KubeObject => rendered.get(identity(ref)) ?? { ...ref });
  // Each of these has had its time to get a status, as a live object has in a plan.
  const present = new Map(objects.map((object) => [identity(object), object]));
  const criteriaOf = await healthCriteria(cluster, objects, present, [...healthRules, ...healthCheckExprs]);
  return objects
    .map((object) => ({ ref: object, wait: waitSetting(object, wait), criteria: criteriaOf(object) }))
    .filter((target) => kindGates(target.ref, target.wait, target.criteria));
}
