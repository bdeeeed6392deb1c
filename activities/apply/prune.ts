import { display, identity } from '../../model/object.js';
import { deletionOrder } from '../../model/plan/order.js';
import { isOwnedBy } from '../../model/plan/ownership.js';
import type { Removal } from '../../model/plan/plan.js';
import { isHome } from '../../model/plan/removals.js';
import { inParallel } from '../in-parallel.js';
import { isApiError } from '../kubernetes/api-error.js';
import { awaitGone } from '../wait/await-gone.js';
import type { Writer } from './writer.js';

/**
 * Deletes in the reverse of the order of applying. A destroy waits for each tier to be gone, so that a controller is
 * still there to release the finalizers of its resources.
 */
export async function deleteRemovals(writer: Writer): Promise<void> {
  const { plan, cluster, signal, deadline, failures } = writer;
  const doomed = plan.removals.filter(({ action, ref }) => action === 'delete' && !isHome(ref, plan.release));
  for (const tier of deletionOrder(doomed)) {
    const deleted = await deleteTier(writer, tier);
    const held = plan.operation === 'destroy' ? await awaitGone(cluster, deleted, { deadline, signal }) : [];
    for (const { ref, finalizers, reasons } of held) {
      const by =
        [...finalizers.map((finalizer) => `finalizer ${finalizer}`), ...reasons].join('; ') ||
        'its dependents';
      failures.push({
        object: display(ref),
        reason: 'Timeout',
        message: `is being deleted, but is held up by ${by}`,
      });
    }
    if (failures.length > 0) return;
  }
}

/** Returns those whose deletion has begun. */
async function deleteTier(
  { plan, cluster, fence, signal, failures }: Writer,
  tier: Removal[],
): Promise<Removal[]> {
  const live = await cluster.getMany(
    tier.map(({ ref }) => ref),
    { signal },
  );
  await fence.checkNow();
  // Another release may have adopted an object since the plan was made.
  const ours = tier.filter(({ ref, uid }) => {
    const object = live.get(identity(ref));
    return object && object.metadata.uid === uid && isOwnedBy(object, plan.release);
  });
  const going = new Set(ours);
  await inParallel(ours, async (removal) => {
    const { ref, uid } = removal;
    await fence.check();
    await cluster.delete(ref, { uid, signal }).catch((error: unknown) => {
      if (!isApiError(error) || error.retryable) throw error;
      going.delete(removal);
      if (error.reason !== 'conflict')
        failures.push({
          object: display(ref),
          reason: 'Refused',
          message: `was not deleted: ${error.detail}`,
        });
    });
  });
  return [...going];
}
