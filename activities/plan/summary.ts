import { namespacesOf } from '../../model/access/scope.js';
import { approvalImpact } from '../../model/approval/plan-rules.js';
import { storeUse } from '../../model/render/bundle.js';
import type { Finding } from '../../model/plan/finding.js';
import { changesOf, countChanges, movedBetween } from '../../model/plan/changes.js';
import { highlightsOf } from '../../model/plan/highlights.js';
import { maskerOf } from '../../model/plan/mask.js';
import type { Plan, PlanSummary } from '../../model/plan/plan.js';
import { writeYaml } from '../../source/documents/bulk.js';
import { ReleaseMasker } from '../../model/mask/release.js';
import type { ChartNotes } from '../../model/run/status.js';
import type { Dependencies } from '../dependencies.js';
import { publish } from '../report.js';
import { handoverChanges } from '../../model/plan/handover.js';

const MOST_MOVED = 50;

/** Stores a plan for the writers and its report for the caller, and returns what the workflow needs of both. */
export async function summarize(
  deps: Dependencies,
  plan: Plan,
  findings: Finding[],
  { previous, asked }: { previous?: Plan; asked?: boolean },
): Promise<PlanSummary> {
  const masker = maskerOf(plan);
  const { approval, servers } = deps.clusters.policy(plan.cluster, plan.origin);
  const rules = [...(approval ? [approval] : []), ...plan.rules];
  // To write out each new object takes time, which is spent only where someone is to read the plan.
  const isRead = asked || rules.length > 0 || Boolean(plan.rolloutRules?.length);
  const own = changesOf(plan, masker, isRead ? writeYaml : undefined);
  const changes = [...own, ...handoverChanges(plan, own)];
  const { environment, commit, dirty } = plan.provenance;
  const [stored, { failures: _, ...published }] = await Promise.all([
    deps.artifacts.put('plan', plan, storeUse(plan)),
    publish(deps, { findings, changes, failures: [], notes: notesOf(plan) }, masker, storeUse(plan)),
  ]);
  for (const found of previous ? [] : findings) deps.metrics.found(found);
  return {
    ...published,
    ...approvalImpact(plan),
    plan: stored,
    digest: plan.digest,
    verdict: plan.verdict,
    clusterId: plan.clusterId,
    source: { environment, commit, dirty: dirty ? true : undefined },
    // A tenant or a registry watches its own health.
    unhealthy:
      plan.verdict === 'unchanged' && plan.origin === 'request' && plan.writes.some(({ awaited }) => awaited),
    counts: { findings: findings.length, changes: countChanges(changes) },
    steps: plan.steps.map(({ kind, title }) => ({ kind, title })),
    highlights: isRead ? highlightsOf(changes) : undefined,
    namespaces: namespacesOf(plan),
    servers,
    rules,
    rolloutRules: plan.rolloutRules,
    moved: previous ? movedBetween(previous, plan).slice(0, MOST_MOVED) : [],
  };
}

/** Notes often print a password straight from the values, so these are masked too. */
function notesOf({ operation, cluster, charts = [], writes, decrypted }: Plan): ChartNotes[] | undefined {
  if (operation !== 'deploy' || !charts.some(({ notes }) => notes)) return undefined;
  const masker = new ReleaseMasker([{ items: writes, charts, decrypted }]);
  return charts.flatMap(({ name, notes }) =>
    notes ? { cluster, chart: name, text: masker.text(notes) } : [],
  );
}
