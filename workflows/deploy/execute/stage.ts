import { isCancellation } from '@temporalio/workflow';
import { grouped } from '../../../model/data/keyed.js';
import { causeOf } from '../../boundary.js';
import { conclusion, Ending } from '../../run/ending.js';
import { type ClusterRollout, isGood, isPending, type StageRollout } from '../../run/rollout.js';
import type { PipelineRun } from '../../run/run.js';
import { approval } from '../gates/approval.js';
import type { Gate } from '../gates/gate.js';
import { health } from '../gates/health.js';
import { origin } from '../gates/origin.js';
import { soak } from '../gates/soak.js';
import { verification, verified } from '../gates/verify.js';
import { window } from '../gates/window.js';
import { afterNeeds } from '../needs.js';
import { planAll } from '../plan.js';
import { executeCluster } from './cluster.js';

/** Passed in this order, before a stage and after it. */
const GATES: Gate[] = [window, approval, origin, soak, verification, health, verified];

/** The gates, then the stage's clusters in parallel, then the gates again. Anything but success ends the run. */
export async function executeStage(run: PipelineRun, stage: StageRollout): Promise<void> {
  const { clusters, settings } = stage;
  const isOnCourse = (): boolean => clusters.every((rollout) => isGood(rollout) || isPending(rollout));
  try {
    if (stage !== run.stages[0] || (run.stages.length > 1 && run.approval)) await planAll(run, clusters);
    // A cluster whose plan moved while it queued, or whose window is closed, comes back unwritten, to pass the gates again.
    while (clusters.some(isPending) && isOnCourse()) {
      for (const gate of GATES) if (isOnCourse()) await gate.before?.(run, stage);
      const pending = isOnCourse() ? clusters.filter(isPending) : [];
      await inParallel(
        [...grouped(pending, ({ cluster }) => cluster).values()],
        settings.parallel,
        (rollouts, waited) =>
          afterNeeds(rollouts, async (rollout) => {
            if (rollout.needs.every(isGood)) await executeCluster(run, rollout, { waited, peers: pending });
          }),
      );
    }
    for (const gate of GATES) if (clusters.every(isGood)) await gate.after?.(run, stage);
  } catch (error) {
    if (error instanceof Ending || isCancellation(error)) throw error;
    run.failures.push(causeOf(error));
    throw new Ending('failed', `Failed: ${causeOf(error).message}`);
  }
  if (!clusters.every(isGood)) throw conclusion(run);
}

/** At most `width` clusters at once. After a failure no further one is begun; those under way go on to their end. */
async function inParallel(
  clusters: ClusterRollout[][],
  width: number,
  work: (rollouts: ClusterRollout[], waited: boolean) => Promise<void>,
): Promise<void> {
  const queue = [...clusters];
  const drain = async (): Promise<void> => {
    for (let rollouts = queue.shift(); rollouts; rollouts = queue.shift()) {
      await work(rollouts, clusters.indexOf(rollouts) >= width);
      if (rollouts.some((rollout) => !isGood(rollout) && !isPending(rollout))) queue.length = 0;
    }
  };
  await Promise.all(clusters.slice(0, width).map(drain));
}
