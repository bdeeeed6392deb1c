import { callerOf } from '../../model/access/attestation.js';
import { approvalImpact } from '../../model/approval/plan-rules.js';
import { confined } from '../../model/follow/mandate.js';
import { type Grant, missingFromGrant, rulesThatApply } from '../../model/approval/tally.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import { sameValue } from '../../model/data/canonical.js';
import { WindlassError } from '../../model/failure.js';
import { impactOf } from '../../model/plan/changes.js';
import type { Plan } from '../../model/plan/plan.js';
import { SPENT_NOTE } from '../../model/plan/removals.js';
import { touched, violations } from '../../model/plan/violations.js';
import { counted } from '../../model/text/words.js';
import type { Dependencies } from '../dependencies.js';
import { callingRun } from '../lifecycle.js';
import { isVouchedFor } from '../plan/attestation.js';
import type { Execution } from './lease.js';

/** What every writing activity is given. */
export interface ApprovedPlan {
  plan: ArtifactRef;
  grant?: Grant;
}

// Earlier steps of the run may have written, so this speaks for one step only.
const deny = (cause: string): WindlassError =>
  new WindlassError('PolicyDenied', `this step was refused: ${cause}`);

/**
 * Any workflow in the Temporal namespace can schedule our activities, so they take nothing on its word. A plan can
 * only have been made by a worker; the rest is checked here, against this worker's policy, before every write.
 */
export async function authorize(deps: Dependencies, input: ApprovedPlan): Promise<Execution> {
  const plan = await ownPlan(deps, input.plan);
  if (plan.verdict === 'blocked' || plan.unrenderable) throw deny('the plan is blocked');
  const policy = confined(deps.clusters.policy(plan.cluster, plan.origin), plan.follower);
  const [violation] = violations(policy, plan, touched(plan));
  if (violation) throw deny(`${violation.object} ${violation.message}`);
  if (!isVouchedFor(policy, plan)) throw deny('no server of this cluster has attested the run');

  const approved = await approvedPlan(deps, plan);
  const rules = [policy.approval, ...approved.rules, ...(approved.rolloutRules ?? [])];
  const missing = missingFromGrant(input.grant, {
    run: plan.claim,
    digest: approved.digest,
    rules: rulesThatApply(rules, approvalImpact(approved)),
    requestedBy: callerOf(plan)?.name ?? plan.requestedBy,
    servers: policy.servers && [policy.servers],
  });
  if (missing > 0)
    throw deny(`cluster ${plan.cluster} needs ${counted(missing, 'more approval')} of this plan`);

  const cluster = await deps.clusters.open(plan.cluster, plan.release.namespace);
  if ((await cluster.identity()) !== plan.clusterId)
    throw deny(`${plan.cluster} is no longer the cluster that was planned for`);
  return { deps, plan, cluster };
}

export async function ownPlan(deps: Dependencies, ref: ArtifactRef): Promise<Plan> {
  const plan = await deps.artifacts.get<Plan>('plan', ref);
  if (plan.claim.runId !== callingRun().runId) throw deny('the plan was made for another run');
  // Version 0.1.0 stored only the note.
  for (const removal of plan.madeAt ? [] : plan.removals)
    if (removal.note === SPENT_NOTE) removal.spent = true;
  return plan;
}

/** To approve a deploy that rolls back on failure is to approve that rollback. */
async function approvedPlan(deps: Dependencies, plan: Plan): Promise<Plan> {
  if (!plan.undoes) return plan;
  const failed = await ownPlan(deps, plan.undoes);
  const sameRelease = sameValue(
    [failed.cluster, failed.release, failed.targets],
    [plan.cluster, plan.release, plan.targets],
  );
  const foreseen = sameRelease && failed.options.rollbackOnFailure;
  const modest = !plan.options.prune && !plan.options.adopt && plan.options.deleteProtected.length === 0;
  return foreseen && modest && impactOf(failed).writes ? failed : plan;
}
