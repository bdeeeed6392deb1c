import { approvalImpact } from '../../model/approval/plan-rules.js';
import { storeUse } from '../../model/render/bundle.js';
import type { Finding } from '../../model/plan/finding.js';
import { changesOf, countChanges, movedBetween } from '../../model/plan/changes.js';
import { maskerOf } from '../../model/plan/mask.js';
import type { Plan, PlanSummary } from '../../model/plan/plan.js';
import type { Dependencies } from '../dependencies.js';
import { publish } from '../report.js';
import { handoverChanges } from '../../model/plan/handover.js';

const MOST_MOVED = 50;

/** Stores a plan for the writers and its report for the caller, and returns what the workflow needs of both. */
export async function summarize(
  deps: Dependencies,
  plan: Plan,
  findings: Finding[],
  previous?: Plan,
): Promise<PlanSummary> {
  const masker = maskerOf(plan);
  const own = changesOf(plan, masker);
  const changes = [...own, ...handoverChanges(plan, own)];
  const [stored, { failures: _, ...published }] = await Promise.all([
    deps.artifacts.put('plan', plan, storeUse(plan)),
    publish(deps, { findings, changes, failures: [] }, masker, storeUse(plan)),
  ]);
  for (const found of previous ? [] : findings) deps.metrics.found(found);
  const { approval } = deps.clusters.policy(plan.cluster, plan.origin);
  return {
    ...published,
    ...approvalImpact(plan),
    plan: stored,
    digest: plan.digest,
    verdict: plan.verdict,
    clusterId: plan.clusterId,
    // A tenant or a registry watches its own health.
    unhealthy:
      plan.verdict === 'unchanged' && plan.origin === 'request' && plan.writes.some(({ awaited }) => awaited),
    counts: { findings: findings.length, changes: countChanges(changes) },
    steps: plan.steps.map(({ kind, title }) => ({ kind, title })),
    rules: [...(approval ? [approval] : []), ...plan.rules],
    rolloutRules: plan.rolloutRules,
    moved: previous ? movedBetween(previous, plan).slice(0, MOST_MOVED) : [],
  };
}
