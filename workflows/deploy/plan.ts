import { workflowInfo } from '@temporalio/workflow';
import type { PlanInput } from '../../activities/plan/make-plan.js';
import { combinedDigest } from '../../model/approval/tally.js';
import type { PlanSummary } from '../../model/plan/plan.js';
import { activities } from '../profiles.js';
import { Ending, type Run } from '../run/run.js';
import type { Site } from '../run/site.js';

export function makePlan(
  run: Run,
  site: Site,
  title: string,
  input: Partial<PlanInput> = {},
): Promise<PlanSummary> {
  const { options, stages } = run.rendered;
  return run.phase('plan', run.title(title, site), (summary) =>
    activities('read', summary, site.nearby).makePlan({
      bundle: site.rendered.bundle,
      options,
      startedAt: workflowInfo().startTime.getTime(),
      requestedBy: run.request.requestedBy,
      asksApproval: Boolean(
        options.approval ?? stages.find(({ clusters }) => clusters.includes(site.cluster))?.approval,
      ),
      ...input,
    }),
  );
}

/** Plans one cluster, anew if it has a plan already. */
export async function plan(run: Run, site: Site): Promise<void> {
  site.plan = await makePlan(run, site, site.plan ? 'Plan again' : 'Preflight and plan', {
    previous: site.plan?.plan,
  });
  if (site.plan.verdict === 'blocked') site.outcome = 'blocked';
}

/** All of these clusters pass preflight, or none of them is written. */
export async function planAll(run: Run, sites: Site[]): Promise<void> {
  await Promise.all(sites.map((site) => plan(run, site)));
  run.planDigest = digestOf(run.sites);
  if (!sites.some(({ outcome }) => outcome === 'blocked')) return;
  throw run.hasWritten
    ? new Ending('failed', 'A later stage is blocked; earlier ones stay as deployed')
    : new Ending('blocked', 'Blocked; nothing was written');
}

export function digestOf(sites: Site[]): string {
  return combinedDigest(sites.map(({ planned }) => planned.digest));
}
