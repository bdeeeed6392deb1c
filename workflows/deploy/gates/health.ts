import { activities } from '../../profiles.js';
import { conclusion } from '../../run/ending.js';
import { type ClusterRollout, isGood, isPending } from '../../run/rollout.js';
import type { PipelineRun } from '../../run/run.js';
import { recheck } from '../execute/undo.js';
import type { Gate } from './gate.js';

/** A stage opens only while the one before still runs this very release, and is healthy. */
export const health: Gate = {
  async before(run, { clusters, previous }) {
    // An approval or a window may have taken days.
    if (clusters.some((rollout) => isPending(rollout) && (rollout.stageGrant ?? rollout.heldUntil)))
      await confirm(run, previous);
  },
  async after(run, stage) {
    if (stage.settings.soak || stage.verifies || stage !== run.stages.at(-1))
      await confirm(run, stage.clusters);
  },
};

async function confirm(run: PipelineRun, rollouts: ClusterRollout[]): Promise<void> {
  // An error in one cluster must not end the run while another is rolling back.
  const checks = await Promise.allSettled(
    rollouts.map((rollout) =>
      recheck(run, rollout, 'Check health again', (summary) =>
        activities('read', summary, rollout.placement).confirmStage({ plan: rollout.planned.plan }),
      ),
    ),
  );
  for (const check of checks) if (check.status === 'rejected') throw check.reason;
  if (!rollouts.every(isGood)) throw conclusion(run);
}
