import { WindlassError } from '../../model/failure.js';
import { ANNOTATIONS } from '../../model/kubernetes/names.js';
import { identity, type KubeObject } from '../../model/kubernetes/object.js';
import { runsToEnd } from '../../model/plan/hooks.js';
import { endOf } from '../../model/plan/jobs.js';
import { isOwnedBy } from '../../model/plan/ownership.js';
import { isProtected } from '../../model/plan/protected.js';
import { cleanUpOf } from '../../model/release/inventory.js';
import { isRemnant, revisionOf } from '../../model/release/protocol.js';
import { inParallel } from '../kubernetes/bulk.js';
import { isApiError } from '../kubernetes/api-error.js';
import { Fence, type Send } from './fence.js';
import { type Execution, leaseLost } from './lease.js';
import { readRecord } from './record.js';

/**
 * A Job is the only proof that it ran, until the record says so too. Only then does it get its TTL, and only then
 * are hooks deleted as their policies ask. The lease is given back by now, so the fence holds until another run takes it.
 */
export async function cleanUpJobs(
  { plan, cluster }: Execution,
  live: Map<string, KubeObject>,
  succeeded: boolean,
): Promise<void> {
  const written = plan.writes.filter(
    ({ action, hook, startedBy }) => action !== 'unchanged' || !hook || startedBy,
  );
  const own = written.flatMap((write) => {
    const cleanUp = live.has(identity(write.object)) && cleanUpOf(write);
    return cleanUp ? { ...cleanUp, ref: write.object, runId: write.startedBy ?? plan.claim.runId } : [];
  });
  const keys = new Set(written.map(({ object }) => identity(object)));
  const inherited = (plan.inherited ?? []).filter(({ ref }) => !keys.has(identity(ref)));
  // Once a release is destroyed, nothing else would ever remove its delete hooks.
  const orphaned = plan.operation === 'destroy' && succeeded;
  const fence = new Fence(cluster, async () => {
    const record = await readRecord(cluster, plan.release).catch((error: unknown) => {
      if (!orphaned || !isApiError(error, 'forbidden')) throw error;
    });
    const head = record?.head;
    if (orphaned ? head && !isRemnant(head) : head?.epoch !== plan.epoch + 1 || !revisionOf(head, plan))
      throw leaseLost(plan, head);
  });
  await inParallel([...own, ...inherited], async ({ ref, runId, ttl, deleteOn, gates }) => {
    const cleanUp = async (found: KubeObject | undefined, send: Send): Promise<void> => {
      if (!found || !isOwnedBy(found, plan.release)) return;
      if (deleteOn && found.metadata.annotations?.[ANNOTATIONS.run] !== runId) return;
      const end = runsToEnd(found) ? endOf(found) : succeeded ? 'succeeded' : 'failed';
      // Of a Job that nobody waits for, the record needs to know only that it was applied.
      if (!end && gates) return;
      if (end && (orphaned || deleteOn?.includes(end)) && !isProtected(found)) await send({ verb: 'delete' });
      else if (ttl !== undefined) await send({ verb: 'merge', spec: { ttlSecondsAfterFinished: ttl } });
    };
    const known = live.get(identity(ref));
    await fence.change(ref, cleanUp, known && { live: known }).catch((error: unknown) => {
      // The outcome is recorded, and a Job that lingers does not change it.
      if (!(error instanceof WindlassError) || error.retryable) throw error;
    });
  });
}
