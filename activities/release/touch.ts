import { display, identity, type ObjectRef } from '../../model/kubernetes/object.js';
import { confined } from '../../model/follow/mandate.js';
import { violations } from '../../model/plan/violations.js';
import type { Failure } from '../../model/run/status.js';
import { isApiError } from '../kubernetes/api-error.js';
import { inParallel } from '../kubernetes/bulk.js';
import { liveHash } from '../plan/hashes.js';
import { Fence } from './fence.js';
import type { Execution } from './lease.js';
import { headName } from './shards.js';

/** A touch changes nothing, so it needs no lease. Gives the objects that refused it, each with the reason. */
export async function touchAll(
  { deps, plan, cluster }: Execution,
  refs: ObjectRef[],
): Promise<Map<string, string>> {
  const fence = new Fence(cluster, async () => {});
  const policy = confined(deps.clusters.policy(plan.cluster, plan.origin), plan.follower);
  const forbidden = new Set(violations(policy, plan, refs).map(({ object }) => object));
  const refused = new Map<string, string>();
  await inParallel(refs, async (ref) => {
    if (forbidden.has(display(ref))) return void refused.set(identity(ref), "the worker's policy forbids it");
    await fence.touch(ref).catch((error: unknown) => {
      if (isApiError(error, 'not-found')) return;
      // A webhook that is down may be the very thing that this run is to mend.
      if (!isApiError(error) || (error.retryable && error.reason !== 'webhook-down')) throw error;
      refused.set(identity(ref), error.detail);
    });
  });
  return refused;
}

/** A run cannot vouch for an object that it left alone, while an earlier run's request may land on it, or if one has. */
export async function touchAgain(
  execution: Execution,
  refs: ObjectRef[],
): Promise<{ refused: Map<string, string>; failures: Failure[] }> {
  const { plan, cluster } = execution;
  const refused = await touchAll(execution, refs);
  const live = await cluster.getMany(refs);
  const exposed = new Set(refs.map(identity));
  const giveUp = `kubectl -n ${plan.release.namespace} patch secret ${headName(plan.release)} -p '{"data":{"pending":null}}'`;
  const failures = plan.writes.flatMap((write): Failure | [] => {
    const key = identity(write.object);
    if (write.action !== 'unchanged' || !write.uid || !exposed.has(key)) return [];
    const now = live.get(key);
    const cause = refused.get(key);
    const changed = !now || (write.live !== undefined && liveHash(now) !== write.live);
    const message = changed
      ? 'was changed during the run, perhaps by a late request of an earlier one: run it again'
      : `may still get a late request of an earlier run, and refuses the update that would stop it: ${cause}. Mend that and run it again, or if that run is long gone: ${giveUp}`;
    return changed || cause ? { object: display(write.object), reason: 'Refused', message } : [];
  });
  return { refused, failures };
}
