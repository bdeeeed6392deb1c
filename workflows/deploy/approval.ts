import { condition, workflowInfo } from '@temporalio/workflow';
import type { ApprovalRule } from '../../model/approval/rule.js';
import { type Grant, rulesThatApply } from '../../model/approval/tally.js';
import { formatDuration, milliseconds } from '../../model/duration.js';
import type { Stage } from '../../model/request.js';
import { announce, list } from '../run/announce.js';
import { Ending, type Run } from '../run/run.js';
import type { Site } from '../run/site.js';
import { digestOf } from './plan.js';

/** The request's own approval covers all stages at once. With one stage, it is asked together with that stage's. */
export async function approveWholeRollout(run: Run): Promise<void> {
  if (run.rendered.stages.length === 1) return;
  const rules = rulesThatApply(
    [run.rendered.options.approval],
    run.sites.map(({ planned }) => planned),
  );
  const rolloutGrant = rules.length > 0 ? await ask(run, run.sites, rules) : undefined;
  for (const site of run.sites) {
    site.rolloutGrant = rolloutGrant;
    site.approvedDigest = site.planned.digest;
  }
}

/** What the writers check, and the revision records: the stage's approvals, beside those of the whole rollout. */
export function grantFor({ rolloutGrant }: Site, stageGrant?: Grant): Grant | undefined {
  if (!rolloutGrant || !stageGrant) return stageGrant ?? rolloutGrant;
  return { ...stageGrant, approvals: [...rolloutGrant.approvals, ...stageGrant.approvals] };
}

/** All that must agree before these clusters are written: the request, the stage, and the worker's policy. */
export function rulesFor(run: Run, stage: Stage, sites: Site[]): ApprovalRule[] {
  return sites.flatMap(({ planned, approvedDigest }) => {
    const own = approvedDigest === planned.digest ? undefined : run.rendered.options.approval;
    return rulesThatApply([own, stage.approval, ...planned.rules], [planned]);
  });
}

/** Waits, on a durable timer, until the rules are met for exactly the present plans of these clusters. */
export async function ask(run: Run, sites: Site[], rules: ApprovalRule[]): Promise<Grant> {
  const { workflowId: id, runId, startTime } = workflowInfo();
  const { ballots } = run;
  const timeout = Math.min(...rules.map((rule) => milliseconds(rule.timeout)));
  const moved = sites.flatMap(({ planned }) => planned.moved);

  run.planDigest = digestOf(sites);
  run.outcome = 'awaiting-approval';
  run.approval = {
    moved,
    signed: rules.some(({ keys }) => keys),
    expiresAt: new Date(Date.now() + timeout).toISOString(),
  };
  ballots.open({ run: { id, runId }, digest: run.planDigest, rules, requestedBy: run.request.requestedBy });
  const clusterIds = sites.map(({ planned }) => planned.clusterId);
  list(run, { waiting: { clusterIds, startedAt: startTime.getTime(), targets: run.rendered.targets } });
  try {
    await run.phase(
      'approval',
      moved.length > 0 ? 'Wait for approval again: the plan has moved' : 'Wait for approval',
      async (summary) => {
        await announce(run, 'awaiting-approval');
        const decided = (): boolean => ballots.missing === 0 || ballots.rejection !== undefined;
        if (await run.yieldingly(run.sites, () => condition(decided, timeout, { summary }))) return;
        throw new Ending('expired', `Not approved within ${formatDuration(timeout)}`);
      },
    );
  } finally {
    ballots.close();
    run.outcome = 'running';
    list(run, { waiting: null });
  }
  const { rejection } = ballots;
  if (rejection)
    throw new Ending(
      'rejected',
      `Rejected by ${rejection.by}${rejection.comment ? `: ${rejection.comment}` : ''}`,
    );
  return { digests: sites.map(({ planned }) => planned.digest), approvals: ballots.approvals };
}
