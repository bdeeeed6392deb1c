import { activities } from '../profiles.js';
import type { ClusterRollout } from '../run/rollout.js';
import type { PipelineRun } from '../run/run.js';

type Work = (rollout: ClusterRollout) => Promise<void>;

/** Works on all at once, except that each waits until the work on its needs has ended. They come in that order. */
export function afterNeeds(rollouts: readonly ClusterRollout[], work: Work): Promise<void> {
  return inOrder(rollouts, ({ needs }) => needs, work);
}

/** The same in reverse: each waits for those that need it. */
export function afterDependants(rollouts: readonly ClusterRollout[], work: Work): Promise<void> {
  return inOrder(rollouts.toReversed(), (need) => rollouts.filter(({ needs }) => needs.includes(need)), work);
}

async function inOrder(
  rollouts: readonly ClusterRollout[],
  follows: (rollout: ClusterRollout) => ClusterRollout[],
  work: Work,
): Promise<void> {
  const started = new Map<ClusterRollout, Promise<void>>();
  for (const rollout of rollouts) {
    const before = follows(rollout).flatMap((other) => started.get(other) ?? []);
    started.set(rollout, before.length > 0 ? Promise.all(before).then(() => work(rollout)) : work(rollout));
  }
  await Promise.all(started.values());
}

/** Whether what its needs have written makes the rollout's plan stale. A provisional render is then made again. */
export async function catchUpWithNeeds(run: PipelineRun, rollout: ClusterRollout): Promise<boolean> {
  const { provisional, bundle } = rollout.rendered;
  const written = rollout.needs.filter(({ wrote }) => wrote).length > rollout.plannedAfter;
  // What was approved is compared with the cluster as it now is, in any case.
  const moved = written && (rollout.planned.foresees === true || rollout.grant !== undefined);
  if (!provisional || !(rollout.needs.some(({ wrote }) => wrote) || provisional === 'unrenderable'))
    return moved;
  const again = await run.phase('render', run.title('Render again', rollout), (summary) =>
    activities('read', summary, rollout.placement).renderAgain({ bundle }),
  );
  rollout.rendered = { ...rollout.rendered, ...again, provisional: undefined };
  return true;
}
