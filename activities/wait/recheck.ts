import { milliseconds } from '../../model/text/duration.js';
import { SHORT_GRACE_MS } from '../../model/health/grace.js';
import { isJob } from '../../model/plan/hooks.js';
import type { Plan, StepResult, Write } from '../../model/plan/plan.js';
import { A_DESTROY, overtaker } from '../../model/release/order.js';
import { ownPlan, type ApprovedPlan } from '../release/authorize.js';
import { awaitWrites, resultOf } from '../apply/writer.js';
import type { Dependencies } from '../dependencies.js';
import { abortSignal, firstScheduledAt } from '../lifecycle.js';
import { readRecord } from '../release/record.js';
import { reportTrouble } from '../report.js';
import { erases } from '../../model/render/bundle.js';
import { namingPending } from './pending.js';

export type Rechecked = StepResult & { overtakenBy?: string };

/** Whether a cluster still runs what this run gave it, and is still healthy. The next stage opens on nothing else. */
export async function confirmStage(deps: Dependencies, input: ApprovedPlan): Promise<Rechecked> {
  const plan = await ownPlan(deps, input.plan);
  const { failureGrace } = plan.options;
  // Pods come and go in any cluster, so what is unready gets some grace. All have settled before.
  const deadline = Date.now() + (failureGrace === undefined ? SHORT_GRACE_MS : milliseconds(failureGrace));
  const running = plan.writes.filter(({ object, gates, hook }) => gates && !hook && !isJob(object));
  return recheck(deps, { ...plan, options: { ...plan.options, settle: '0s' } }, running, deadline);
}

/** The wait of a deploy that changes nothing. It leaves no revision, so its failure does not make hooks run again. */
export async function awaitUnchanged(deps: Dependencies, input: ApprovedPlan): Promise<Rechecked> {
  const plan = await ownPlan(deps, input.plan);
  const unhealthy = plan.writes.filter(({ awaited }) => awaited);
  return recheck(deps, plan, unhealthy, firstScheduledAt() + milliseconds(plan.options.timeout));
}

async function recheck(
  deps: Dependencies,
  plan: Plan,
  writes: Write[],
  deadline: number,
): Promise<Rechecked> {
  const cluster = await deps.clusters.open(plan.cluster, plan.release.namespace);
  const successor = async (): Promise<string | undefined> => {
    const record = await readRecord(cluster, plan.release);
    if (!record) return erases(plan.operation) ? undefined : A_DESTROY;
    return overtaker(plan.claim, record.head.landed)?.id;
  };
  const outcome = { plan, receipt: {}, failures: [], warnings: [] };
  if (!(await successor())) {
    await namingPending(deps, plan, (onProgress) =>
      awaitWrites(
        {
          ...outcome,
          onProgress,
          warnings: [],
          cluster,
          deadline,
          signal: abortSignal(),
          onTrouble: (troubles) => reportTrouble(deps, plan, troubles),
        },
        writes,
      ),
    );
  }
  // With no lease held, what the wait saw may have been a newer run's rollout.
  const overtakenBy = await successor();
  return { ...(await resultOf(deps, overtakenBy ? { ...outcome, failures: [] } : outcome)), overtakenBy };
}
