import { activities } from '../../profiles.js';
import { isPending, type ClusterRollout } from '../../run/rollout.js';
import type { PipelineRun } from '../../run/run.js';
import { isApproved } from '../gates/approval.js';
import { begunAmong } from '../gates/window.js';
import { catchUpWithNeeds } from '../needs.js';
import { plan } from '../plan.js';
import { replayDestroyMemo } from './old-histories.js';
import { acquireLease, writeRevision } from './revision.js';
import { afterFailure, recheck } from './undo.js';

/** Brings one cluster to its outcome, or leaves it unwritten when its plan has moved or its window is closed. */
export async function executeCluster(
  run: PipelineRun,
  rollout: ClusterRollout,
  { waited, peers }: { waited: boolean; peers: ClusterRollout[] },
): Promise<void> {
  const { grant } = rollout;
  rollout.heldUntil = undefined;
  try {
    // An approved plan that has waited for other clusters of its stage is no longer the plan of just now.
    let stale =
      (rollout.needs.length > 0 && (await catchUpWithNeeds(run, rollout))) || (waited && grant !== undefined);
    while (stale || !(await acquireLease(run, rollout, rollout.planned, grant, begunAmong(rollout, peers)))) {
      if (rollout.heldUntil) return;
      stale = false;
      await plan(run, rollout);
      if (!isPending(rollout) || !isApproved(rollout)) return;
    }
    if (rollout.planned.verdict === 'unchanged') {
      rollout.outcome = 'unchanged';
      if (rollout.planned.unhealthy) {
        await recheck(run, rollout, 'Wait for what is unchanged, but not healthy', (summary) =>
          activities('wait', summary, rollout.placement).awaitUnchanged({ plan: rollout.planned.plan }),
        );
      }
      return;
    }
    rollout.outcome = 'running';
    rollout.wrote = true;
    replayDestroyMemo(run, rollout);
    const { outcome, goodBefore } = await writeRevision(run, rollout, rollout.planned, grant);
    if (goodBefore) rollout.rollback = { to: goodBefore, grant };
    rollout.outcome = outcome === 'failed' ? await afterFailure(run, rollout) : outcome;
  } catch (error) {
    rollout.outcome = run.interruption(error, rollout);
  }
}
