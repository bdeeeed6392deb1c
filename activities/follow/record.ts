// Where the pipeline and a follower meet: in the release record.
import { confined, FOLLOWER_CHECKS } from '../../model/follow/mandate.js';
import { FOLLOWER_MESSAGES } from '../../model/follow/messages.js';
import { followerView } from '../../model/follow/resource.js';
import { type Finding, findingOf } from '../../model/plan/finding.js';
import type { Plan } from '../../model/plan/plan.js';
import { violations } from '../../model/plan/violations.js';
import { refTo } from '../../model/kubernetes/object.js';
import type { Head } from '../../model/release/record.js';
import { releaseKey } from '../../model/release/release.js';
import { endedWell, lastGood } from '../../model/release/revisions.js';
import type { Item } from '../../model/render/bundle.js';
import type { Dependencies } from '../dependencies.js';
import { awaitingApproval, unlessMissing } from '../release/peers.js';

/**
 * Why a follower's run may not go ahead. A plan goes stale when anyone else acquires the release, so a rollback that
 * lands after this check has the plan made, and checked, again.
 */
export async function followerFindings(
  deps: Dependencies,
  plan: Plan,
  head: Head | undefined,
  stored: Item[],
): Promise<Finding[]> {
  const { follower, operation } = plan;
  if (!follower) return [];
  const block = (check: string, reason: string, message: string, fix: string): Finding[] => [
    { ...findingOf(plan, 'block', check, { message, fix }), reason },
  ];
  const outside = beyondConfinement(deps, plan, stored);
  if (outside.length > 0 || operation === 'rollback') return outside;

  if (head?.rolledBack && head.rolledBack.at > follower.since) {
    const message = `was rolled back by ${head.rolledBack.by}`;
    return block(
      FOLLOWER_CHECKS.paused,
      'RolledBack',
      message,
      'mend git, then run "windlass follow resume"',
    );
  }
  if (head?.follower && head.follower !== follower.id && (await stillFollows(deps, head.follower, plan)))
    return block(FOLLOWER_CHECKS.later, 'Conflict', `is followed by ${head.follower}`, 'stop one of the two');
  if (operation === 'repair' && !(head && endedWell(head) && lastGood(head)?.number === plan.restores))
    return block(FOLLOWER_CHECKS.later, 'Changed', 'has been written since its drift was seen', 'nothing');
  const waiting = await waitingRun(deps, plan, follower.id);
  return waiting
    ? block(FOLLOWER_CHECKS.later, 'Waiting', `has ${waiting} waiting for approval`, 'approve or reject that')
    : [];
}

/** The policy covers what a plan writes. A revision also stores hooks, which later runs start under no such bounds. */
function beyondConfinement(deps: Dependencies, plan: Plan, stored: Item[]): Finding[] {
  if (plan.follower?.confinedTo === undefined) return [];
  const { cluster, origin, chartNamespaces = [], inherited = [] } = plan;
  const reached = [
    ...stored.map(({ object }) => object),
    ...inherited.map(({ ref }) => ref),
    ...chartNamespaces.map((name) => refTo('v1', 'Namespace', name)),
  ];
  const policy = confined(deps.clusters.policy(cluster, origin), plan.follower);
  return violations(policy, plan, reached).map((found) => ({
    ...found,
    cluster,
    check: 'policy',
    severity: 'block',
  }));
}

async function stillFollows({ temporal }: Dependencies, id: string, { release }: Plan): Promise<boolean> {
  const other = await temporal.workflow.getHandle(id).describe().catch(unlessMissing);
  const view = followerView.safeParse(other?.memo?.follower).data;
  if (other?.status.name !== 'RUNNING' || !view || view.phase === 'Stopped') return false;
  return view.phase === 'Deploying' || view.releases.includes(releaseKey(release));
}

/** A commit would supersede a rollback that waits for approval, and a repair would supersede any run. */
async function waitingRun(deps: Dependencies, plan: Plan, follower: string): Promise<string | undefined> {
  for (const { id, runId } of await awaitingApproval(deps, { ...plan, stack: undefined })) {
    const run = await deps.temporal.workflow.getHandle(id, runId).describe().catch(unlessMissing);
    const isOthers = run?.status.name === 'RUNNING' && run.parentExecution?.workflowId !== follower;
    if (isOthers && (run.type === 'rollback' || plan.operation === 'repair')) return id;
  }
  return undefined;
}

/** So that the follower shows as paused at once, and stops its run. Without this, its next plan would tell it. */
export async function tellFollowerOfRollback(
  { temporal }: Dependencies,
  { claim, release }: Plan,
  { follower, rolledBack }: Head,
): Promise<void> {
  if (!follower || rolledBack?.by !== claim.id) return;
  await temporal.workflow
    .getHandle(follower)
    .signal(FOLLOWER_MESSAGES.rolledBack, { ...rolledBack, release })
    .catch(unlessMissing);
}
