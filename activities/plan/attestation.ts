import { callerOf, PROOF_LIFETIME_MS, signerOf } from '../../model/access/attestation.js';
import { WindlassError } from '../../model/failure.js';
import { FOLLOWER } from '../../model/follow/resource.js';
import type { Plan } from '../../model/plan/plan.js';
import type { Policy } from '../../model/settings/policy.js';
import type { Dependencies } from '../dependencies.js';
import { callingRun } from '../lifecycle.js';

/** In `Plan.attestedBy`: a GitFollower stands behind the run, and its cluster has seen who wrote that. */
const BY_RESOURCE = 'resource';

export function isVouchedFor({ servers }: Policy, { attestedBy = '' }: Pick<Plan, 'attestedBy'>): boolean {
  return !servers || [...servers, BY_RESOURCE].includes(attestedBy);
}

/** Throws if the cluster's policy names servers, and none has attested the run. `earlier` is a plan before this one. */
export async function attesterOf(
  deps: Dependencies,
  { cluster, origin }: Pick<Plan, 'cluster' | 'origin'>,
  request: Pick<Plan, 'caller' | 'follower'>,
  earlier?: Plan,
): Promise<string | undefined> {
  const policy = deps.clusters.policy(cluster, origin);
  if (!policy.servers) return undefined;
  // By the time of a later plan, Temporal may have forgotten the follower's run that started this one.
  const known = earlier?.claim.runId === callingRun().runId ? earlier.attestedBy : undefined;
  const attestedBy = known ?? (await findAttester(deps, policy.servers, request));
  if (isVouchedFor(policy, { attestedBy })) return attestedBy;
  throw new WindlassError(
    'PolicyDenied',
    `cluster ${cluster} takes only the requests that its server has attested` +
      "\n  fix: use `windlass login`, or set WINDLASS_SERVER; the server's key must be in the worker's policy.servers",
  );
}

/**
 * Which of the policy's servers vouches for the calling run. Any workflow may schedule a plan and hand it a proof from
 * another run's history. So Temporal is asked what the run is: on the signed task queue it is our code, which has
 * compared its input with the proof.
 */
async function findAttester(
  { temporal, taskQueue: ownQueue }: Dependencies,
  servers: readonly string[],
  request: Pick<Plan, 'caller' | 'follower'>,
): Promise<string | undefined> {
  const { id, runId } = callingRun();
  const { follower } = request;
  const given = callerOf(request);
  const run = await temporal.workflow.getHandle(id, runId).describe();
  if (run.taskQueue !== (given ? given.proof?.taskQueue : ownQueue)) return undefined;
  // A reset, a retry and a cron run take their input from an earlier run.
  if ((run.raw.workflowExecutionInfo?.firstRunId || runId) !== runId) return undefined;
  if (!follower) {
    const isFresh =
      Math.abs(+(run.executionTime ?? run.startTime) - (given?.proof?.at ?? 0)) < PROOF_LIFETIME_MS;
    return given && isFresh ? signerOf(servers, { id, type: run.type }, given) : undefined;
  }
  const { workflowId: parentId, runId: parentRunId } = run.parentExecution ?? {};
  if (parentId !== follower.id || !parentRunId) return undefined;
  const parent = await temporal.workflow.getHandle(parentId, parentRunId).describe();
  if (parent.type !== FOLLOWER.workflowType || parent.taskQueue !== run.taskQueue) return undefined;
  if (given) return signerOf(servers, { id: follower.id, type: parent.type }, given);
  return follower.fromResource ? BY_RESOURCE : undefined;
}
